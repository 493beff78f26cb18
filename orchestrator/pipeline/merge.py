"""Makes one ordinary run folder out of the jobs of several machines."""

import shutil
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.execution.runners import runner_of
from orchestrator.fleet.plan import CiPlan
from orchestrator.fleet.shard_merge import (
    ShardJob,
    merge_shard_jobs,
    shard_label,
    shard_of,
    usual_and_odd,
)
from orchestrator.fleet.shards import parse_shard
from orchestrator.model.base import digest
from orchestrator.model.cell import Cell
from orchestrator.model.lock import differences
from orchestrator.model.run import RunRecord
from orchestrator.pipeline.base_results import keep_base_results, kept_base_results
from orchestrator.pipeline.baseline import baseline_file, keep_baseline
from orchestrator.pipeline.report_writer import write_reports
from orchestrator.pipeline.result_sets import read_result_set
from orchestrator.pipeline.runs import FinishedRun, keep_marked
from orchestrator.pipeline.shard_durations import durations_file
from orchestrator.reproduce.origin import joint_origin, marked, origin_of
from orchestrator.runs.discovery import run_folders
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal_merge import ShardJournal, read_outline, write_merged
from orchestrator.system.artifacts import artifacts_of, copy_artifacts
from orchestrator.system.files import sha256_of
from orchestrator.system.garbage_collector import without_collector
from orchestrator.verdicts.base_results import joined
from orchestrator.verdicts.cross_cell import facts_of

_UNFINISHED = "the merge did not finish"
_LOCAL = {"dir", "tests_from", "expectations"}
"""A suite's paths, which differ between machines. What they lead to is compared instead."""


@dataclass
class _Findings:
    conflicts: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)


def merge_runs(
    paths: Sequence[Path],
    out: Path | None,
    plan: CiPlan | None = None,
    baseline: Path | None = None,
) -> FinishedRun:
    findings = _Findings()
    shards, unread = _open_all(paths)
    # A plan tells what a folder that cannot be read stood for, so `resume` can make up for it.
    is_planned = plan or any(shard.record.planned for shard in shards)
    (findings.gaps if is_planned else findings.conflicts).extend(
        f"a shard is missing: {why}" for why in unread
    )
    findings.conflicts += _of_other_plans(shards, plan)
    counts = {job.cell: parse_shard(job.shard)[1] for job in (plan.include if plan else ())}
    side = read_result_set(baseline) if baseline else None
    origin = joint_origin([origin_of(shard.record) for shard in shards])
    merged = RunFolder.create(out, marked(_joint_record(shards, counts, findings), origin))
    keep_marked(merged)
    with merged.writing(), without_collector():
        for cell in merged.record.cells.values():
            holders = [shard for shard in shards if cell.name in shard.record.cells]
            _merge_cell(merged, cell, holders, counts.get(cell.name), findings)
        if side:
            keep_baseline(merged, side)
        merged.update(
            state="finished",
            stop_reason="a shard is missing or was cut off" if findings.gaps else None,
            merge_problems=list(dict.fromkeys(findings.conflicts)),
            merge_gaps=list(dict.fromkeys(findings.gaps)),
        )
        return FinishedRun(merged, write_reports(merged))


def _open_all(paths: Sequence[Path]) -> tuple[list[RunFolder], list[str]]:
    """A job that died may leave a folder without a record, or none. The others are still merged."""
    shards, unread = [], []
    for path in paths:
        found = []
        for each in list(run_folders(path)) or [path]:
            try:
                found.append(RunFolder.open(each))
            except InputError as error:
                unread.append(error.cause)
        shards += _without_earlier_merges(found)
    if not shards:
        raise InputError(
            f"there is nothing to merge: {unread[0]}",
            "Give the shards' run folders, or a folder that contains them.",
        )
    return sorted(shards, key=lambda shard: shard_of(shard.record)), unread


def _without_earlier_merges(found: Sequence[RunFolder]) -> list[RunFolder]:
    """Without --out, a merge lands beside its shards, where the next one would find it."""
    ids = {each.record.id for each in found}
    return [
        each
        for each in found
        if not (each.record.merged_from and ids.issuperset(each.record.merged_from))
    ]


def _label(shard: RunFolder) -> str:
    return shard_label(shard.record, str(shard.path))


def _of_other_plans(shards: Sequence[RunFolder], plan: CiPlan | None) -> list[str]:
    """The shards of one cell may agree with each other, and all be those of another night."""
    if plan and (pins := plan.include[0].pins):
        odd = [shard for shard in shards if shard.record.plan_pins != pins]
        return [f"{_label(shard)} did not run with the plan's lock" for shard in odd]
    if not (planned := [shard for shard in shards if shard.record.planned]):
        return []
    usual, odd = usual_and_odd(planned, lambda shard: shard.record.plan_pins)
    return [
        f"{_label(shard)} used the lock of a different plan than {_label(usual)}" for shard in odd
    ]


def _joint_record(
    shards: Sequence[RunFolder], counts: dict[str, int], findings: _Findings
) -> RunRecord:
    runs = [shard.record for shard in shards]
    usual, odd = usual_and_odd(
        shards, lambda shard: digest(shard.record.selection.model_dump(exclude={"shard"}))
    )
    findings.conflicts += [
        f"{_label(shard)} selects different tests (-k, --test, --failed, --repeat) than {_label(usual)}"
        for shard in odd
    ]
    findings.conflicts += [text for run in runs for text in run.merge_problems]
    findings.gaps += [text for run in runs for text in run.merge_gaps]
    planned: dict[str, list[str]] = {name: [] for name in counts}
    planned |= {name: suites for run in runs for name, suites in run.planned.items()}
    cells = _joint_cells(runs, list(planned))
    for name, suites in planned.items():
        if name not in cells:
            findings.conflicts.append(
                f"{name}: the cell is in the plan, but all its shards are missing"
            )
        elif lacking := [suite for suite in suites if suite not in cells[name].suites]:
            findings.conflicts.append(
                f"{name}: no shard ran these planned suites: {', '.join(lacking)}"
            )
    others = [name for run in runs for name in run.other_cells if name not in cells]
    # Without a plan, nothing tells a cell that was lost from one that was not wanted.
    left_out = {} if planned else dict.fromkeys(others, "none of the merged runs has this cell")
    left_out |= {name: why for run in runs for name, why in run.left_out.items()}
    first = usual.record
    return RunRecord(
        version=first.version,
        id=uuid.uuid4().hex,
        matrix=next((run.matrix for run in runs if Path(run.matrix).exists()), first.matrix),
        started=min(run.started for run in runs),
        ended=max(run.ended or run.started for run in runs),
        state="running",
        cells=cells,
        backends={name: each for run in runs for name, each in run.backends.items()},
        selection=first.selection.model_copy(update={"shard": None}),
        options=first.options,
        left_out={name: why for name, why in left_out.items() if name not in cells},
        merge_problems=[_UNFINISHED],
        merged_from=list(dict.fromkeys(id for run in runs for id in (run.id, *run.merged_from))),
        other_cells=list(dict.fromkeys(others)),
        base={name: each for run in runs for name, each in run.base.items()},
        built_torch={name: each for run in runs for name, each in run.built_torch.items()},
        remarks=list(dict.fromkeys(each for run in runs for each in run.remarks)),
    )


def _joint_cells(runs: Sequence[RunRecord], order: list[str]) -> dict[str, Cell]:
    cells: dict[str, Cell] = {}
    for cell in (cell for run in runs for cell in run.cells.values()):
        known = cells.get(cell.name, cell)
        further = {name: suite for name, suite in cell.suites.items() if name not in known.suites}
        cells[cell.name] = known.model_copy(update={"suites": known.suites | further})
    return {name: cells[name] for name in (*order, *cells) if name in cells}


def _merge_cell(
    merged: RunFolder,
    cell: Cell,
    shards: Sequence[RunFolder],
    planned: int | None,
    findings: _Findings,
) -> None:
    name = cell.name
    notes = [note for shard in shards for note in shard.record.notes.get(name, ())]
    # A shard that was never set up has no results, and its lock does not yet say what is installed.
    started = [each for each in shards if any(each.journal(name, s).exists() for s in cell.suites)]
    if locked := [shard for shard in started or shards if name in shard.record.locks]:
        merged.set_for_cell(name, locks=_check_locks(name, locked, findings).record.locks[name])
    if hosted := [shard for shard in shards if name in shard.record.hosts]:
        facts = {shard: shard.record.hosts[name].facts() for shard in hosted}
        usual, odd = usual_and_odd(hosted, lambda shard: digest(facts[shard]))
        merged.set_for_cell(name, hosts=usual.record.hosts[name])
        notes += [
            f"{_label(shard)} ran on a different kind of host: {', '.join(differences(facts[usual], facts[shard]))}"
            for shard in odd
        ]
    if all(name in shard.record.problems for shard in shards):
        merged.set_for_cell(name, problems=shards[0].record.problems[name])
    baselines = [baseline_file(shard, name) for shard in shards]
    if not _copy_usual(baselines, baseline_file(merged, name)):
        notes.append(
            "its shards had different baselines, so the most common baseline was applied to all shards"
        )
    if name in merged.record.base:
        _merge_base(merged, cell, shards, findings)
    said: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
    for suite in cell.suites:
        holders = [shard for shard in shards if suite in shard.record.cells[name].suites]
        found = _merge_job(merged, cell, suite, holders, planned)
        found.conflicts += _of_other_settings(name, suite, holders)
        for is_gap, texts in ((False, found.conflicts), (True, found.gaps)):
            for text in texts:
                said[text, is_gap].append(suite)
        # A shard that stopped before it read its expectations has no say.
        snapshots = [
            path
            for each in holders
            if (path := each.expectations(name, suite)).exists()
            or not each.record.cells[name].suites[suite].expectations
        ]
        if not _copy_usual(snapshots, merged.expectations(name, suite)):
            notes.append(
                f"the shards of {suite} had different expectations, so the most common expectations were applied to all shards"
            )
    for (text, is_gap), suites in said.items():
        subject = name if len(suites) == len(cell.suites) else f"{name} {', '.join(suites)}"
        (findings.gaps if is_gap else findings.conflicts).append(f"{subject}: {text}")
    merged.set_for_cell(name, notes=list(dict.fromkeys(notes)) or None)


def _merge_base(
    merged: RunFolder, cell: Cell, shards: Sequence[RunFolder], findings: _Findings
) -> None:
    name = cell.name
    usual, odd = usual_and_odd(
        shards, lambda shard: digest((base := shard.record.base.get(name)) and base.lock.stored())
    )
    findings.conflicts += [
        f"{name}: {_label(shard)} has a different base than {_label(usual)}" for shard in odd
    ]
    kept = [(shard.record.cells[name].suites, kept_base_results(shard, name)) for shard in shards]
    suites = {
        suite: joined(parts)
        for suite in cell.suites
        if any(parts := [results.get(suite) for ran, results in kept if suite in ran])
    }
    keep_base_results(merged, name, suites)


def _check_locks(cell: str, shards: Sequence[RunFolder], findings: _Findings) -> RunFolder:
    """Returns a shard with the lock and the settings that most have."""
    facts = {
        shard: facts_of(shard.record.model_copy(update={"hosts": {}}), cell) for shard in shards
    }
    usual, odd = usual_and_odd(
        shards, lambda shard: digest([facts[shard], shard.record.locks[cell].stored()])
    )
    for shard in odd:
        what = "settings" if shard.record.locks[cell] == usual.record.locks[cell] else "lock"
        changes = (
            ", ".join(differences(facts[usual], facts[shard])[:5]) or "different hashes or URLs"
        )
        findings.conflicts.append(
            f"{cell}: {_label(shard)} differs in its {what} from {_label(usual)}: {changes}"
        )
    return usual


def _of_other_settings(cell: str, suite: str, shards: Sequence[RunFolder]) -> list[str]:
    settings = {
        shard: shard.record.cells[cell].suites[suite].model_dump(mode="json", exclude=_LOCAL)
        for shard in shards
    }
    usual, odd = usual_and_odd(shards, lambda shard: digest(settings[shard]))
    return [
        f"{_label(shard)} differs in the suite's settings from {_label(usual)}: "
        + ", ".join(key for key, value in settings[shard].items() if value != settings[usual][key])
        for shard in odd
    ]


def _copy_usual(sources: Sequence[Path], target: Path) -> bool:
    """Returns whether all agree, which they do not if only some exist."""
    if not sources:
        return True
    usual, odd = usual_and_odd(sources, lambda path: path.exists() and sha256_of(path))
    if usual.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(usual, target)
    return not odd


def _merge_job(
    merged: RunFolder, cell: Cell, suite: str, shards: Sequence[RunFolder], planned: int | None
) -> _Findings:
    journals: dict[ShardJob, Path] = {}
    for shard in shards:
        path, durations = shard.journal(cell.name, suite), durations_file(shard, cell.name, suite)
        split = sha256_of(durations) if durations.exists() else ""
        journals[ShardJob(str(shard.path), shard.record, read_outline(path), split)] = path
    lists_tests = runner_of(cell.suites[suite]).lists_tests
    joined = merge_shard_jobs(cell.name, list(journals), planned, lists_tests)
    parts = [ShardJournal(journals[part], part.repeated) for part in joined.parts]
    write_merged(merged.journal(cell.name, suite), joined.whole, parts)
    for shard in shards:
        kept = artifacts_of(cell.name, suite)
        copy_artifacts(shard.path / kept, merged.path / kept)
    return _Findings(joined.conflicts, joined.gaps)
