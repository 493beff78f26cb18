"""Builds the wheels of locked cells ahead of their runs, and hands them to those runs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.model.cell import Cell
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Say
from orchestrator.model.run import RunRecord
from orchestrator.pipeline.cell_setup import recall_logins
from orchestrator.provision.environments import holding_wheels
from orchestrator.provision.source_packages import wheel_entry
from orchestrator.provision.wheel_folder import WheelFolder
from orchestrator.provision.wheel_keys import build_identities, wheel_keys
from orchestrator.system.full_disk import naming_full_disk


@dataclass(frozen=True)
class CellBuild:
    """A locked cell that has sources to build."""

    cell: Cell
    lock: Lock
    base: Path
    keys: dict[str, str]
    """The key of each source's wheel, in the order of their builds."""

    def problem_in(self, folder: WheelFolder) -> str | None:
        records = filter(None, map(folder.record, self.keys.values()))
        return next((each.problem for each in records if each.problem), None)

    def is_whole_in(self, folder: WheelFolder) -> bool:
        return all((each := folder.record(key)) and each.wheels for key in self.keys.values())


def cell_builds(
    cells: Iterable[Cell], locks: Mapping[str, Lock], base: Path, offline: bool
) -> list[CellBuild]:
    """Without a word about `build_inputs`, which the set-up of each cell has."""
    builds = []
    for cell in (cell for cell in cells if cell.name in locks):
        lock = locks[cell.name]
        if identities := build_identities(cell, lock, base, offline, lambda _: None):
            builds.append(CellBuild(cell, lock, base, wheel_keys(cell, lock, identities)))
    return builds


def builds_of_run(run: RunRecord) -> list[CellBuild]:
    return cell_builds(run.cells.values(), run.locks, Path(run.matrix).parent, run.options.offline)


def build_jobs(builds: Iterable[CellBuild]) -> dict[str, list[CellBuild]]:
    """By a name for each job. Cells that share any wheel share their first, and so one job."""
    jobs: dict[str, list[CellBuild]] = {}
    for build in builds:
        jobs.setdefault(f"wheels-{next(iter(build.keys.values()))}", []).append(build)
    return jobs


def build_into(folder: WheelFolder, builds: Iterable[CellBuild], offline: bool, say: Say) -> bool:
    """Whether all went well. What failed is recorded, and not tried again for another cell."""
    tried: set[str] = set()
    failed: set[str] = set()
    for build in builds:
        name, keys = build.cell.name, build.keys
        if tried.issuperset(keys.values()) or not failed.isdisjoint(keys.values()):
            continue
        due = {source: key for source, key in keys.items() if key not in tried}
        try:
            recall_logins(build.cell, build.lock, offline)
            with (
                naming_full_disk(),
                holding_wheels(build.cell, build.lock, build.base, offline, partial(say, name)),
            ):
                for source, key in due.items():
                    folder.store(source, key)
                    say(name, f"the wheel of {source} is in {folder.path / key}")
        except SetupError as error:
            say(name, f"cannot be built: {error}")
            for number, (source, key) in enumerate(due.items(), 1):
                # If every wheel was built, the last could not be installed.
                if number == len(due) or not wheel_entry(key).is_ready:
                    folder.store(source, key, str(error))
                    failed.add(key)
                    break
                folder.store(source, key)
        tried.update(keys.values())
    return not failed


def take_wheels(path: Path, run: RunRecord, say: Say) -> None:
    """Puts those that fit the run's locks into the cache, where its set-up finds them."""
    folder = WheelFolder(path)
    for cell in run.cells.values():
        if cell.name not in run.locks and any(s.is_package for s in cell.spec.sources.values()):
            say(cell.name, f"warning: it has no lock, so {path} is not used. Give --lock.")
    for build in builds_of_run(run):
        for source, key in build.keys.items():
            record = folder.record(key)
            if record and record.wheels:
                folder.load(key, record)
                say(build.cell.name, f"the wheel of {source} comes from {path / key}")
            elif record:
                raise SetupError(
                    f"{build.cell.name}: `orchestrate build` failed: {record.problem}",
                    f"See {path / key}. Build again, or leave --wheels out to build here.",
                )
            else:
                say(
                    build.cell.name,
                    f"warning: {path} has no wheel of {source} for this lock and these settings,"
                    " so it is built here unless it is in the cache",
                )
