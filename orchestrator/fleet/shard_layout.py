"""Lays files of known length over shards, cutting as few of them as an even split allows.

Times are whole microseconds: sums of floats differ between Python versions, and every machine
must reach the same layout.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

_GOOD_ENOUGH_PERCENT = 103
_MAX_ROUNDS = 64


@dataclass(frozen=True)
class FileWeight:
    """How long a file took, in microseconds."""

    load: int
    """Paid by each shard that has a part of the file."""
    rest: int
    """The tests that are too short to be placed one by one, together."""
    count: int
    slow: dict[str, int]

    @property
    def tests(self) -> int:
        return self.rest + sum(self.slow.values())


@dataclass
class SplitFile:
    """A file that several shards share."""

    slow: dict[str, int] = field(default_factory=dict)
    """The shard of each slow test."""
    portions: dict[int, int] = field(default_factory=dict)
    """Each shard that loads the file, with its part of the other tests' time."""


@dataclass
class ShardLayout:
    """Which shard runs which file, and how long each shard is."""

    lengths: list[int]
    whole: dict[str, int] = field(default_factory=dict)
    split_files: dict[str, SplitFile] = field(default_factory=dict)


def lay_out(weights: Mapping[str, FileWeight], shards: int, may_cut: bool) -> ShardLayout:
    sizes = {file: weight.load + weight.tests for file, weight in sorted(weights.items())}
    even = sum(sizes.values()) // shards
    cuttable = {file for file in sizes if may_cut and weights[file].count > 1}
    longest_test = max(
        (weight.load + max(weight.slow.values(), default=0) for weight in weights.values()),
        default=0,
    )
    enough = max(even, longest_test) * _GOOD_ENOUGH_PERCENT // 100
    to_cut = {file for file in cuttable if sizes[file] > enough}
    best = layout = _place(weights, sizes, to_cut, shards)
    for _ in range(_MAX_ROUNDS):
        longest = max(layout.lengths)
        if longest <= max(enough, sum(layout.lengths) * _GOOD_ENOUGH_PERCENT // (100 * shards)):
            break
        heaviest = layout.lengths.index(longest)
        left = [file for file in layout.whole if file in cuttable]
        if not left:
            break
        to_cut.add(
            max(left, key=lambda file: (layout.whole[file] == heaviest, weights[file].tests, file))
        )
        layout = _place(weights, sizes, to_cut, shards)
        if max(layout.lengths) < max(best.lengths):
            best = layout
    return best


def _place(
    weights: Mapping[str, FileWeight], sizes: Mapping[str, int], to_cut: set[str], shards: int
) -> ShardLayout:
    """What cannot be divided goes first, longest first. The short tests then level the shards."""
    layout = ShardLayout([0] * shards, split_files={file: SplitFile() for file in sorted(to_cut)})
    lengths = layout.lengths
    pieces = [(size, file, "") for file, size in sizes.items() if file not in to_cut]
    pieces += [(size, file, name) for file in to_cut for name, size in weights[file].slow.items()]
    even = sum(sizes.values()) // shards
    for size, file, name in sorted(pieces, reverse=True):
        shard = lengths.index(min(lengths))
        if file in to_cut:
            cut, load = layout.split_files[file], weights[file].load
            holder = min(cut.portions, key=lengths.__getitem__, default=None)
            # A shard that has the file already saves a load, so it gets the test while it has room.
            if holder is not None and (
                lengths[holder] + size <= even or lengths[holder] <= lengths[shard] + load
            ):
                shard = holder
            if shard not in cut.portions:
                cut.portions[shard] = 0
                size += load
            cut.slow[name] = shard
        else:
            layout.whole[file] = shard
        lengths[shard] += size
    _level(layout, weights)
    return layout


def _level(layout: ShardLayout, weights: Mapping[str, FileWeight]) -> None:
    files = sorted(layout.split_files, key=lambda file: (-weights[file].load, file))
    low = 0
    high = max(layout.lengths) + sum(weights[file].load + weights[file].rest for file in files)
    while low < high:
        middle = (low + high) // 2
        if _fill(layout, weights, files, middle) is None:
            low = middle + 1
        else:
            high = middle
    for file, shard, portion in _fill(layout, weights, files, high) or ():
        portions = layout.split_files[file].portions
        layout.lengths[shard] += portion + (0 if shard in portions else weights[file].load)
        portions[shard] = portion


def _fill(
    layout: ShardLayout, weights: Mapping[str, FileWeight], files: list[str], level: int
) -> list[tuple[str, int, int]] | None:
    """Fills shards up to the level, one after the other. None if the tests do not fit."""
    lengths, filled = list(layout.lengths), []
    for file in files:
        left, holders = weights[file].rest, layout.split_files[file].portions
        starts = sorted(
            (length + (0 if shard in holders else weights[file].load), shard)
            for shard, length in enumerate(lengths)
        )
        for start, shard in starts:
            if (portion := min(left, level - start)) > 0:
                filled.append((file, shard, portion))
                lengths[shard], left = start + portion, left - portion
        if left:
            return None
    return filled
