"""summary.md, which always fits a GitHub step summary."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from orchestrator.model.attempt import Result
from orchestrator.model.metrics import MetricSeries
from orchestrator.model.summary import BaseComparison, Group, RunSummary
from orchestrator.reports.metrics import TABLE_HEADER, series_title, table_row
from orchestrator.reports.phrases import (
    base_lines,
    failure_line,
    group_title,
    is_blamed,
    job_state,
    rerun_command,
    resume_advice,
    resume_command,
    tally,
    tested_lines,
    verdict_sentence,
)
from orchestrator.reports.pins import baseline_lines
from orchestrator.system.text import (
    and_more,
    counted,
    first_lines,
    first_names,
    one_line,
    printable,
)

MAX_BYTES = 1_000_000
MAX_COMMENT_BYTES = 60_000
"""With `--compare-base` it also fits a pull request's comment."""
_GROUPS, _LISTED, _ROWS, _COLUMNS, _COMPARED = 20, 10, 100, 20, 30
_MARKS = {"ok": "✅", "failed": "❌", "incomplete": "⚠️ incomplete:"}
# Only where they would be markup, since people also read and search the text itself.
_IN_CONTEXT = re.compile(
    r"^[-+]|(?<=\d)[.)](?= |$)|^\[(?=.?\]|[^\[]*\]$)|\](?=[(\[:])|(?<![^\W_])_+|_+(?![^\W_])"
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
        (job.cell, job.suite): f"{_MARKS[job_state(summary, job)]} {tally(job)}" for job in jobs
    }
    rows = ([text(cell), *(boxes.get((cell, suite), "") for suite in suites)] for cell in cells)
    return table(["cell", *map(text, suites)], rows) + cut


def _group(group: Group) -> Iterator[str]:
    first = group.results[0]
    yield f"### {len(group.results):,} × {group.cause}: {text(group_title(group))}"  # noqa: RUF001
    lines = [*map(failure_line, group.results[:_LISTED]), and_more(len(group.results), _LISTED)]
    yield bullets(list(filter(None, lines)), _LISTED + 1)
    if group.hints:
        yield f"Hints:\n\n{bullets(group.hints, 5)}"
    yield fenced("\n".join(first.deciding.message.splitlines()[:15])[:1500])
    yield fenced(rerun_command(".", first), "sh")


def _groups(title: str, groups: Sequence[Group]) -> Iterator[str]:
    if groups:
        yield f"## {title}\n\nTo reproduce a failure, download the folder of this run's results. In that folder, run the command that is under the failure."
    for group in groups[:_GROUPS]:
        yield from _group(group)
    if len(groups) > _GROUPS:
        yield f"report.html has {counted(len(groups) - _GROUPS, 'smaller group')} as well."


def _inherited_line(result: Result) -> str:
    rate = f", {result.failures:,} of {result.tries:,} times" if result.failures else ""
    return f"{result.last.id} ({result.cell}{rate}): {one_line(result.deciding.message)}"


def _against_base(summary: RunSummary, base: BaseComparison) -> Iterator[str]:
    """What a pull request's author asks: what did I break, what was broken, and did my tests run?"""

    def section(title: str, lines: Sequence[str], start: str = "") -> Iterator[str]:
        if lines:
            yield "\n\n".join(filter(None, (f"## {title}", start, bullets(lines, _COMPARED))))

    blamed = (replace(g, results=list(filter(is_blamed, g.results))) for g in summary.groups)
    yield from _groups("Broken by this change", [group for group in blamed if group.results])
    others = [result for result in summary.failures if not is_blamed(result)]
    unknown = [failure_line(each) for each in others if each.on_base != "same-failure"]
    yield from section("Not compared with the base", [*base.gaps, *unknown])
    yield from section(
        "Broken already",
        list(map(_inherited_line, summary.inherited)),
        "These fail on the base in the same way, so they count as known.",
    )
    yield from section(
        "Errors that hide other tests",
        [_inherited_line(each) for each in others if each.on_base == "same-failure"],
        "The base has these errors too. They stop other tests from running on both sides, so those tests cannot be compared. The errors count as new unless a rule expects them.",
    )
    if base.added or base.unselected:
        outcomes = Counter(each.outcome.replace("-", " ") for each in base.added)
        added = sorted(base.added, key=lambda each: (each.outcome == "passed", each.has_run))
        lines = [f"{file} ({cell}): no suite runs this file" for cell, file in base.unselected]
        lines += [f"{each.id} ({each.cell}): {each.outcome.replace('-', ' ')}" for each in added]
        counts = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())
        yield from section("Tests that this change adds", lines, counts and f"{counts}.")
    elif not base.gaps and not summary.run.selection.shard and not summary.problems:
        yield "This change adds no test to these suites."
    removed = [f"{test} ({cell})" for cell, test in base.removed]
    yield from section("Tests that this change removes", removed)


def _metrics(all_series: Sequence[MetricSeries]) -> Iterator[str]:
    if all_series:
        yield f"## Metrics\n\n{bullets(list(map(series_title, all_series)), _ROWS)}"
    for series in all_series:
        rows = (list(map(text, table_row(each))) for each in series.measurements)
        title = f"{series.name} in {series.cell} {series.suite}: {counted(len(series.measurements), 'test')}"
        yield f"<details><summary>{text(title)}</summary>\n\n{table(TABLE_HEADER, rows)}\n\n</details>"


def _blocks(summary: RunSummary) -> Iterator[str]:
    yield f"## {text(verdict_sentence(summary), 500)}"
    tested = [f"Tested: {line}" for line in first_lines(tested_lines(summary.run), _LISTED)]
    if summary.base:
        tested.append(f"Changed from the base: {first_names(base_lines(summary.base), _LISTED)}")
    yield from [bullets(tested, len(tested))] if tested else ()
    yield _grid(summary)
    if summary.problems:
        yield f"## Incomplete\n\n{bullets(summary.problems, 50)}"
    if summary.can_resume:
        yield f"{resume_advice(summary)} this command, in the run folder:"
        yield fenced(resume_command("."), "sh")
    if summary.base:
        yield from _against_base(summary, summary.base)
    else:
        yield from _groups("New failures", summary.groups)
    for verdict, title in (
        ("fixed", "Fixed: you can remove their expectations"),
        ("flaky", "Flaky"),
    ):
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
    if summary.baseline_changes:
        changes = bullets(baseline_lines(summary), 30)
        yield f"## Changed since the baseline {text(summary.baseline)}\n\n{changes}"
    if summary.notes:
        yield f"## Notes\n\n{bullets(summary.notes, 30, 20_000)}"
    yield from _metrics(summary.metric_series)  # last, because they are the first to be cut


def summary_markdown(summary: RunSummary) -> str:
    blocks, room = [], MAX_COMMENT_BYTES if summary.base else MAX_BYTES
    for block in _blocks(summary):
        size = len(block.encode()) + 2
        blocks.append(block if size < room - 1000 else "")
        room -= size if blocks[-1] else 0
    cut = ["This summary was shortened. report.html has the rest."] if not all(blocks) else []
    return "\n\n".join([*filter(None, blocks), *cut]) + "\n"
