"""`bisect --metric`: the number that separates good steps from bad ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from orchestrator.errors import InputError
from orchestrator.model.metrics import Metric, number_text

LEAST_TRIES = 3
"""With fewer, one outlier would send the search into the wrong half."""


@dataclass(frozen=True)
class Threshold:
    """The medians of the two ends. A step belongs to the end that it is nearer to."""

    good: float
    bad: float

    @classmethod
    def between(
        cls, name: str, metric: Metric | None, good: Sequence[float], bad: Sequence[float]
    ) -> "Threshold":
        """A number that the suite does not judge may have moved either way."""
        ends = cls(median(good), median(bad))
        metric = metric or Metric(better="lower" if ends.bad > ends.good else "higher")
        if not metric.is_worse(ends.good, ends.bad):
            raise InputError(
                f"{name} is {number_text(ends.good)} at the good end and {number_text(ends.bad)} at the bad end,"
                f" so the metric is not worse by more than its tolerance of {metric.tolerance}",
                "Check the good end and the bad end. If the metric is noisy, give a larger --repeat.",
            )
        return ends

    def is_bad(self, value: float) -> bool:
        is_positive = min(self.good, self.bad) > 0
        middle = math.sqrt(self.good * self.bad) if is_positive else (self.good + self.bad) / 2
        return (value > middle) == (self.bad > self.good)

    def is_decided(self, values: Sequence[float], tries: int) -> bool:
        """Whether the remaining tries could not move the median across."""
        bad = sum(map(self.is_bad, values))
        return 2 * max(bad, len(values) - bad) > tries
