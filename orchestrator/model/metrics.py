"""The numbers that results carry, and how two of them are compared."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean, median
from typing import Annotated, Literal

from pydantic import AfterValidator

from orchestrator.model.base import Model, Regex, Scalar, matching

Numbers = dict[str, float]
"""By the metric's name. All are finite."""
MeasurementState = Literal["ok", "better", "worse", "unconfirmed"]
"""`unconfirmed`: it looks worse, and was not measured again often enough."""


def _with_one_group(pattern: str) -> str:
    if re.compile(pattern).groups != 1:
        raise ValueError(
            "the pattern needs exactly one group, around the number, as in 'took ([0-9.]+) ms'"
        )
    return pattern


class Metric(Model):
    """How a metric is read and compared."""

    better: Literal["lower", "higher"]
    """Whether a lower or a higher value is better."""
    tolerance: Annotated[Scalar, matching(r"\d+(\.\d+)? ?%|0", "a percentage such as 10%")] = "10%"
    """How much worse the value may be than in the baseline or the base, as a percentage."""
    pattern: Annotated[Regex, AfterValidator(_with_one_group)] | None = None
    """A regular expression that finds the value in a line of the output. Its only group must
    match the number. The last match is used."""

    @property
    def allowed(self) -> float:
        return float(self.tolerance.removesuffix("%")) / 100

    def is_worse(self, before: float, now: float, share: float = 1) -> bool:
        """By more than this share of the tolerance."""
        loss = now - before if self.better == "lower" else before - now
        return loss > share * self.allowed * abs(before) * (1 + 1e-9)

    def is_better(self, before: float, now: float) -> bool:
        """By so much that a return to `before` would be a drop."""
        return self.is_worse(now, before)

    def state_of(self, before: float, now: float) -> MeasurementState:
        return (
            "worse"
            if self.is_worse(before, now)
            else "better"
            if self.is_better(before, now)
            else "ok"
        )


def medians(samples: Sequence[Numbers]) -> Numbers:
    names = dict.fromkeys(name for each in samples for name in each)
    return {name: median(values_of(name, samples)) for name in names}


def values_of(name: str, samples: Iterable[Numbers]) -> list[float]:
    return [each[name] for each in samples if name in each]


@dataclass
class Remeasured:
    """The further runs of one test that only gave numbers. One that gave none is empty."""

    own: list[Numbers] = field(default_factory=list)
    base: list[Numbers] = field(default_factory=list)
    """The first is that of the run of all tests. Each later one was made in turn with one of `own`."""


@dataclass(slots=True)
class Measurement:
    """One metric of one result, beside the number that it is compared with."""

    cell: str
    suite: str
    id: str
    name: str
    metric: Metric
    values: Sequence[float]
    before: float | None = None
    state: MeasurementState = "ok"
    needs_another_run: bool = False

    @property
    def value(self) -> float:
        return median(self.values)

    @property
    def spread(self) -> float:
        """From the least to the greatest value, as a share of the median."""
        return (max(self.values) - min(self.values)) / (abs(self.value) or 1)

    @property
    def ratio(self) -> float | None:
        return _ratio(self.before, self.value)

    @property
    def change(self) -> str:
        return change_text(self.before, self.value)

    @property
    def badness(self) -> float:
        """Sorts the greatest drop last."""
        sign = 1 if self.metric.better == "lower" else -1
        return (
            0
            if self.before is None
            else sign * (self.value - self.before) / (abs(self.before) or 1e-9)
        )


def number_text(value: float) -> str:
    """Four digits that count, with no exponent for the sizes that benchmarks have."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _ratio(before: float | None, now: float) -> float | None:
    """The later number over the earlier one. Only positive numbers have one."""
    return None if before is None or min(before, now) <= 0 else now / before


def change_text(before: float | None, now: float) -> str:
    """Such as `12.3 -> 15.2 (1.24x)`."""
    text = " -> ".join(number_text(each) for each in (before, now) if each is not None)
    return f"{text} ({ratio:.2f}x)" if (ratio := _ratio(before, now)) else text


@dataclass
class MetricSeries:
    """One metric of all tests of a job, the greatest drop first."""

    cell: str
    suite: str
    name: str
    metric: Metric
    measurements: list[Measurement]

    @property
    def ratios(self) -> list[float]:
        return [ratio for each in self.measurements if (ratio := each.ratio)]

    @property
    def mean_ratio(self) -> float | None:
        return geometric_mean(ratios) if (ratios := self.ratios) else None


def series_of(measurements: Iterable[Measurement]) -> list[MetricSeries]:
    found: dict[tuple[str, str, str], MetricSeries] = {}
    for each in measurements:
        key = each.cell, each.suite, each.name
        found.setdefault(key, MetricSeries(*key, each.metric, [])).measurements.append(each)
    for series in found.values():
        series.measurements.sort(key=lambda each: -each.badness)
    return list(found.values())
