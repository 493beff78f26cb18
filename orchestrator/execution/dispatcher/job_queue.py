"""Decides when the next job is set up: early enough that no device waits, and no earlier."""

from collections import deque
from collections.abc import Sequence
from itertools import islice

from orchestrator.execution.dispatcher.events import OwedJob
from orchestrator.execution.dispatcher.orders import OpenJob
from orchestrator.execution.dispatcher.state import ActiveJob, RunState

MAX_OPEN_JOBS = 8
"""For each group. An open job has a supervisor, and may have checkouts and a container."""


class JobQueue:
    """The jobs that have not been opened, and those that have not been closed."""

    def __init__(self, plan: Sequence[OwedJob], run: RunState) -> None:
        self._plan, self._run = plan, run
        self._isolated = deque(at for at, job in enumerate(plan) if job.is_isolated)
        self._waiting: dict[str, deque[int]] = {}
        for number, job in enumerate(plan):
            if not job.is_isolated:
                self._waiting.setdefault(job.group, deque()).append(number)
        self._unclosed: set[int] = set()
        self._opening: set[int] = set()

    @property
    def is_finished(self) -> bool:
        return not (self._unclosed or self._isolated or any(self._waiting.values()))

    def cancel(self) -> None:
        self._isolated.clear()
        self._waiting.clear()

    def stop_waiting_for(self, number: int) -> None:
        if number in self._opening:
            self._opening.remove(number)
            del self._run.opening[self._plan[number].group]

    def on_closed(self, number: int) -> None:
        self.stop_waiting_for(number)
        self._unclosed.discard(number)

    def open_what_is_due(self) -> None:
        if self._isolated or any(self._plan[number].is_isolated for number in self._unclosed):
            if not self._unclosed:
                self._open(self._isolated.popleft())
            return
        for group, waiting in self._waiting.items():
            if waiting and self._needs_another(group):
                self._open(waiting.popleft())

    def _needs_another(self, group: str) -> bool:
        if group in self._run.opening or group == self._run.serial_group:
            return False
        jobs = [job for job in self._run.jobs if job.plan.group == group]
        capacity = max([1, *(job.capacity for job in jobs)])
        unclosed = sum(self._plan[number].group == group for number in self._unclosed)
        has_room = unclosed < min(capacity + 1, MAX_OPEN_JOBS)
        return has_room and sum(map(self._fresh_files, jobs)) < capacity

    def _fresh_files(self, job: ActiveJob) -> int:
        """Those that could start now. Files under a `workers` limit count as one."""
        fresh = list(islice(job.queue.fresh, job.capacity + 1))
        limited = [work for work in fresh if work.limits]
        has_room = any(self._run.has_room(job, work.limits, None) for work in limited[:1])
        return len(fresh) - len(limited) + has_room

    def _open(self, number: int) -> None:
        self._unclosed.add(number)
        self._opening.add(number)
        self._run.opening[self._plan[number].group] = self._run.now
        self._run.orders.append(OpenJob(number))
