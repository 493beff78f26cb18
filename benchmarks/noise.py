"""How often a slowdown is found through noise, beside one comparison with one baseline run."""

import sys
from collections.abc import Iterator
from pathlib import Path

from contest import Row

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import noise

TESTS, SERIES = 100_000, 2_000
COMPARISONS = {
    "the baseline is one measurement": noise.after_one_measurement,
    "the baseline was itself run with `--baseline`": noise.after_a_judged_night,
    "the baseline was run with `--repeat 3`": noise.after_three_repeats,
    "`--compare-base`": noise.against_the_base,
}


def measure(scratch: Path) -> Iterator[Row]:
    for lucky, outliers in ((0, "slow outliers"), (0.5, "slow and fast outliers")):
        machine, metric = noise.Machine(17, lucky), noise.METRICS["ms"]
        found, false = (
            sum(
                metric.is_worse(*(machine.measure(t)["ms"] for t in (1, true)))
                for _ in range(TESTS)
            )
            for true in (1.2, 1)
        )
        figure = f"{found / TESTS:.1%} found, {false / TESTS:.2%} false alarms"
        yield f"{outliers}: one run against one run, as scripts do", figure, "", True
        for what, comparison in COMPARISONS.items():
            rates = noise.rates(comparison, TESTS, lucky)
            figure = f"{rates.found:.1%} found, {rates.false_alarms:.2%} false alarms, {rates.further_runs:.2f} further runs"
            # No later run can tell a baseline that was lucky once from a slowdown.
            has_target = not (lucky and comparison is noise.after_one_measurement)
            holds = rates.found >= 0.95 and rates.false_alarms < 0.01
            yield (
                f"{outliers}: {what}",
                figure,
                "95%, under 1%" * has_target,
                holds or not has_target,
            )
    exact, false = noise.step_rates(SERIES)
    figure = f"{exact:.1%} on the very night; a false step in {false:.1%} of flat series"
    yield "`history --metric`: a step of 20% in 60 nights", figure, "", True
