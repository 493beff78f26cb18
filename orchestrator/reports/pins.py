"""The cells' pins and hardware, side by side."""

from dataclasses import dataclass

from orchestrator.model.lock import shown_pin
from orchestrator.model.summary import RunSummary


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
        {each.name: shown_pin(each.old) for each in summary.baseline_changes.get(cell, [])}
        for cell in cells
    ]
    return [
        PinRow(name, [each.get(name) for each in facts], [each.get(name) for each in earlier])
        for name in dict.fromkeys(name for each in (*facts, *earlier) for name in each)
    ]
