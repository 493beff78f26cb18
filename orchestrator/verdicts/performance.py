"""Judges a test's numbers through noise: when it must be measured again, and what then counts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from orchestrator.model.lock import differences
from orchestrator.model.metrics import (
    Measurement,
    MeasurementState,
    Metric,
    Numbers,
    Remeasured,
    number_text,
    values_of,
)

LEAST_RUNS, MOST_RUNS = 3, 5
"""Further runs of a test before a drop counts, and after which their median decides."""
_SUSPICIOUS = 0.5
"""This share of the tolerance. Noise can hide half of a drop in one measurement."""


@dataclass(frozen=True)
class Reading:
    """One metric of one test, as far as it has been measured."""

    name: str
    values: Sequence[float]
    before: float | None
    state: MeasurementState
    needs_another_run: bool = False
    is_against_base: bool = False


def readings(
    metrics: Mapping[str, Metric], samples: Sequence[Numbers], again: Remeasured, earlier: Numbers
) -> Iterator[Reading]:
    """`samples` are those of its attempts, and `earlier` the baseline's. The base comes before that."""
    for name, metric in metrics.items():
        if not (first := values_of(name, samples)):
            continue
        # The first numbers made the test a suspect, and were taken beside other tests.
        fresh, on_base = (
            values_of(name, again.own),
            values_of(name, again.base[1:]) or values_of(name, again.base),
        )
        if (before := median(on_base) if on_base else earlier.get(name)) is None:
            yield Reading(name, fresh or first, None, "ok")
            continue
        now, has_runs_left = median(fresh or first), len(again.own) < MOST_RUNS
        # A lucky number is checked too, because it would be the next night's baseline.
        is_open = metric.is_worse(before, now, _SUSPICIOUS) or metric.is_better(before, now)
        if len(fresh) >= LEAST_RUNS and all(metric.is_worse(before, each) for each in fresh):
            is_open = False
        elif metric.is_better(before, now) and len(fresh) >= LEAST_RUNS - 1:
            is_open = not all(metric.is_better(before, each) for each in fresh)
        state = metric.state_of(before, now)
        if state == "worse" and (not fresh or (is_open and has_runs_left)):
            state = "unconfirmed"
        yield Reading(name, fresh or first, before, state, is_open and has_runs_left, bool(on_base))


def drop_message(drop: Measurement) -> str:
    return (
        f"{drop.name} got worse: {drop.change}; {drop.metric.better} is better, and the tolerance is {drop.metric.tolerance}."
        f" Measured again: {', '.join(map(number_text, drop.values))}"
    )


def hardware_warning(before: Mapping[str, str], now: Mapping[str, str]) -> str | None:
    """Takes the facts of two cells."""
    old, new = (
        {name: facts[name] for name in ("cpu", "device") if name in facts}
        for facts in (before, now)
    )
    if old and new and (changes := differences(old, new)):
        return f"the numbers that are compared come from different hardware: {'; '.join(changes)}"
    return None
