"""The seats that one job holds, and the probing of their devices."""

import threading
from collections.abc import Callable

from orchestrator.errors import OrchestratorError
from orchestrator.execution.link import Link
from orchestrator.model.job import Job
from orchestrator.model.ports import Progress
from orchestrator.model.seat import Seat, Seats


class Seating:
    def __init__(self, job: Job, seats: Seats, progress: Progress, link: Link) -> None:
        self._job, self._seats, self._progress, self._link = job, seats, progress, link
        self.held: set[Seat] = set()

    def take(self) -> Seat | None:
        if seat := self._seats.take():
            self.held.add(seat)
        return seat

    def give_back(self, seat: Seat) -> None:
        self._progress.doing(self._job, seat, None)
        self.held.remove(seat)
        self._seats.give_back(seat)

    def leave(self) -> None:
        self._seats.withdraw()
        for seat in list(self.held):
            self.give_back(seat)

    def check(self, seat: Seat, then: Callable[[bool], None]) -> None:
        """A probe takes seconds, so its answer comes as the event `checked`."""

        def check() -> None:
            try:
                fault = self._seats.check(seat)
            except OrchestratorError as error:
                self._link.post({"event": "lost", "why": error.cause})
            else:
                self._link.post({"event": "checked", "seat": seat, "fault": fault, "then": then})

        self._progress.doing(self._job, seat, "probing the device")
        threading.Thread(target=check, daemon=True).start()
