"""The Slurm jobs of a submission: one for each shard, and those that build their wheels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from orchestrator.fleet import slurm
from orchestrator.fleet.shard_merge import shard_of
from orchestrator.pipeline.builds import CellBuild, build_jobs, builds_of_run
from orchestrator.pipeline.runs import recall_credentials
from orchestrator.provision.wheel_folder import WheelFolder
from orchestrator.runs.attempt_counter import AttemptCounter
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal_merge import read_outline

NAME_START = "orchestrate-"


class SlurmJob(ABC):
    """Its name follows from a shard's run folder, so that a later `submit` finds it in the queue."""

    def __init__(self, folder: RunFolder, suffix: str = "") -> None:
        self.folder, self.name = folder, f"{NAME_START}{folder.record.id[:12]}{suffix}"
        self._flags = ["--offline"] * folder.record.options.offline
        self.submissions, self.is_over = 0, False
        self.seen: slurm.QueuedJob | None = None

    @property
    def is_waiting(self) -> bool:
        """For another job."""
        return False

    @property
    def state(self) -> str:
        if self.is_over:
            return "ended"
        if self.seen:
            return self.seen.state.lower()
        return "waiting for a build" if self.is_waiting else "submitted"

    @abstractmethod
    def has_ended(self) -> bool:
        """A failure counts only once this `submit` has tried the job."""

    @abstractmethod
    def submit(self, logs: Path) -> str:
        """Returns the job's id."""


class SlurmBuild(SlurmJob):
    """Builds the wheels that some cells share. `folder` is a shard of the first of them."""

    def __init__(self, folder: RunFolder, builds: Sequence[CellBuild], wheels: Path) -> None:
        super().__init__(folder, "-build")
        self._builds, self.wheels = builds, WheelFolder(wheels.resolve())
        self.cells = {each.cell.name: each for each in builds if not each.is_base}

    def __str__(self) -> str:
        return f"{next(iter(self.cells))} build"

    def has_ended(self) -> bool:
        return all(
            each.is_whole_in(self.wheels) or (self.submissions and each.problem_in(self.wheels))
            for each in self._builds
        )

    def submit(self, logs: Path) -> str:
        cells = [each.cell for each in self.cells.values()]
        arguments = ["build", str(self.folder.path.parent.resolve()), f"--out={self.wheels.path}"]
        arguments += [*(f"--cell={cell.name}" for cell in cells), *self._flags]
        chooser = next((cell for cell in cells if cell.spec.build_slurm), cells[0])
        return slurm.submit(self.name, chooser, arguments, logs, is_build=True)


class SlurmShard(SlurmJob):
    """Resumes one shard's run folder."""

    def __init__(self, folder: RunFolder, builds: Sequence[SlurmBuild]) -> None:
        super().__init__(folder)
        (self._cell,) = folder.record.cells.values()
        self._build = next((each for each in builds if self._cell.name in each.cells), None)
        self._journals = [folder.journal(*job) for job in folder.jobs()]
        self.counter = AttemptCounter(self._journals)

    def __str__(self) -> str:
        number, count = shard_of(self.folder.record)
        return f"{self._cell.name} {number}/{count}"

    @property
    def is_waiting(self) -> bool:
        return bool(self._build and not self._build.is_over)

    def has_ended(self) -> bool:
        record = RunFolder.open(self.folder.path).record
        if record.state != "finished":
            return False
        if record.problems:
            return bool(self.submissions)
        return not any(read_outline(journal).stop_reason for journal in self._journals)

    def submit(self, logs: Path) -> str:
        arguments = ["resume", str(self.folder.path.resolve()), *self._flags]
        arguments += [f"--wheels={self._build.wheels.path}"] if self._build else []
        return slurm.submit(self.name, self._cell, arguments, logs)

    def build_problem(self) -> str | None:
        """Why the build job, which is over, has not left the cell's wheels."""
        if not self._build:
            return None
        build, wheels = self._build.cells[self._cell.name], self._build.wheels
        if build.is_whole_in(wheels):
            return None
        if problem := build.problem_in(wheels):
            return f"its build job failed: {problem}\nThe full log is under {wheels.path}."
        return "its build job did not finish, and no restarts are left"

    def end_without_running(self, problem: str) -> None:
        """As a cell that cannot be set up, which the merged run then reports."""
        with (folder := RunFolder.open(self.folder.path)).writing():
            folder.set_for_cell(self._cell.name, problems=problem)
            folder.update(state="finished")
        self.is_over = True


def jobs_of(shards: Sequence[RunFolder], wheels: Path) -> list[SlurmJob]:
    """Builds come first, so that their shards follow them in the same round."""
    holders = {name: shard for shard in shards for name in shard.record.cells}
    recall_credentials(shards[0].record)
    due = [build for shard in holders.values() for build in builds_of_run(shard.record)]
    builds = [
        SlurmBuild(holders[each[0].cell.name], each, wheels / name)
        for name, each in build_jobs(due).items()
    ]
    return [*builds, *(SlurmShard(shard, builds) for shard in shards)]
