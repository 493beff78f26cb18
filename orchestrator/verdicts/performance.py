"""Judges a test's numbers through noise: when it must be measured again, and what then counts."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from orchestrator.model.lock import differences
from orchestrator.model.metrics import (
    Measurement,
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


def measurements(
    place: tuple[str, str, str],
    metrics: Mapping[str, Metric],
    samples: Sequence[Numbers],
    again: Remeasured,
    earlier: Numbers,
) -> Iterator[Measurement]:
    """Of the test with this cell, suite and id, from the `samples` of its attempts.

    `earlier` is the baseline's, and counts where the base has no number.
    """
    for name, metric in metrics.items():
        if not (first := values_of(name, samples)):
            continue
        # The first numbers made the test a suspect, and were taken beside other tests.
        fresh, on_base = values_of(name, again.own), values_of(name, again.base)
        found = Measurement(*place, name, metric, fresh or first)
        if references := on_base[1:] or on_base or values_of(name, [earlier]):
            found.before = before = median(references)
            is_open = _is_open(metric, before, found.value, fresh, on_base)
            found.needs_another_run = is_open and len(again.own) < MOST_RUNS
            found.state = metric.state_of(before, found.value)
            if found.state == "worse" and (found.needs_another_run or len(fresh) < LEAST_RUNS):
                found.state = "unconfirmed"
        yield found


def _is_open(
    metric: Metric,
    before: float,
    now: float,
    fresh: Sequence[float],
    on_base: Sequence[float],
) -> bool:
    """Whether another run could change the answer."""
    if len(fresh) >= LEAST_RUNS and all(metric.is_worse(before, each) for each in fresh):
        return False
    # One slow run of the base must not clear the test.
    strictest = on_base if len(fresh) < LEAST_RUNS else ()
    if any(metric.is_worse(each, now, _SUSPICIOUS) for each in (before, *strictest)):
        return True
    # A lucky number is checked too, because it would be the next night's baseline.
    is_steady = len(fresh) > 1 and all(metric.is_better(before, each) for each in fresh)
    return metric.is_better(before, now) and not is_steady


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
