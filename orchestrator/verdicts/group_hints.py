"""Hints at what broke a group: the pins that changed, and those that differ between cells."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from orchestrator.model.attempt import FAILURES, Result
from orchestrator.model.lock import PinChange, importance, shown_pin
from orchestrator.model.summary import Group, JobSummary, RunSummary
from orchestrator.system.text import first_names

_NAMED = 3
_EARLIER = {
    "baseline": "did not fail in the baseline; changed since then",
    "base": "passes on the base; changed from the base",
}


class _Pattern(NamedTuple):
    """Where one test fails and passes, and in which earlier run it did not fail."""

    failing: tuple[str, ...]
    passing: tuple[str, ...]
    earlier: Literal["baseline", "base"] | None


class HintFinder:
    """Describes the pattern that most failures of a group have."""

    def __init__(self, summary: RunSummary) -> None:
        self._summary = summary
        self._jobs: dict[str, dict[str, JobSummary]] = {}
        for job in summary.jobs:
            self._jobs.setdefault(job.suite, {})[job.cell] = job

    def hints(self, group: Group) -> list[str]:
        """The first one must be fair by itself, since the overview shows no other."""
        if len(self._summary.run.cells) == 1 and not self._summary.baseline_changes:
            return []
        pattern, count = Counter(map(self._pattern, group.results)).most_common(1)[0]
        cells = dict.fromkeys(each.cell for each in group.results if self._pattern(each) == pattern)
        total = len(group.results)
        share = "" if count == total else f" (for {count:,} of the {total:,} failures)"
        return [line + share for line in self._lines(pattern, cells)]

    def _pattern(self, result: Result) -> _Pattern:
        jobs, test_id = self._jobs[result.suite], result.last.id
        outcomes = {cell: state[0] for cell, job in jobs.items() if (state := job.state(test_id))}
        is_regression = test_id in jobs[result.cell].regressions
        return _Pattern(
            tuple(cell for cell, outcome in outcomes.items() if outcome in FAILURES),
            tuple(cell for cell, outcome in outcomes.items() if outcome == "passed"),
            "base" if result.on_base == "passed" else "baseline" if is_regression else None,
        )

    def _lines(self, pattern: _Pattern, cells: Iterable[str]) -> list[str]:
        differences = self._differences(pattern)
        # Each failure says itself that it passes on the base.
        if pattern.earlier is None or (pattern.earlier == "base" and not differences):
            return _between_cells(pattern, differences)
        summary = self._summary
        base = summary.base if pattern.earlier == "base" else None
        by_cell = base.changes if base else summary.baseline_changes
        changes = dict.fromkeys(each for cell in cells for each in by_cell.get(cell, ()))
        return _since_earlier(pattern.earlier, changes, differences)

    def _differences(self, pattern: _Pattern) -> dict[str, str]:
        """A sentence for each fact of which no failing cell has the value of a passing one."""
        facts, lines = self._summary.facts, {}
        sides = pattern.failing, pattern.passing
        names = dict.fromkeys(name for side in sides for cell in side for name in facts[cell])
        for name in sorted(names, key=importance) if all(sides) else ():
            bad, good = (dict.fromkeys(facts[cell].get(name) for cell in side) for side in sides)
            if not bad.keys() & good.keys():
                fails, passes = (
                    ", ".join(shown_pin(name, value) for value in side) for side in (bad, good)
                )
                lines[name] = f"{name}: fails with {fails}; passes with {passes}"
        return lines


def _between_cells(pattern: _Pattern, differences: dict[str, str]) -> list[str]:
    if len(differences) == 1 or not (pattern.failing and pattern.passing):
        return list(differences.values())
    cells = (
        f"fails in {first_names(pattern.failing, _NAMED)};"
        f" passes in {first_names(pattern.passing, _NAMED)}"
    )
    if not differences:
        return [f"{cells}; no single pin explains that"]
    names = first_names(list(differences), 2 * _NAMED)
    return [f"{cells}; these cells differ in {names}", *differences.values()]


def _since_earlier(
    earlier: str, changes: Iterable[PinChange], differences: dict[str, str]
) -> list[str]:
    """A pin that has not changed since the tests worked is only a condition of the failure."""
    ranked = sorted(changes, key=lambda each: (each.name not in differences, importance(each.name)))
    changed = {each.name for each in ranked}
    named = (
        first_names(list(map(str, ranked)), _NAMED)
        or "no pin and no hardware (local files are not compared)"
    )
    return [
        f"{_EARLIER[earlier]}: {named}",
        *(line for name, line in differences.items() if name in changed),
        *(
            f"{line}, but it is the same as in the {earlier}"
            for name, line in differences.items()
            if name not in changed
        ),
    ]
