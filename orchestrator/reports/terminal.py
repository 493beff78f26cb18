"""The last words of a run."""

from collections.abc import Iterator

from orchestrator.model.summary import RunSummary
from orchestrator.reports.wording import (
    counted,
    job_state,
    one_line,
    printable,
    rerun_command,
    tally,
    verdict_sentence,
)

_GROUPS, _PROBLEMS = 10, 20


def indented(text: str) -> str:
    """Also keeps a test's words from starting a line, where CI engines look for commands."""
    return (
        printable(text)
        .replace("\n", "\n    ")
        .replace("\n    ::", "\n    | ::")
        .replace("##[", "## [")
    )


def closing_lines(summary: RunSummary, run_folder: str) -> Iterator[str]:
    for group in summary.groups[:_GROUPS]:
        yield ""
        yield f"{len(group.results):,} x {group.cause}: {indented(group.signature)}"
        for result in group.results[:3]:
            yield f"  - {indented(one_line(result.last.id))} ({one_line(result.cell)})"
        if len(group.results) > 3:
            yield f"  - and {len(group.results) - 3:,} more"
        for line in group.separated_by[:3]:
            yield f"  {one_line(line)}"
        yield f"  rerun: {indented(rerun_command(run_folder, group.results[0]))}"
    if len(summary.groups) > _GROUPS:
        yield f"\nand {counted(len(summary.groups) - _GROUPS, 'smaller group')}"
    yield ""
    widths = [
        max((len(getattr(job, name)) for job in summary.jobs), default=0)
        for name in ("cell", "suite")
    ]
    for job in summary.jobs:
        yield f"{job_state(summary, job):10}  {printable(job.cell):{widths[0]}}  {job.suite:{widths[1]}}  {tally(job.outcomes, job.verdicts)}"
    if summary.fallback_ops:
        yield f"\nran on the CPU: {one_line(', '.join(f'{op} ({count:,})' for op, count in summary.fallback_ops[:8]))}"
    if summary.only_with_fallback:
        yield f"{counted(len(summary.only_with_fallback), 'test')} passed only with fallback"
    for label, lines in (("note", summary.notes), ("incomplete", summary.problems)):
        yield from [""] if lines else []
        yield from (f"{label}: {indented(line)}" for line in lines[:_PROBLEMS])
        yield from (
            [f"{label}: and {len(lines) - _PROBLEMS:,} more"] if len(lines) > _PROBLEMS else []
        )
    yield ""
    yield verdict_sentence(summary)
    yield f"Results: {run_folder}"
