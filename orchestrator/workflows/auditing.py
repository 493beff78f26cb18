"""`skips audit`: collects every suite, runs only what its lists skip, and judges the lists."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.errors import InputError, Interrupted, SetupError
from orchestrator.hardware.host import Inspector
from orchestrator.model.cell import WORKSPACE, Cell, Matrix
from orchestrator.model.expectations import ExpectationSource, Format
from orchestrator.model.ids import split_id
from orchestrator.model.job import JobRecord, Selection
from orchestrator.model.lock import Lock
from orchestrator.model.run import RunOptions, RunRecord
from orchestrator.reports.progress import Display
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal
from orchestrator.system import stopping
from orchestrator.system.files import as_text, file_name, write_text
from orchestrator.verdicts.auditing import Audit, Identity, Survey, file_named_by, only
from orchestrator.verdicts.entries import Flaw, Listing
from orchestrator.verdicts.judge import matcher_for
from orchestrator.verdicts.pruning import pruned, unified_diff
from orchestrator.workflows.execute import Execution
from orchestrator.workflows.expecting import Library
from orchestrator.workflows.matrices import choose, lock_path, open_matrix
from orchestrator.workflows.pinning import locks_from_file
from orchestrator.workflows.running import new_record

JobName = tuple[str, str]


@dataclass(frozen=True)
class _List:
    form: Format
    content: bytes
    path: Path
    source: str | None
    """With a source, `path` is from the top of it."""


class _Recorder(Library):
    """Notes what each job's lists say while its checkouts are there, and picks what is run."""

    def __init__(self, offline: bool, candidates: set[Identity] | None) -> None:
        super().__init__(offline)
        self.candidates = candidates
        self.listings: dict[JobName, tuple[Listing, set[str]]] = {}
        self.lists: dict[str, _List] = {}

    def for_job(
        self,
        run: RunRecord,
        cell: str,
        suite: str,
        sources: Sequence[ExpectationSource],
        fill: Callable[[str], str] = str,
        top: Path | None = None,
    ) -> Listing:
        listing = super().for_job(run, cell, suite, sources, fill, top)
        folder = fill(run.cells[cell].suites[suite].dir)
        named = {key.test_file for key in listing.keys} | set(map(file_named_by, listing.entries))
        paths = {file: Path(os.path.normpath(os.path.join(folder, file))) for file in named}
        # torch-xpu-ops names files of the pytorch around it, which may not be checked out.
        seen = top if top and Path(folder).is_relative_to(top) else Path(Path(folder).anchor)
        on_disk = {
            file
            for file, path in paths.items()
            if os.path.isfile(path) or not path.is_relative_to(seen)
        }
        self.listings[cell, suite] = listing, on_disk
        for name, (path, form) in listing.files.items():
            content, source = path.read_bytes(), None
            if top and path.is_relative_to(top):
                source, inner = run.cells[cell].source_holding(f"{WORKSPACE}/{name}")
                path = Path(inner)
            self.lists[name] = _List(form, content, path, source)
        return only(listing, self.candidates)


@dataclass
class Audited:
    entries: int
    flaws: list[Flaw]
    gaps: list[str]
    """Why some entries could not be judged."""
    notes: list[str] = field(default_factory=list)


def _whole_suites(cell: Cell) -> Cell:
    """An entry is not dead just because a suite's own filter leaves its tests out."""
    suites = {
        name: suite.model_copy(
            update={
                "select": None,
                "retries": 0,
                "tests": [split_id(each)[0] for each in suite.tests],
            }
        )
        for name, suite in cell.suites.items()
        if suite.expectations
    }
    return cell.model_copy(update={"suites": suites})


class _Runs:
    def __init__(
        self, matrix: Matrix, cells: list[Cell], options: RunOptions, display: Display
    ) -> None:
        self._matrix, self._cells, self._options, self._display = matrix, cells, options, display
        self._inspector = Inspector()
        for cell in () if options.ignore_host else cells:
            if why := self._inspector.inspect(cell)[1]:
                raise SetupError(
                    f"this host cannot run {cell.name}: {'; '.join(why)}",
                    "Choose the cells to audit with --cell.",
                )
        self._locks: dict[str, Lock] = {}
        if (path := lock_path(matrix)).exists():
            self._locks = locks_from_file(path, matrix, cells, display.say)

    def run(self, library: Library, files: list[str]) -> dict[JobName, JobRecord]:
        record = new_record(
            self._matrix, self._cells, self._locks, Selection(tests=files), self._options
        )
        with tempfile.TemporaryDirectory(prefix="audit-") as scratch, stopping.scope():
            folder = RunFolder.create(Path(scratch), record)
            execution = Execution(folder, self._display, library, self._inspector)
            with self._display.showing():
                execution.run()
            if execution.storage_error or stopping.was_interrupted():
                raise execution.storage_error or Interrupted()
            jobs = {job: read_journal(folder.journal(*job)) for job in folder.jobs()}
        self._locks = folder.record.locks
        for (cell, suite), job in jobs.items():
            if why := folder.record.problems.get(cell) or job.stop_reason:
                raise SetupError(
                    f"{cell} {suite} cannot be audited: {why}",
                    "Leave it out with --cell or --suite.",
                )
        return jobs


def audit_lists(
    path: Path | None,
    cells: Sequence[str],
    suites: Sequence[str],
    repeat: int,
    patch: Path | None,
    options: RunOptions,
    display: Display,
) -> Audited:
    matrix = open_matrix(path)
    chosen = {
        cell.name: cell for cell in map(_whole_suites, choose(matrix, cells, suites)) if cell.suites
    }
    if not chosen:
        raise InputError("no selected suite has `expectations`, so there is nothing to audit")
    recorder = _Recorder(options.offline, None if repeat else set())
    recorder.check_local_files(list(chosen.values()))
    runs = _Runs(
        matrix, list(chosen.values()), options.model_copy(update={"run_skipped": True}), display
    )
    jobs, surveys = runs.run(recorder, []), []
    for (cell, suite), job in jobs.items():
        listing, on_disk = recorder.listings[cell, suite]
        surveys.append(
            Survey(listing, matcher_for(listing.entries, chosen[cell], suite), job.files, on_disk)
        )
    audit = Audit(surveys)
    audit.learn([job.files for job in jobs.values()])
    for number in range(2, repeat + 1):
        if audit.candidates:
            display.say(
                "audit", f"run {number} of {repeat}; entries to try: {len(audit.candidates):,}"
            )
            recorder.candidates = audit.candidates
            audit.learn([job.files for job in runs.run(recorder, audit.files_to_rerun()).values()])
    flaws = sorted(
        [*audit.flaws, *audit.passing(repeat)], key=lambda each: (each.file, each.line, each.entry)
    )
    gaps = [
        f"{cell} {suite}: {file} was not collected, so the entries that may match in it were not judged: {_why(job, file)}"
        for (cell, suite), job in jobs.items()
        for file in job.files
        if file in audit.blind_spots and _why(job, file)
    ]
    audited = Audited(audit.size, flaws, gaps)
    if len(jobs) < sum(len(_whole_suites(cell).suites) for cell in matrix.cells):
        audited.notes.append("the cells and suites that were left out may still need these entries")
    if patch:
        audited.notes += _write_patches(patch, flaws, recorder.lists, Path(matrix.path).parent)
    return audited


def _why(job: JobRecord, file: str) -> str:
    attempts = job.files[file].attempts.get("")
    return attempts[-1].message.strip().partition("\n")[0] if attempts else ""


def _write_patches(
    patch: Path, flaws: list[Flaw], lists: dict[str, _List], home: Path
) -> list[str]:
    """One for each source, since each is a repository of its own, and one for local files."""
    doomed: defaultdict[str, list[Flaw]] = defaultdict(list)
    for flaw in flaws:
        doomed[flaw.file] += [flaw] if flaw.is_removable else []
    names = [name for name in doomed if doomed[name] and name in lists]
    local = [lists[name].path.parent for name in names if not lists[name].source]
    root = Path(os.path.commonpath([home, *local]))
    diffs: defaultdict[str | None, str] = defaultdict(str)
    for name in names:
        each = lists[name]
        as_text(each.content, name)  # refuses UTF-16, which git would not patch
        text = each.content.decode(errors="replace")
        inner = each.path if each.source else each.path.relative_to(root)
        diffs[each.source] += unified_diff(
            inner.as_posix(), text, pruned(text, each.form, doomed[name])
        )
    notes = [
        f"no patch can change the issue {name}"
        for name in doomed
        if doomed[name] and name not in lists
    ]
    for source, diff in (diffs or {None: ""}).items():
        own_name = f"{patch.stem}-{file_name(source or '')}{patch.suffix}"
        target = patch.with_name(own_name) if source and len(diffs) > 1 else patch
        write_text(target, diff)
        where = f"a checkout of {source}" if source else root
        notes.append(
            f"{target}: use `git apply` in {where}"
            if diff
            else f"{target} is empty: nothing can be removed"
        )
    return notes
