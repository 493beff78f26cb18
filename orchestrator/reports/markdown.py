"""summary.md, which always fits a GitHub step summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from orchestrator.model.summary import Group, RunSummary
from orchestrator.reports.phrases import (
    group_title,
    job_state,
    rerun_command,
    tally,
    verdict_sentence,
)
from orchestrator.system.text import counted, first_lines, one_line, printable

MAX_BYTES = 1_000_000
_GROUPS, _LISTED, _ROWS, _COLUMNS = 20, 10, 100, 20
_MARKS = {"ok": "✅", "failed": "❌", "incomplete": "⚠️ incomplete:"}
# Only where they would be markup, since people also read and search the text itself.
_IN_CONTEXT = re.compile(
    r"^[-+]|(?<=\d)[.)](?= |$)|^\[(?=.?\]|.*\]$)|\](?=[(\[:])|(?<![^\W_])_+|_+(?![^\W_])"
    r"|:(?=//)|(?<=www)\."
)
_ENTITIES = {ord(char): f"&#{ord(char)};" for char in "\\`*|~$@#"} | {
    38: "&amp;",
    60: "&lt;",
    62: "&gt;",
}


def text(value: str, width: int = 300) -> str:
    """One line that can only ever be text, also inside a table."""
    escaped = one_line(value, width).translate(_ENTITIES)
    return _IN_CONTEXT.sub(lambda match: f"&#{ord(match[0][0])};" * len(match[0]), escaped)


def fenced(value: str, language: str = "text") -> str:
    value = printable(value)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", value))])
    return f"{fence}{language}\n{value}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def bullets(lines: Sequence[str], most: int = _LISTED, width: int = 1000) -> str:
    return "\n".join(
        f"- {text(' '.join(line.split()), width)}" for line in first_lines(lines, most)
    )


def _grid(summary: RunSummary) -> str:
    """Where it must be cut, the cells and suites in trouble come first."""
    jobs, cells = summary.jobs, list(summary.run.cells)
    suites = list(dict.fromkeys(job.suite for job in jobs))
    cut = ""
    if len(cells) > _ROWS or len(suites) > _COLUMNS:
        worst_first = sorted(jobs, key=lambda job: job_state(summary, job) == "ok")
        cut = f"\n\nreport.html has all {counted(len(cells), 'cell')} and {counted(len(suites), 'suite')}."
        cells = list(dict.fromkeys(job.cell for job in worst_first))[:_ROWS]
        suites = list(dict.fromkeys(job.suite for job in worst_first))[:_COLUMNS]
    boxes = {
        (job.cell, job.suite): f"{_MARKS[job_state(summary, job)]} {tally(job.statuses)}"
        for job in jobs
    }
    rows = ([text(cell), *(boxes.get((cell, suite), "") for suite in suites)] for cell in cells)
    return table(["cell", *map(text, suites)], rows) + cut


def _group(group: Group) -> Iterator[str]:
    first = group.results[0]
    yield f"### {len(group.results):,} × {group.cause}: {text(group_title(group))}"  # noqa: RUF001
    yield bullets([f"{result.last.id} ({result.cell})" for result in group.results])
    if group.separated_by:
        yield f"What separates the cells:\n\n{bullets(group.separated_by, 5)}"
    yield fenced("\n".join(first.deciding.message.splitlines()[:15])[:1500])
    yield fenced(rerun_command(".", first), "sh")


def _blocks(summary: RunSummary) -> Iterator[str]:
    yield f"## {text(verdict_sentence(summary))}"
    yield _grid(summary)
    if summary.problems:
        yield f"## Incomplete\n\n{bullets(summary.problems, 50)}"
    if summary.groups:
        yield "## New failures\n\nRun the commands in the run folder."
    for group in summary.groups[:_GROUPS]:
        yield from _group(group)
    if len(summary.groups) > _GROUPS:
        yield f"{counted(len(summary.groups) - _GROUPS, 'smaller group')} in report.html."
    for verdict, title in (("fixed", "Fixed: their expectations can go"), ("flaky", "Flaky")):
        results = [
            result for job in summary.jobs for result in job.notable if result.verdict == verdict
        ]
        if results:
            lines = [
                f"{each.last.id} ({', '.join(filter(None, (each.cell, each.rule)))})"
                for each in results
            ]
            yield f"## {title}\n\n{bullets(lines)}"
    if summary.fallback_ops:
        rows = ([text(op), f"{count:,}"] for op, count in summary.fallback_ops[:20])
        yield f"## Ran on the CPU\n\n{table(['operator', 'tests'], rows)}"
    if summary.only_with_fallback:
        yield f"## Pass only with fallback\n\n{bullets([f'{id} ({cell})' for cell, _, id in summary.only_with_fallback], 50)}"
    if changes := [
        f"{cell}: {change}" for cell, each in summary.baseline_changes.items() for change in each
    ]:
        yield f"## Changed since the baseline\n\n{bullets(changes, 30)}"
    if summary.notes:
        yield f"## Notes\n\n{bullets(summary.notes, 30, 20_000)}"


def summary_markdown(summary: RunSummary) -> str:
    blocks, room = [], MAX_BYTES
    for block in _blocks(summary):
        size = len(block.encode()) + 2
        blocks.append(block if size < room - 1000 else "")
        room -= size if blocks[-1] else 0
    cut = ["More is in report.html."] if not all(blocks) else []
    return "\n\n".join([*filter(None, blocks), *cut]) + "\n"
