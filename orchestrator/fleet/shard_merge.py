"""Whether the shards of one job make a whole, and what that whole is."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from orchestrator.model.base import digest
from orchestrator.model.ids import WHOLE_SUITE, join_id
from orchestrator.model.job import FileRecord, JobRecord
from orchestrator.model.run import RunRecord
from orchestrator.system.text import first_names

T = TypeVar("T")


def shard_of(run: RunRecord) -> tuple[int, int]:
    return run.selection.shard or (1, 1)


def shard_label(run: RunRecord, folder: str) -> str:
    return "shard {}/{} ({})".format(*shard_of(run), folder)


@dataclass(eq=False)
class ShardJob:
    """What one run folder holds of the job."""

    folder: str
    run: RunRecord
    job: JobRecord
    split: str
    """A digest of the durations that it was split by."""
    repeated: set[tuple[str, str]] = field(default_factory=set)
    """Tests that an earlier part has too."""

    @property
    def shard(self) -> tuple[int, int]:
        return shard_of(self.run)

    def __str__(self) -> str:
        return shard_label(self.run, self.folder)


@dataclass
class MergedJob:
    """The shards of one job put together, with what is missing or contradictory."""

    parts: list[ShardJob]
    """Those that count, in order."""
    whole: JobRecord = field(default_factory=JobRecord)
    gaps: list[str] = field(default_factory=list)
    """Running what is missing mends these."""
    conflicts: list[str] = field(default_factory=list)


def usual_and_odd(items: Sequence[T], key: Callable[[T], Hashable]) -> tuple[T, list[T]]:
    """The first item of the majority, and all that differ from it."""
    keys = list(map(key, items))
    usual = Counter(keys).most_common(1)[0][0]
    odd = [item for item, each in zip(items, keys, strict=True) if each != usual]
    return items[keys.index(usual)], odd


def merge_shard_jobs(
    cell: str, parts: Sequence[ShardJob], planned: int | None, lists_tests: bool
) -> MergedJob:
    merged = MergedJob([])
    count = usual_and_odd(parts, lambda part: part.shard[1])[0].shard[1]
    if planned not in (None, count):
        merged.conflicts.append(f"it was run in {count} shards, but the plan has {planned}")
    _choose(merged, cell, parts, count)
    is_any_missing = len(merged.parts) < count
    usual, odd = usual_and_odd(merged.parts, lambda part: part.split)
    merged.conflicts += [f"{part} used different --durations than {usual}" for part in odd]
    _join_files(merged, lists_tests)
    _check_listing(merged, is_any_missing)
    whole = merged.whole
    whole.problems = [text for part in merged.parts for text in part.job.problems]
    jobs = [part.job for part in merged.parts]
    whole.notes = [text for job in jobs for text in job.notes if text not in job.shard_notes]
    whole.stop_reason = "a shard is missing or was cut off" if merged.gaps else None
    return merged


def _cut_off(cell: str, part: ShardJob) -> str | None:
    if cell in part.run.problems:
        return f"{part} could not be set up: {part.run.problems[cell]}"
    if part.job.stop_reason:
        return f"{part} did not finish: {part.run.stop_reason or part.job.stop_reason}"
    return (
        f"{part} did not finish: it was killed, or is still running"
        if part.run.state == "running"
        else None
    )


def _choose(merged: MergedJob, cell: str, parts: Sequence[ShardJob], count: int) -> None:
    by_number = defaultdict(list)
    for part in parts:
        if part.shard[1] == count:
            by_number[part.shard[0]].append(part)
        else:
            merged.conflicts.append(
                f"{part} is ignored, because the other shards were run with --shard I/{count}"
            )
    if missing := [f"{each}/{count}" for each in range(1, count + 1) if each not in by_number]:
        names = ", ".join(missing)
        merged.gaps.append(
            f"shard {names} is missing" if len(missing) == 1 else f"shards {names} are missing"
        )
    for _, copies in sorted(by_number.items()):
        kept, *others = sorted(copies, key=lambda part: bool(_cut_off(cell, part)))
        merged.parts.append(kept)
        merged.conflicts += [f"{kept} is duplicated: {each.folder} is ignored" for each in others]
        merged.gaps += filter(None, [_cut_off(cell, kept)])


def _check_listing(merged: MergedJob, is_any_missing: bool) -> None:
    """A whole that may lack files is left unlisted, so that it cannot read as complete."""
    listed = [part for part in merged.parts if part.job.is_listed]
    merged.whole.is_listed = not is_any_missing and len(listed) == len(merged.parts)
    if not listed:
        return
    usual, odd = usual_and_odd(listed, lambda part: part.job.fingerprint)
    for part in odd:
        only = sorted(part.job.files.keys() ^ usual.job.files.keys())
        which = f": {first_names(only, 3)}" if only and not (part.split or usual.split) else ""
        merged.conflicts.append(f"{part} collected different files than {usual}{which}")
    found = digest(sorted(merged.whole.files.keys() - {WHOLE_SUITE}))
    is_checked = merged.whole.is_listed and usual.job.fingerprint and not odd
    if is_checked and usual.job.fingerprint not in (found, digest(sorted(merged.whole.files))):
        merged.whole.is_listed = False
        merged.gaps.append("some test files are not in any shard")


def _join_files(merged: MergedJob, lists_tests: bool) -> None:
    unlike: defaultdict[ShardJob, list[str]] = defaultdict(list)
    short = []
    for name in sorted({name for part in merged.parts for name in part.job.files}):
        holders = [
            part
            for part in merged.parts
            if name in part.job.files and part.job.files[name].tests is not None
        ]
        joined = merged.whole.files[name] = _joined(name, holders)
        tests, is_whole = joined.tests or [], bool(holders)
        if holders and lists_tests:
            usual, odd = usual_and_odd(holders, lambda part: part.job.files[name].fingerprint)  # noqa: B023
            for part in odd:
                unlike[part].append(name)
            is_whole = bool(odd) or _covers(tests, usual.job.files[name].fingerprint)
        if not is_whole:
            short.append(name)
            # Nobody knows the names of the tests that it lacks. This line stands for them.
            joined.tests = [*filter(None, tests), ""]
    merged.conflicts += [
        f"{part} collected different tests than the other shards in {first_names(files, 3)}"
        for part, files in unlike.items()
    ]
    for part in merged.parts:
        if twice := sorted(join_id(*test) for test in part.repeated if test[1]):
            merged.conflicts.append(
                f"{part} repeats tests of another shard: {first_names(twice, 3)}"
            )
    if short and not merged.gaps:
        merged.gaps.append(f"some tests of {first_names(short, 3)} are not in any shard")


def _covers(tests: list[str], fingerprint: str) -> bool:
    """A crash outside any test adds the file's own line, which was not collected."""
    return (
        not fingerprint
        or digest(sorted(tests)) == fingerprint
        or digest(sorted(filter(None, tests))) == fingerprint
    )


def _joined(name: str, holders: Sequence[ShardJob]) -> FileRecord:
    tests: dict[str, None] = {}
    for part in holders:
        own = dict.fromkeys(part.job.files[name].tests or ())
        part.repeated.update((name, test) for test in own if test in tests)
        tests |= own
    records = [part.job.files[name] for part in holders]
    loads = sorted(record.load for record in records) or [0]
    joined = FileRecord(list(tests), records[0].path if records else name, loads[len(loads) // 2])
    joined.dropped = records[0].dropped if records else None
    return joined
