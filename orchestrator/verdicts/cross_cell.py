"""Cross-cell analysis: groups of failures, the pins that separate cells, and CPU fallback."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from orchestrator.model.attempt import FAILURES, Cause, Result
from orchestrator.model.run import RunRecord
from orchestrator.model.summary import Group, JobSummary, RunSummary


def facts_of(run: RunRecord, name: str) -> dict[str, str]:
    """All that may make one cell behave unlike another: axes, pins, settings and hardware."""
    cell = run.cells[name]
    facts = dict(cell.axes)
    facts |= {
        key: value
        for key, value in (run.locks[name].pins() if name in run.locks else {}).items()
        if key not in facts
    }
    facts |= {"torch": run.built_torch[name]} if name in run.built_torch else {}
    settings = {"kind": cell.spec.kind, "backend": cell.spec.backend, **cell.spec.env}
    if cell.spec.fallback is not None:
        settings["fallback"] = "on" if cell.spec.fallback else "off"
    for source, spec in cell.spec.sources.items():
        if spec.patches:
            settings[f"patches of {source}"] = ", ".join(
                patch.rpartition("/")[2] for patch in spec.patches
            )
    return settings | facts | (run.hosts[name].facts() if name in run.hosts else {})


class CellComparer:
    """Finds the pins that differ between the cells where a test fails and those where it passes."""

    def __init__(self, summary: RunSummary) -> None:
        self._jobs = summary.jobs
        self._facts = {name: facts_of(summary.run, name) for name in summary.run.cells}

    def sides(self, result: Result) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The cells in which this test fails, and those in which it passes."""
        states = {
            job.cell: job.state(result.last.id) for job in self._jobs if job.suite == result.suite
        }
        outcomes = {cell: state[0] for cell, state in states.items() if state}
        return (
            tuple(cell for cell, outcome in outcomes.items() if outcome in FAILURES),
            tuple(cell for cell, outcome in outcomes.items() if outcome == "passed"),
        )

    def explain(self, failing: tuple[str, ...], passing: tuple[str, ...]) -> list[str]:
        if not failing or not passing:
            return []
        explanations = []
        for name in dict.fromkeys(
            key for cell in (*failing, *passing) for key in self._facts[cell]
        ):
            bad, good = (
                dict.fromkeys(self._short(cell, name) for cell in side)
                for side in (failing, passing)
            )
            if not bad.keys() & good.keys():
                explanations.append(
                    f"{name}: fails with {', '.join(bad)}; passes with {', '.join(good)}"
                )
        return explanations or [
            f"no single pin: fails in {', '.join(failing)}; passes in {', '.join(passing)}"
        ]

    def _short(self, cell: str, name: str) -> str:
        value = self._facts[cell].get(name, "none")
        return value[:12] if name.startswith("source ") else value


def grouped(results: Iterable[Result]) -> list[Group]:
    groups: defaultdict[tuple[Cause, str], list[Result]] = defaultdict(list)
    for result in results:
        groups[result.cause or "other", result.signature or ""].append(result)
    return sorted(
        (Group(*key, members) for key, members in groups.items()),
        key=lambda group: -len(group.results),
    )


def _only_with_fallback(run: RunRecord, jobs: list[JobSummary]) -> list[tuple[str, str, str]]:
    def twin_key(job: JobSummary) -> object:
        cell = run.cells[job.cell]
        return (
            job.suite,
            cell.environment,
            tuple(pair for pair in cell.axes.items() if pair[0] != "fallback"),
        )

    with_it = {twin_key(job): job for job in jobs if run.cells[job.cell].spec.fallback}
    found = []
    for job in jobs:
        if not run.cells[job.cell].spec.fallback and (twin := with_it.get(twin_key(job))):
            failed = (result.last.id for result in job.notable if result.last.has_failed)
            found += [
                (twin.cell, twin.suite, id)
                for id in failed
                if (twin.state(id) or [""])[0] == "passed"
            ]
    return found


def add_cross_cell_analysis(summary: RunSummary) -> None:
    run, separator = summary.run, CellComparer(summary)
    summary.groups = grouped(summary.failures)
    for group in summary.groups if len(run.cells) > 1 else ():
        sides, count = Counter(map(separator.sides, group.results)).most_common(1)[0]
        share = "" if count == len(group.results) else f" (for {count} of {len(group.results)})"
        group.separated_by = [line + share for line in separator.explain(*sides)]
    affected = {
        (job.suite, id, op)
        for job in summary.jobs
        for id, ops in job.fallbacks.items()
        for op in ops
    }
    summary.fallback_ops = sorted(
        Counter(op for _, _, op in affected).items(), key=lambda pair: (-pair[1], pair[0])
    )
    summary.only_with_fallback = _only_with_fallback(run, summary.jobs)
    watched = {
        job.cell for job in summary.jobs if job.fallbacks or run.cells[job.cell].spec.fallback
    }
    caveats = {run.cells[cell].backend.fallback_caveat for cell in watched}
    summary.notes += [
        f"CPU fallbacks may be incomplete: {caveat}" for caveat in sorted(filter(None, caveats))
    ]
