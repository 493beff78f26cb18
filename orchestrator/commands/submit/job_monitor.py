"""Watches the Slurm jobs of a submission, and submits again those that were killed."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from orchestrator.commands.submit.slurm_jobs import NAME_START, SlurmJob, SlurmShard
from orchestrator.errors import SetupError
from orchestrator.fleet import slurm
from orchestrator.reports.progress import PERIOD_SECONDS, Display
from orchestrator.system import stop_flag
from orchestrator.system.text import counted, duration

_LOGS = "slurm"
_LONGEST_PAUSE, _SILENCE_SECONDS = 10, 900


def cancel_jobs(jobs: Sequence[SlurmJob], display: Display) -> None:
    try:
        cancelled = slurm.cancel([job.name for job in jobs])
        display.say("slurm", f"cancelled {counted(cancelled, 'job')}")
    except SetupError as error:
        display.say("slurm", f"jobs named {NAME_START}* may still be running: {error.cause}")


class JobMonitor:
    """Polls the queue until every job has ended or has been given up."""

    def __init__(self, out: Path, jobs: list[SlurmJob], restarts: int, display: Display) -> None:
        self._logs, self._jobs = (out / _LOGS).resolve(), jobs
        self._restarts, self._display = restarts, display
        self._is_first_round = True
        self._began = self._answered = self._reported = time.monotonic()

    def until_ended(self) -> None:
        while open_jobs := [job for job in self._jobs if not job.is_over]:
            if (queue := self._queue(open_jobs)) is not None:
                for job in open_jobs:
                    stop_flag.check()
                    self._advance(job, queue.get(job.name))
                self._is_first_round = False
            now = time.monotonic()
            if now - self._reported >= PERIOD_SECONDS:
                self._reported = now
                self._display.print(self._status())
            # Quick at first, and then gentle on a controller that many people share.
            pause = min(0.5 + (now - self._began) / 60, _LONGEST_PAUSE)
            while time.monotonic() - now < pause and not all(job.is_over for job in open_jobs):
                stop_flag.check()
                time.sleep(0.05)

    def _queue(self, jobs: list[SlurmJob]) -> dict[str, slurm.QueuedJob] | None:
        """None while the controller is away, which does not end its jobs."""
        try:
            queue = dict(slurm.queued([job.name for job in jobs]))
        except SetupError as error:
            is_first = not any(job.seen or job.submissions for job in self._jobs)
            if is_first or time.monotonic() - self._answered > _SILENCE_SECONDS:
                raise
            self._display.say("slurm", f"{error.cause}; retrying")
            return None
        self._answered = time.monotonic()
        return queue

    def _advance(self, job: SlurmJob, entry: slurm.QueuedJob | None) -> None:
        say, seen, job.seen = self._display.say, job.seen, entry
        if entry:
            if entry != seen and entry.state != "COMPLETING":
                say(str(job), f"job {entry.id} is {entry.state.lower()}: {entry.place}")
        elif job.has_ended():
            job.is_over = True
            say(str(job), "ended")
        elif job.is_waiting:
            # Held here, and not by `--dependency`: a killed build comes back with another id,
            # and Slurm keeps the dependents of a failed job pending for ever.
            return
        elif isinstance(job, SlurmShard) and (problem := job.build_problem()):
            job.end_without_running(problem)
            say(str(job), f"not submitted: {problem.splitlines()[0].rstrip(':')}")
        elif job.submissions > self._restarts:
            job.is_over = True
            say(str(job), f"gave up after {counted(job.submissions, 'job')}; see {self._logs}")
        else:
            self._submit(job)

    def _submit(self, job: SlurmJob) -> None:
        """A refusal at the start means wrong settings. A later one must not cost the other jobs' work."""
        is_again = bool(job.submissions)
        job.submissions += 1
        try:
            id = job.submit(self._logs)
        except SetupError as error:
            if self._is_first_round:
                raise
            self._display.say(str(job), error.cause)
        else:
            how = "did not finish; submitted again" if is_again else "submitted"
            self._display.say(str(job), f"{how} as job {id}")

    def _status(self) -> str:
        states = Counter(job.state for job in self._jobs)
        tests = sum(job.counter.count() for job in self._jobs if isinstance(job, SlurmShard))
        jobs = ", ".join(f"{count} {state}" for state, count in states.items())
        return (
            f"[{duration(time.monotonic() - self._began)}] {counted(tests, 'result')}; jobs: {jobs}"
        )
