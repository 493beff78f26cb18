"""The record of a run, which is its run.json."""

from collections.abc import Collection
from typing import Literal

from orchestrator.model.backend import Backend
from orchestrator.model.base import Model
from orchestrator.model.cell import Cell
from orchestrator.model.host import Host
from orchestrator.model.job import Selection
from orchestrator.model.lock import Lock
from orchestrator.model.provenance import Provenance


class RunOptions(Model):
    """The flags of a run that do not choose its tests."""

    workers: int | None = None
    max_failures: int | None = None
    time_budget: float | None = None
    ignore_host: bool = False
    offline: bool = False
    run_skipped: bool = False
    polluter_budget: float = 600
    """Seconds for finding the tests that break others."""


class BaseCell(Model):
    """A cell without the run's overrides, which `--compare-base` compares with."""

    cell: Cell
    lock: Lock


class RunRecord(Model):
    """run.json: what was asked for, and each cell's lock and host."""

    version: int
    id: str
    matrix: str
    started: float
    ended: float | None = None
    state: Literal["running", "interrupted", "finished"]
    stop_reason: str | None = None
    cells: dict[str, Cell]
    backends: dict[str, Backend] = {}
    """Those that the matrix defines, whose messages are recognised in every cell."""
    selection: Selection = Selection()
    options: RunOptions = RunOptions()
    locks: dict[str, Lock] = {}
    hosts: dict[str, Host] = {}
    problems: dict[str, str] = {}
    """Why a cell could not be set up."""
    notes: dict[str, list[str]] = {}
    """What a reader of a cell's results should know."""
    left_out: dict[str, str] = {}
    """Cells that `--runnable` left out, and why."""
    merge_problems: list[str] = []
    """What was wrong with the shards that this run was merged from."""
    merge_gaps: list[str] = []
    """Shards that were missing or cut off. `resume` runs what they lack."""
    merged_from: list[str] = []
    """The ids of the shards."""
    other_cells: list[str] = []
    """Cells of the matrix that were not asked for."""
    planned: dict[str, list[str]] = {}
    """Each cell of the plan that this run is a job of, with its suites."""
    plan_pins: str = ""
    """A digest of the whole lock file that `--lock` named."""
    base: dict[str, BaseCell] = {}
    built_torch: dict[str, str] = {}
    """The version that a cell's tests found, where that is not its lock's: a source has built it."""
    remarks: list[str] = []
    """What a reader of the whole run should know."""
    provenance: Provenance = Provenance()

    def cell_as_run(self, name: str) -> Cell:
        """With what it inherited when it was set up, whatever the caller's variables are now."""
        cell, host = self.cells[name], self.hosts.get(name)
        return cell.model_copy(update={"inherited": host.inherited}) if host else cell

    def merge_faults(self, cells: Collection[str]) -> list[str]:
        """The problems and gaps that concern these cells. One of a cell starts with its name."""
        faults = []
        for fault in (*self.merge_problems, *self.merge_gaps):
            about = {cell for cell in self.cells if fault.startswith((f"{cell}:", f"{cell} "))}
            if not about or not about.isdisjoint(cells):
                faults.append(fault)
        return faults
