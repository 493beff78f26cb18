"""Finds where a noisy series of numbers steps to another level, and stays there."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import median

LEAST_STEP = 0.03
_PENALTY = 6
_LEAST_NOISE = 0.005


def change_points(values: Sequence[float]) -> list[int]:
    """The positions at which a new level begins. It must last for three values, or two at an end."""
    if len(values) < 4 or not (scale := max(map(abs, values))):
        return []
    are_positive = min(values) > 0
    raw = [math.log(each) if are_positive else each / scale for each in values]
    # The spread of the differences between neighbours is that of the noise, whatever the steps.
    noise = max(median(abs(b - a) for a, b in pairwise(raw)) / 0.954, _LEAST_NOISE)
    starts = _best_partition(_without_outliers(raw), _PENALTY * noise**2 * math.log(len(raw)))
    while starts:
        levels = [median(raw[a:b]) for a, b in pairwise([0, *starts, len(raw)])]
        size, weakest = min((abs(b - a), at) for at, (a, b) in enumerate(pairwise(levels)))
        if size >= max(LEAST_STEP, 2 * noise):
            steps = zip(starts, pairwise(levels), strict=True)
            return sorted({_exact(raw, start, *ends) for start, ends in steps})
        del starts[weakest]
    return []


def _without_outliers(raw: list[float]) -> list[float]:
    """A running median keeps a step sharp."""
    last = len(raw) - 1
    middles = (min(max(at, 1), last - 1) for at in range(len(raw)))
    return [median(raw[at - (reach := min(2, at, last - at)) : at + reach + 1]) for at in middles]


def _best_partition(values: list[float], penalty: float) -> list[int]:
    """Optimal partitioning (Jackson et al., 2005): the least squared error, plus a price for each step."""
    if max(values) - min(values) < LEAST_STEP:
        return []
    sums = [0, *accumulate(values)]
    best: list[tuple[float, int]] = [(0, 0), (math.inf, 0)]
    for end in range(2, len(values) + 1):
        best.append(
            min(
                (best[at][0] + penalty - (sums[end] - sums[at]) ** 2 / (end - at), at)
                for at in range(end - 1)
            )
        )
    starts, at = list[int](), len(values)
    while at := best[at][1]:
        starts.insert(0, at)
    return starts


def _exact(raw: list[float], start: int, before: float, after: float) -> int:
    """An outlier beside a step moves the running median's step by one."""

    def misfit(at: int) -> float:
        window = range(start - 1, start + 1)
        return sum(abs(raw[each] - (before if each < at else after)) for each in window)

    return min((start, start - 1, start + 1), key=misfit)
