"""`submit`: a run folder for each shard, a Slurm job that resumes it, and a merge at the end."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import InputError, SetupError
from orchestrator.fleet import slurm
from orchestrator.fleet.accounting import shard_of
from orchestrator.fleet.plan import artifact_name, check_size, system_of
from orchestrator.model.cell import Cell
from orchestrator.reports.progress import PERIOD_SECONDS, Display
from orchestrator.reports.wording import command, counted, duration
from orchestrator.runs.finding import run_folders
from orchestrator.runs.folder import RunFolder, refuse_writing_over
from orchestrator.runs.splicing import AttemptCounter, skim
from orchestrator.system import stopping, this_machine
from orchestrator.system.cache import try_lock
from orchestrator.system.files import file_name, remove
from orchestrator.workflows.baseline import keep_baseline
from orchestrator.workflows.comparing import read_side
from orchestrator.workflows.expecting import Library
from orchestrator.workflows.matrices import choose, open_matrix
from orchestrator.workflows.merging import merge_runs
from orchestrator.workflows.pinning import locks_from_file
from orchestrator.workflows.planning import lock_failure, pin_once
from orchestrator.workflows.running import Finished, RunRequest, new_record
from orchestrator.workflows.sharding import Durations

_SHARDS, _LOGS, _NAME = "shards", "slurm", "orchestrate-"
_LONGEST_PAUSE, _SILENCE_SECONDS = 10, 900


def submit_matrix(request: RunRequest, shards: int, restarts: int, display: Display) -> Finished:
    matrix = open_matrix(request.matrix)
    cells = choose(matrix, request.cells, request.suites)
    check_size(cells, shards)
    _check_cells(cells, display)
    Library(request.options.offline).check_local_files(cells)
    durations = Durations(request.durations, shards) if request.durations else None
    baseline = read_side(request.baseline) if request.baseline else None
    stem = file_name(Path(matrix.path).stem)
    out = request.out or Path("runs", f"{time.strftime('%Y%m%d-%H%M%S')}-{stem}")
    if (out / _SHARDS).exists() or (out / "run.json").exists():
        raise InputError(
            f"{out} already holds a run",
            f"Choose another --out, or go on with `{_going_on(out)}`.",
        )
    refuse_writing_over(out)  # now, and not when the jobs have ended and are merged
    slurm.check_available()
    if (lock := request.lock) is None:
        lock, offline = out / "plan.lock", request.options.offline
        if problems := pin_once(matrix, cells, lock, request.update, offline, display.say):
            raise lock_failure(problems)
    locks = locks_from_file(lock, matrix, cells, display.say)
    planned = {cell.name: list(cell.suites) for cell in cells}
    # Moved into place when whole, so that an interruption cannot leave half a plan.
    remove(draft := out / f".{_SHARDS}")
    for cell in cells:
        for number in range(1, shards + 1):
            selection = request.selection.model_copy(update={"shard": (number, shards)})
            record = new_record(
                matrix, [cell], {cell.name: locks[cell.name]}, selection, request.options
            )
            folder = RunFolder.create(
                draft / artifact_name(cell.name, number, shards),
                record.model_copy(update={"planned": planned}),
            )
            if durations:
                durations.copy_into(folder)
            if baseline:
                keep_baseline(folder, baseline)
    draft.rename(out / _SHARDS)
    return go_on(out, restarts, display)


def _going_on(out: Path) -> str:
    return command(["orchestrate", "resume" if (out / "run.json").exists() else "submit", str(out)])


def _check_cells(cells: Sequence[Cell], display: Display) -> None:
    for cell in cells:
        if (system := system_of(cell, this_machine.OS)) != this_machine.OS:
            raise InputError(
                f"{cell.name} needs {system}, and the cluster runs {this_machine.OS}",
                "Choose the other cells with --cell.",
            )
        if not slurm.asks_for_devices(cell) and cell.backend.has_devices:
            display.say(cell.name, "warning: its `slurm` settings ask for no device; add `gres`")


def go_on(out: Path, restarts: int, display: Display) -> Finished:
    """Adopts the jobs that are still queued, and submits the shards that have not ended."""
    if (out / "run.json").exists():
        raise InputError(f"{out} has been merged", f"Finish it here with `{_going_on(out)}`.")
    if not (paths := list(run_folders(out / _SHARDS))):
        raise InputError(
            f"{out} holds no submission", "Give a matrix file, or the --out of an earlier `submit`."
        )
    slurm.check_available()
    if (lock := try_lock(out / ".submitting")) is None:
        raise InputError(
            f"another `submit` is watching {out}", "Wait for it, or stop it with Ctrl-C."
        )
    jobs = [_Job(RunFolder.open(path)) for path in paths]
    try:
        with stopping.scope():
            try:
                _Watch(out, jobs, restarts, display).until_ended()
            except BaseException:
                _cancel(jobs, display)
                display.print(f"To go on: {_going_on(out)}")
                stopping.check()  # Ctrl-C also ends an sbatch, whose error would hide it
                raise
    finally:
        lock.release()
    return merge_runs(paths, out)


@dataclass
class _Job:
    folder: RunFolder
    submissions: int = 0
    seen: slurm.Queued | None = None
    is_over: bool = False

    def __post_init__(self) -> None:
        self.name = f"{_NAME}{self.folder.record.id[:12]}"
        (self.cell,) = self.folder.record.cells.values()
        self.journals = [self.folder.journal(*job) for job in self.folder.jobs()]
        self.counter = AttemptCounter(self.journals)

    def __str__(self) -> str:
        number, count = shard_of(self.folder.record)
        return f"{self.cell.name} {number}/{count}"

    def has_ended(self) -> bool:
        """A set-up that failed counts only once it has been tried by this `submit`."""
        record = RunFolder.open(self.folder.path).record
        if record.state != "finished":
            return False
        if record.problems:
            return bool(self.submissions)
        return not any(skim(journal).job.stop_reason for journal in self.journals)


def _cancel(jobs: Sequence[_Job], display: Display) -> None:
    try:
        cancelled = slurm.cancel([job.name for job in jobs])
        display.say("slurm", f"cancelled {counted(cancelled, 'job')}")
    except SetupError as error:
        display.say("slurm", f"jobs named {_NAME}* may still be running: {error.cause}")


class _Watch:
    def __init__(self, out: Path, jobs: list[_Job], restarts: int, display: Display) -> None:
        self._logs, self._jobs = (out / _LOGS).resolve(), jobs
        self._restarts, self._display = restarts, display
        self._began = self._answered = self._reported = time.monotonic()

    def until_ended(self) -> None:
        while open_jobs := [job for job in self._jobs if not job.is_over]:
            if (queue := self._queue(open_jobs)) is not None:
                for job in open_jobs:
                    stopping.check()
                    self._advance(job, queue.get(job.name))
            now = time.monotonic()
            if now - self._reported >= PERIOD_SECONDS:
                self._reported = now
                self._display.print(self._status())
            # Quick at first, and then gentle on a controller that many people share.
            pause = min(0.5 + (now - self._began) / 60, _LONGEST_PAUSE)
            while time.monotonic() - now < pause and not all(job.is_over for job in open_jobs):
                stopping.check()
                time.sleep(0.05)

    def _queue(self, jobs: list[_Job]) -> dict[str, slurm.Queued] | None:
        """None while the controller is away, which does not end its jobs."""
        try:
            queue = dict(slurm.queued([job.name for job in jobs]))
        except SetupError as error:
            is_first = not any(job.seen or job.submissions for job in self._jobs)
            if is_first or time.monotonic() - self._answered > _SILENCE_SECONDS:
                raise
            self._display.say("slurm", f"{error.cause}; asking again")
            return None
        self._answered = time.monotonic()
        return queue

    def _advance(self, job: _Job, entry: slurm.Queued | None) -> None:
        say, seen, job.seen = self._display.say, job.seen, entry
        if entry:
            if entry != seen and entry.state != "COMPLETING":
                say(str(job), f"job {entry.id} is {entry.state.lower()}: {entry.place}")
        elif job.has_ended():
            job.is_over = True
            say(str(job), "ended")
        elif job.submissions > self._restarts:
            job.is_over = True
            say(str(job), f"given up after {counted(job.submissions, 'job')}; see {self._logs}")
        else:
            self._submit(job)

    def _submit(self, job: _Job) -> None:
        """A first refusal means wrong settings. A later one must not cost the other jobs' work."""
        options, is_again = job.folder.record.options, bool(job.submissions)
        arguments = ["resume", str(job.folder.path.resolve()), *["--offline"] * options.offline]
        job.submissions += 1
        try:
            id = slurm.submit(job.name, job.cell, arguments, self._logs)
        except SetupError as error:
            if not is_again:
                raise
            self._display.say(str(job), error.cause)
        else:
            how = "it was cut off, and resumes" if is_again else "submitted"
            self._display.say(str(job), f"{how} as job {id}")

    def _status(self) -> str:
        states = Counter(
            "ended" if job.is_over else job.seen.state.lower() if job.seen else "submitted"
            for job in self._jobs
        )
        tests = sum(job.counter.count() for job in self._jobs)
        jobs = ", ".join(f"{count} {state}" for state, count in states.items())
        return (
            f"[{duration(time.monotonic() - self._began)}] {counted(tests, 'result')}; jobs: {jobs}"
        )
