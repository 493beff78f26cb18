"""Builds the wheels of locked cells ahead of their runs, and hands them to those runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from orchestrator.errors import Interrupted, SetupError
from orchestrator.model.cell import Cell
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Notify, Say
from orchestrator.model.run import RunRecord
from orchestrator.pipeline.cell_setup import recall_logins
from orchestrator.pipeline.pinned_cells import PinnedCells
from orchestrator.provision.environments import holding_wheels
from orchestrator.provision.source_packages import wheel_entry
from orchestrator.provision.wheel_folder import WheelFolder
from orchestrator.provision.wheel_keys import build_identities, wheel_keys
from orchestrator.system import stop_flag
from orchestrator.system.full_disk import naming_full_disk
from orchestrator.system.secrets import redact


@dataclass(frozen=True)
class CellBuild:
    """A locked cell that has sources to build."""

    cell: Cell
    lock: Lock
    matrix_folder: Path
    keys: dict[str, str]
    """The key of each source's wheel, in the order of their builds."""
    is_base: bool
    """It is the side that `--compare-base` compares with."""

    def __str__(self) -> str:
        return f"the base of {self.cell.name}" if self.is_base else self.cell.name

    def problem_in(self, folder: WheelFolder) -> str | None:
        records = filter(None, map(folder.record, self.keys.values()))
        return next((each.problem for each in records if each.problem), None)

    def is_whole_in(self, folder: WheelFolder) -> bool:
        return all((each := folder.record(key)) and each.wheels for key in self.keys.values())


def cell_builds(pinned: PinnedCells, folder: Path, offline: bool) -> list[CellBuild]:
    """Bases come last. Without a word about `build_inputs`, which the set-up of each cell has."""
    locks = pinned.locks
    sides = [(cell, locks[cell.name], False) for cell in pinned.cells if cell.name in locks]
    sides += [(base.cell, base.lock, True) for base in pinned.base.values()]
    return [
        CellBuild(cell, lock, folder, wheel_keys(cell, lock, identities), is_base)
        for cell, lock, is_base in sides
        if (identities := build_identities(cell, lock, folder, offline, lambda _: None))
    ]


def builds_of_run(run: RunRecord) -> list[CellBuild]:
    pinned = PinnedCells(list(run.cells.values()), run.locks, run.base)
    return cell_builds(pinned, Path(run.matrix).parent, run.options.offline)


def build_jobs(builds: Iterable[CellBuild]) -> dict[str, list[CellBuild]]:
    """By a name for each job. Cells that share any wheel share their first, and so one job.

    A base is built in the job of its cell, where it finds the compiler's cache warm.
    """
    jobs: dict[str, list[CellBuild]] = {}
    job_of: dict[str, str] = {}
    for build in builds:
        name = job_of.setdefault(build.cell.name, f"wheels-{next(iter(build.keys.values()))}")
        jobs.setdefault(name, []).append(build)
    return jobs


def build_into(
    folder: WheelFolder, builds: Iterable[CellBuild], offline: bool, say: Say
) -> dict[str, str]:
    """Returns why a build failed. That is recorded, and not tried again for another cell."""
    tried: set[str] = set()
    failed: set[str] = set()
    problems = {}
    for build in builds:
        keys, tell = build.keys, partial(say, str(build))
        if tried.issuperset(keys.values()) or not failed.isdisjoint(keys.values()):
            continue
        due = {source: key for source, key in keys.items() if key not in tried}
        try:
            recall_logins(build.cell, build.lock, offline)
            with (
                naming_full_disk(),
                holding_wheels(build.cell, build.lock, build.matrix_folder, offline, tell),
            ):
                for source, key in due.items():
                    folder.store(source, key)
                    tell(f"the wheel of {source} is in {folder.path / key}")
        except SetupError as error:
            # Slurm may signal the compiler before us, and a build that was killed has not failed.
            if stop_flag.comes_within(1):
                raise Interrupted from None
            tell(f"cannot be built: {error}")
            problems[str(build)] = redact(error.cause)
            failed.add(_store_until_failure(folder, due, error))
        tried.update(keys.values())
    return problems


def _store_until_failure(folder: WheelFolder, due: dict[str, str], error: SetupError) -> str:
    """Returns the key that failed. If every wheel was built, the last could not be installed."""
    for number, (source, key) in enumerate(due.items(), 1):
        if number == len(due) or not wheel_entry(key).is_ready:
            break
        folder.store(source, key)
    folder.store(source, key, error.cause)
    return key


def take_wheels(path: Path, run: RunRecord, say: Say) -> None:
    """Puts those that fit the run's locks into the cache, where its set-up finds them."""
    folder, seen = WheelFolder(path), set()
    for cell in run.cells.values():
        if cell.name not in run.locks and cell.spec.builds_sources:
            say(
                cell.name,
                f"warning: this cell has no lock, so the wheels in {path} are not used. Give --lock.",
            )
    for build in builds_of_run(run):
        for source, key in build.keys.items():
            if key not in seen:
                seen.add(key)
                _take_wheel(folder, build, source, partial(say, str(build)))


def _take_wheel(folder: WheelFolder, build: CellBuild, source: str, say: Notify) -> None:
    record = folder.record(key := build.keys[source])
    if record and record.wheels:
        folder.load(key, record)
        say(f"the wheel of {source} comes from {folder.path / key}")
    elif not record:
        say(
            f"warning: {folder.path} has no wheel of {source} for this lock and these settings,"
            " so the wheel is built here unless it is in the cache"
        )
    elif build.is_base:  # a change that repairs the build must still be tested
        say(f"warning: `orchestrate build` failed for {source}, so the build is tried again here")
    else:
        raise SetupError(
            f"{build}: `orchestrate build` failed: {record.problem}",
            f"See {folder.path / key}. Build again, or leave --wheels out to build here.",
        )
