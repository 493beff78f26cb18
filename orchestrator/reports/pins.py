"""The cells' pins and hardware, side by side and beside those of an earlier run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orchestrator.model.lock import PinChange, importance, shown_pin
from orchestrator.model.summary import RunSummary
from orchestrator.system.text import first_names


@dataclass
class PinRow:
    """One pin or fact across the cells."""

    name: str
    values: list[str | None]
    """One for each cell."""
    earlier: list[str | None]
    """The baseline's value, where it was another."""

    @property
    def differs(self) -> bool:
        return len(set(self.values)) > 1

    @property
    def stands_out(self) -> bool:
        return self.differs or any(self.earlier)


def _facts(summary: RunSummary, cell: str) -> dict[str, str]:
    facts = summary.facts[cell]
    if host := summary.run.hosts.get(cell):
        size = f"{host.cores} cores, {host.memory_gb:.0f} GB"
        return facts | {"host": host.name, "host size": size}
    return facts


def pin_rows(summary: RunSummary, cells: list[str]) -> list[PinRow]:
    facts = [_facts(summary, cell) for cell in cells]
    earlier = [
        {
            each.name: shown_pin(each.name, each.old)
            for each in summary.baseline_changes.get(cell, [])
        }
        for cell in cells
    ]
    names = dict.fromkeys(name for each in (*facts, *earlier) for name in each)
    return [
        PinRow(name, [each.get(name) for each in facts], [each.get(name) for each in earlier])
        for name in sorted(names, key=importance)
    ]


def cells_by_change(
    summary: RunSummary, changes: Mapping[str, Sequence[PinChange]]
) -> list[tuple[PinChange, list[str]]]:
    """Each change once, the most important first. It names its cells unless all have it."""
    cells: dict[PinChange, list[str]] = {}
    for cell, of_cell in changes.items():
        for change in of_cell:
            cells.setdefault(change, []).append(cell)
    return [
        (change, cells[change] if len(cells[change]) < len(summary.run.cells) else [])
        for change in sorted(cells, key=lambda each: importance(each.name))
    ]


def baseline_lines(summary: RunSummary) -> list[str]:
    return [
        f"{change} (in {first_names(cells, 3)})" if cells else str(change)
        for change, cells in cells_by_change(summary, summary.baseline_changes)
    ] or ["No pin and no hardware changed. Local files are not compared."]
