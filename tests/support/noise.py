"""Noisy measurements, judged by the product's own rules. A benchmark uses this too."""

import random
from dataclasses import dataclass
from statistics import median

from orchestrator.model.metrics import Metric, Remeasured
from orchestrator.runs.change_points import change_points
from orchestrator.verdicts.performance import measurements

METRICS = {"ms": Metric(better="lower", tolerance="10%")}


class Machine:
    """3% of normal noise. 4% of the measurements take 1.2 to 2 times as long."""

    def __init__(self, seed, lucky=0):
        """`lucky` is the share of the outliers that are as much faster instead."""
        self.random, self.lucky = random.Random(seed), lucky

    def measure(self, true):
        value = true * self.random.gauss(1, 0.03)
        if self.random.random() < 0.04:
            value *= self.random.uniform(1.2, 2) ** (-1 if self.random.random() < self.lucky else 1)
        return {"ms": value}


def night(machine, true, earlier=None, base=None):
    """Returns the test's last reading, and how often it ran again."""
    first, again = [machine.measure(true)], Remeasured()
    while True:
        if base:
            again.base.append(machine.measure(base))
        [reading] = measurements(("e", "s", "test"), METRICS, first, again, earlier or {})
        if not reading.needs_another_run:
            return reading, len(again.own)
        again.own.append(machine.measure(true))


def after_one_measurement(machine, true):
    return night(machine, true, machine.measure(1))


def after_a_judged_night(machine, true):
    last, _ = after_one_measurement(machine, 1)
    return night(machine, true, {"ms": median(last.values)})


def after_three_repeats(machine, true):
    return night(machine, true, {"ms": median(machine.measure(1)["ms"] for _ in range(3))})


def against_the_base(machine, true):
    return night(machine, true, base=1)


@dataclass
class Rates:
    found: float
    false_alarms: float
    further_runs: float
    """For each test that has not changed."""


def rates(comparison, tests, lucky=0):
    machine = Machine(seed=17, lucky=lucky)
    slowed, same = ([comparison(machine, true) for _ in range(tests)] for true in (1.2, 1))
    found, false = (sum(r.state == "worse" for r, _ in each) / tests for each in (slowed, same))
    return Rates(found, false, sum(runs for _, runs in same) / tests)


def step_rates(series, nights=60):
    """The shares of 20% steps that are found on their very night, and of flat series with a step."""
    machine, exact, false = Machine(seed=17), 0, 0
    for _ in range(series):
        at = machine.random.randrange(3, nights - 2)
        stepped = [machine.measure(1.2 if each >= at else 1)["ms"] for each in range(nights)]
        exact += at in change_points(stepped)
        false += bool(change_points([machine.measure(1)["ms"] for _ in range(nights)]))
    return exact / series, false / series
