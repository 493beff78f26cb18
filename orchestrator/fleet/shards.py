"""One shard's part of a suite. It follows from names and given durations, and from nothing local."""

import hashlib
import re
from collections.abc import Mapping, Sequence

from orchestrator.errors import InputError
from orchestrator.fleet.shard_layout import FileWeight, ShardLayout, SplitFile, lay_out
from orchestrator.model.job import JobRecord

MAX_SHARDS = 1024
_OVERHEAD = 1000
"""Microseconds that a test costs beyond its own duration."""
_GRAINS_PER_SHARD = 1000


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
        raise InputError(
            f"--shard: expected I/N with I from 1 to N, and N at most {MAX_SHARDS}, but found '{text}'",
            "The second of eight shards is 2/8.",
        )
    return int(match[1]), int(match[2])


def weights_in(job: JobRecord, shards: int) -> dict[str, FileWeight]:
    """Of the files that mostly ran. Only tests that could tip the balance are kept by name."""
    times: dict[str, dict[str, int]] = {}
    for file, record in job.files.items():
        ran = {
            name: _OVERHEAD + sum(round(each.duration * 1e6) for each in record.attempts[name])
            for name in record.tests or ()
            if record.is_settled(name)
        }
        # A file that could not be collected says nothing of how long it is.
        is_unread = list(ran) == [""] and bool(record.path)
        if ran and not is_unread and 2 * len(ran) >= len(record.tests or ()):
            times[file] = ran
    grain = sum(sum(ran.values()) for ran in times.values()) // (shards * _GRAINS_PER_SHARD)
    weights = {}
    for file, ran in times.items():
        slow = {name: time for name, time in ran.items() if name and time > grain}
        rest = sum(ran.values()) - sum(slow.values())
        weights[file] = FileWeight(round(job.files[file].load * 1e6), rest, len(ran), slow)
    return weights


def _scrambled(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=8).digest()


class Shard:
    """`files` is asked first, and decides the layout.

    A file of unknown length may be huge, so every shard loads it and takes every Nth test.
    """

    def __init__(
        self, shard: tuple[int, int], suite: str, weights: Mapping[str, FileWeight], may_cut: bool
    ) -> None:
        number, self._count = shard
        # Turned by the suite's name, so that small suites do not all land on the first shard.
        self._place = (number + int.from_bytes(_scrambled(suite), "big")) % self._count
        self._weights, self._may_cut = weights, may_cut
        self._layout = ShardLayout([])
        self._homes: dict[str, int] = {}

    def files(self, everything: Sequence[str]) -> list[str]:
        known = {file: self._weights[file] for file in everything if file in self._weights}
        self._layout = layout = lay_out(known, self._count, self._may_cut)
        lightest_first = sorted(range(self._count), key=layout.lengths.__getitem__)
        self._homes = {
            file: lightest_first[position % self._count]
            for position, file in enumerate(sorted(set(everything) - known.keys()))
        }
        return list(filter(self._loads, everything))

    def _loads(self, file: str) -> bool:
        if file in self._layout.whole:
            return self._layout.whole[file] == self._place
        if file in self._layout.split_files:
            return self._place in self._layout.split_files[file].portions
        return self._may_cut or self._homes[file] == self._place

    def tests(self, file: str, everything: Sequence[str]) -> list[str]:
        if file in self._layout.whole or not self._may_cut:
            return list(everything) if self._loads(file) else []
        # Scrambled, because sorted names repeat their dtypes with a period that N may share.
        names = sorted(set(everything) - {""}, key=lambda name: (_scrambled(name), name))
        if cut := self._layout.split_files.get(file):
            home, mine = min(cut.portions), self._part_of(cut, names)
        else:
            home = self._homes[file]
            mine = set(names[(self._place - home) % self._count :: self._count])
        return [name for name in everything if (name in mine if name else home == self._place)]

    def _part_of(self, cut: SplitFile, names: list[str]) -> set[str]:
        others = [name for name in names if name not in cut.slow]
        portions = cut.portions if any(cut.portions.values()) else dict.fromkeys(cut.portions, 1)
        total = sum(portions.values())
        before = sum(portion for shard, portion in portions.items() if shard < self._place)
        start, end = (
            len(others) * edge // total for edge in (before, before + portions.get(self._place, 0))
        )
        return {*others[start:end], *(name for name in names if cut.slow.get(name) == self._place)}
