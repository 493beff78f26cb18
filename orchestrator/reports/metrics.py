"""The metrics of a run or a comparison, as lines, as table rows and as a plot."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from orchestrator.model.metrics import Measurement, MeasurementState, MetricSeries, number_text
from orchestrator.system.text import counted, first_lines, one_line

_STATES: dict[MeasurementState, str] = {
    "ok": "",
    "better": "better",
    "worse": "worse",
    "unconfirmed": "worse, but not measured again",
}
_TICKS = (1.1, 1.25, 1.5, 2, 3, 5, 10, 100, 1000, 10_000)


def series_title(series: MetricSeries) -> str:
    start = f"{series.name} in {series.cell} {series.suite} ({series.metric.better} is better)"
    return f"{start}: {series_mean(series)}"


def series_mean(series: MetricSeries) -> str:
    if (mean := series.mean_ratio) is None:
        has_earlier = any(each.before is not None for each in series.measurements)
        return counted(len(series.measurements), "test") + ", and nothing to compare with" * (
            not has_earlier
        )
    return f"geometric mean {mean:.3f}x over {counted(len(series.ratios), 'test')}"


def remark_on(each: Measurement) -> str:
    """Its state, and its noise if it was measured more than once."""
    noise = f"median of {len(each.values):,}, spread {each.spread:.1%}" if each.values[1:] else ""
    singles = (replace(each, values=[value]) for value in each.values)
    is_noisy = each.state == "worse" and any(one.badness <= each.metric.allowed for one in singles)
    doubt = "some runs were within the tolerance, so this may be noise" if is_noisy else ""
    return "; ".join(filter(None, (_STATES[each.state], noise, doubt)))


def series_lines(series: MetricSeries, most: int) -> list[str]:
    lines = [
        "; ".join(filter(None, (f"{one_line(each.id, 300)}: {each.change}", remark_on(each))))
        for each in series.measurements
    ]
    return first_lines(lines, most)


TABLE_HEADER = ("test", "before", "now", "ratio", "")


def table_row(each: Measurement) -> tuple[str, ...]:
    before = "" if each.before is None else number_text(each.before)
    return (
        each.id,
        before,
        number_text(each.value),
        f"{each.ratio:.2f}x" if each.ratio else "",
        remark_on(each),
    )


@dataclass(frozen=True)
class RatioPlot:
    """Places ratios on a logarithmic axis with 1 in its middle, in percent from the left."""

    series: MetricSeries
    reach: float

    @classmethod
    def of(cls, series: MetricSeries) -> "RatioPlot":
        ratios = [*series.ratios, 1.15, 1 + 1.5 * series.metric.allowed]
        return cls(series, 1.1 * max(abs(math.log(each)) for each in ratios))

    def left(self, ratio: float) -> float:
        return (
            round(min(max(50 + 50 * math.log(ratio) / self.reach, 0), 100), 2) if ratio > 0 else 0
        )

    @property
    def allowed(self) -> tuple[float, float]:
        """The part of the axis in which a number is not worse than its tolerance."""
        metric = self.series.metric
        return (
            (0, self.left(1 + metric.allowed))
            if metric.better == "lower"
            else (self.left(1 - metric.allowed), 100)
        )

    def ticks(self) -> Iterator[tuple[float, str]]:
        yield 50, "1x"
        last = 50.0
        for each in _TICKS:
            if last + 12 <= (left := self.left(each)) < 93:
                last = left
                yield from ((left, f"{each:g}x"), (100 - left, f"{1 / each:.2g}x"))
