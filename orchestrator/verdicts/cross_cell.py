"""Cross-cell analysis: the facts of each cell, groups of failures, and CPU fallback."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from orchestrator.model.attempt import Cause, Result
from orchestrator.model.run import RunRecord
from orchestrator.model.summary import Group, JobSummary, RunSummary
from orchestrator.verdicts.group_hints import HintFinder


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
    run, finder = summary.run, HintFinder(summary)
    summary.groups = grouped(summary.failures)
    for group in summary.groups:
        group.hints = finder.hints(group)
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
        f"the list of CPU fallbacks may be incomplete: {caveat}"
        for caveat in sorted(filter(None, caveats))
    ]
