"""Whether the shards of one job make a whole, and what that whole is."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from orchestrator.model.base import digest
from orchestrator.model.ids import join_id
from orchestrator.model.job import FileRecord, JobRecord
from orchestrator.model.run import RunRecord

T = TypeVar("T")

_SEARCH = "."
"""Stands for a suite whose files could not be looked for. Every shard reports it."""
_FOR_ONE_SHARD = "`merge` checks it"
"""Ends a note that is no longer true of the whole."""


def shard_of(run: RunRecord) -> tuple[int, int]:
    return run.selection.shard or (1, 1)


def shard_label(run: RunRecord, folder: str) -> str:
    return "shard {}/{} ({})".format(*shard_of(run), folder)


@dataclass(eq=False)
class Piece:
    """What one run folder holds of the job."""

    folder: str
    run: RunRecord
    job: JobRecord
    split: str
    """A digest of the durations that it was split by."""
    repeated: set[tuple[str, str]] = field(default_factory=set)
    """Tests that an earlier piece has too."""

    @property
    def shard(self) -> tuple[int, int]:
        return shard_of(self.run)

    def __str__(self) -> str:
        return shard_label(self.run, self.folder)


@dataclass
class Account:
    pieces: list[Piece]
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


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def account_for(
    cell: str, pieces: Sequence[Piece], planned: int | None, is_command: bool
) -> Account:
    account = Account([])
    count = usual_and_odd(pieces, lambda piece: piece.shard[1])[0].shard[1]
    if planned not in (None, count):
        account.conflicts.append(f"it was run in {count} shards, and the plan has {planned}")
    _choose(account, cell, pieces, count)
    is_any_missing = len(account.pieces) < count
    usual, odd = usual_and_odd(account.pieces, lambda piece: piece.split)
    account.conflicts += [f"{piece} was split by other --durations than {usual}" for piece in odd]
    _join_files(account, is_command)
    _check_listing(account, is_any_missing)
    whole = account.whole
    whole.problems = [text for piece in account.pieces for text in piece.job.problems]
    notes = (text for piece in account.pieces for text in piece.job.notes)
    whole.notes = [text for text in notes if not text.endswith(_FOR_ONE_SHARD)]
    whole.stop_reason = "a shard is missing or was cut off" if account.gaps else None
    return account


def _cut_off(cell: str, piece: Piece) -> str | None:
    if cell in piece.run.problems:
        return f"{piece} could not be set up: {piece.run.problems[cell]}"
    if piece.job.stop_reason:
        return f"{piece} was cut off: {piece.run.stop_reason or piece.job.stop_reason}"
    return f"{piece} was cut off: it never ended" if piece.run.state == "running" else None


def _choose(account: Account, cell: str, pieces: Sequence[Piece], count: int) -> None:
    by_number = defaultdict(list)
    for piece in pieces:
        if piece.shard[1] == count:
            by_number[piece.shard[0]].append(piece)
        else:
            account.conflicts.append(f"{piece} is left out: the others are shards of {count}")
    if missing := [f"{each}/{count}" for each in range(1, count + 1) if each not in by_number]:
        names = ", ".join(missing)
        account.gaps.append(
            f"shard {names} is missing" if len(missing) == 1 else f"shards {names} are missing"
        )
    for _, copies in sorted(by_number.items()):
        kept, *others = sorted(copies, key=lambda piece: bool(_cut_off(cell, piece)))
        account.pieces.append(kept)
        account.conflicts += [f"{kept} is duplicated: {each.folder} is left out" for each in others]
        account.gaps += filter(None, [_cut_off(cell, kept)])


def _check_listing(account: Account, is_any_missing: bool) -> None:
    """A whole that may lack files is left unlisted, so that it cannot read as complete."""
    listed = [piece for piece in account.pieces if piece.job.is_listed]
    account.whole.is_listed = not is_any_missing and len(listed) == len(account.pieces)
    if not listed:
        return
    usual, odd = usual_and_odd(listed, lambda piece: piece.job.fingerprint)
    for piece in odd:
        only = sorted(piece.job.files.keys() ^ usual.job.files.keys())
        which = f": {_some(only)}" if only and not (piece.split or usual.split) else ""
        account.conflicts.append(f"{piece} has another collection of files than {usual}{which}")
    found = digest(sorted(account.whole.files.keys() - {_SEARCH}))
    is_checked = account.whole.is_listed and usual.job.fingerprint and not odd
    if is_checked and usual.job.fingerprint not in (found, digest(sorted(account.whole.files))):
        account.whole.is_listed = False
        account.gaps.append("some of its files are in no shard")


def _join_files(account: Account, is_command: bool) -> None:
    unlike: defaultdict[Piece, list[str]] = defaultdict(list)
    short = []
    for name in sorted({name for piece in account.pieces for name in piece.job.files}):
        holders = [
            piece
            for piece in account.pieces
            if name in piece.job.files and piece.job.files[name].tests is not None
        ]
        joined = account.whole.files[name] = _joined(name, holders)
        tests, is_whole = joined.tests or [], bool(holders)
        if holders and not is_command:
            usual, odd = usual_and_odd(holders, lambda piece: piece.job.files[name].fingerprint)  # noqa: B023
            for piece in odd:
                unlike[piece].append(name)
            is_whole = bool(odd) or _covers(tests, usual.job.files[name].fingerprint)
        if not is_whole:
            short.append(name)
            # Nobody knows the names of the tests that it lacks. This line stands for them.
            joined.tests = [*filter(None, tests), ""]
    account.conflicts += [
        f"{piece} has another collection of tests than the other shards in {_some(files)}"
        for piece, files in unlike.items()
    ]
    for piece in account.pieces:
        if twice := sorted(join_id(*test) for test in piece.repeated if test[1]):
            account.conflicts.append(f"{piece} repeats tests of another shard: {_some(twice)}")
    if short and not account.gaps:
        account.gaps.append(f"some tests of {_some(short)} are in no shard")


def _covers(tests: list[str], fingerprint: str) -> bool:
    """A crash outside any test adds the file's own line, which was not collected."""
    return (
        not fingerprint
        or digest(sorted(tests)) == fingerprint
        or digest(sorted(filter(None, tests))) == fingerprint
    )


def _joined(name: str, holders: Sequence[Piece]) -> FileRecord:
    tests: dict[str, None] = {}
    for piece in holders:
        own = dict.fromkeys(piece.job.files[name].tests or ())
        piece.repeated.update((name, test) for test in own if test in tests)
        tests |= own
    records = [piece.job.files[name] for piece in holders]
    loads = sorted(record.load for record in records) or [0]
    return FileRecord(list(tests), records[0].path if records else name, loads[len(loads) // 2])
