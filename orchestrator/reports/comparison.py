"""A comparison as text, as Markdown and as JSON."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from orchestrator.model.changes import ChangeKind, Comparison, ResultChange, ResultRow
from orchestrator.model.metrics import series_of
from orchestrator.reports import markdown
from orchestrator.reports.metrics import series_lines, series_title
from orchestrator.reports.phrases import shrinkage_phrase
from orchestrator.system.text import and_more, counted, duration, first_lines, for_log, one_line

_TITLES: dict[ChangeKind, str] = {
    "newly-failing": "newly failing",
    "cause-changed": "failing with a different cause",
    "fixed": "fixed",
    "no-longer-run": "no longer run",
    "vanished": "vanished",
    "added": "added",
    "new-fallback": "with a new CPU fallback",
    "slower": "slower",
}
_LISTED, _RATIOS = 20, 1000


def _state(row: ResultRow | None) -> str:
    if row is None:
        return "absent"
    return f"{row.outcome} ({row.cause})" if row.cause and row.outcome != "passed" else row.outcome


def _line(change: ResultChange) -> str:
    old, new = change.before, change.after
    if change.kind == "new-fallback":
        detail = ", ".join(change.new_fallback_ops)
    elif change.kind == "slower" and old and new:
        detail = f"{duration(old.duration)} -> {duration(new.duration)}"
    else:
        detail = f"{_state(old)} -> {_state(new)}"
        if new and new.message and change.kind in ("newly-failing", "cause-changed"):
            detail += f": {new.message}"
    return f"{one_line(change.id, 300)}{_place(change.cell, change.suite)}: {detail}"


def _place(cell: str, suite: str) -> str:
    place = " ".join(filter(None, (cell, suite)))
    return place and f" ({place})"


def _by_file(changes: list[ResultChange]) -> list[str]:
    """These come by the thousand, and then where they are says more than their names."""
    files = Counter((each.id.partition("::")[0], each.cell, each.suite) for each in changes)
    lines = [
        f"{count:,} in {one_line(file, 300)}{_place(cell, suite)}"
        for (file, cell, suite), count in files.most_common(_LISTED)
    ]
    more = f"and more in {len(files) - _LISTED:,} files; " * (len(files) > _LISTED)
    return [*lines, f"{more}--json lists all"]


def _sections(comparison: Comparison, gaps: list[str]) -> Iterator[tuple[str, list[str]]]:
    for kind, group in groupby(comparison.changes, key=lambda change: change.kind):
        changes = list(group)
        lines = list(map(_line, changes[:_LISTED]))
        if len(changes) > _LISTED and kind in ("vanished", "added", "no-longer-run"):
            lines = _by_file(changes)
        elif len(changes) > _LISTED:
            lines.append(f"{and_more(len(changes), _LISTED)}; --json lists all")
        yield f"{len(changes):,} {_TITLES[kind]}", lines
    for series in series_of(comparison.measurements):
        yield series_title(series), series_lines(series, _RATIOS)
    if pins := [f"{cell}: {each}" for cell, changed in comparison.pins.items() for each in changed]:
        yield "Changed pins and hardware", pins
    if comparison.warnings:
        yield "Warning", comparison.warnings
    if gaps:
        yield "Incomplete", first_lines(gaps, _LISTED)


def _conclusion(comparison: Comparison, gaps: list[str]) -> str:
    failing = sum(change.kind == "newly-failing" for change in comparison.changes)
    found = counted(failing, "newly failing test") if failing else "No newly failing test"
    lack = " The later run is incomplete." if gaps else ""
    lack += f" {shrinkage_phrase(comparison.shrunk)}." if comparison.shrunk else ""
    return (
        f"{found} from {comparison.before} to {comparison.after}, "
        f"which have {counted(comparison.common, 'test')} in common.{lack}"
    )


def comparison_text(comparison: Comparison, gaps: list[str]) -> str:
    blocks = [
        "\n".join([f"{one_line(title, 700)}:", *(f"  - {one_line(line, 700)}" for line in lines)])
        for title, lines in _sections(comparison, gaps)
    ]
    return for_log("\n\n".join([*blocks, one_line(_conclusion(comparison, gaps), 1000)]))


def comparison_markdown(comparison: Comparison, gaps: list[str]) -> str:
    blocks = [
        f"### {markdown.text(title)}\n\n{markdown.bullets(lines, _RATIOS + 1)}"
        for title, lines in _sections(comparison, gaps)
    ]
    return "\n\n".join([f"## {markdown.text(_conclusion(comparison, gaps), 1000)}", *blocks])


def _fields(row: ResultRow | None) -> dict[str, Any] | None:
    fields = row._asdict().items() if row else ()
    left_out = ("signatures", *(() if row and row.metrics else ["metrics"]))
    return {name: value for name, value in fields if name not in left_out} or None


def comparison_objects(comparison: Comparison) -> Iterator[dict[str, Any]]:
    for cell, changed in comparison.pins.items():
        yield from ({"change": "pin", "cell": cell, "detail": each} for each in changed)
    for change in comparison.changes:
        yield {
            "change": change.kind,
            "cell": change.cell or None,
            "suite": change.suite or None,
            "id": change.id,
            "before": _fields(change.before),
            "after": _fields(change.after),
        }
    for series in series_of(comparison.measurements):
        place = {"cell": series.cell, "suite": series.suite, "metric": series.name}
        for one in series.measurements:
            numbers = {"before": one.before, "after": one.value, "ratio": one.ratio}
            yield {"change": "metric", **place, "id": one.id, **numbers, "state": one.state}
        yield {
            "change": "geomean",
            **place,
            "ratio": series.mean_ratio,
            "tests": len(series.ratios),
        }
    yield from ({"change": "warning", "detail": each} for each in comparison.warnings)
