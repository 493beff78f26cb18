"""The slots that one job holds, and the probes of their devices."""

import threading
from collections.abc import Callable

from orchestrator.errors import OrchestratorError
from orchestrator.execution.agent_connection import AgentConnection, DeviceChecked, JobAborted
from orchestrator.model.job import Job
from orchestrator.model.ports import Progress
from orchestrator.model.slot import Slot, Slots


class HeldSlots:
    """Takes slots for one job, and gives them all back when it ends."""

    def __init__(self, job: Job, slots: Slots, progress: Progress, agent: AgentConnection) -> None:
        self._job, self._slots, self._progress, self._agent = job, slots, progress, agent
        self.held: set[Slot] = set()

    def take(self) -> Slot | None:
        if slot := self._slots.take():
            self.held.add(slot)
        return slot

    def give_back(self, slot: Slot) -> None:
        self._progress.doing(self._job, slot, None)
        self.held.remove(slot)
        self._slots.give_back(slot)

    def leave(self) -> None:
        self._slots.withdraw()
        for slot in list(self.held):
            self.give_back(slot)

    def check(self, slot: Slot, then: Callable[[bool], None]) -> None:
        """A probe takes seconds, so its answer comes as the event `DeviceChecked`."""

        def check() -> None:
            try:
                fault = self._slots.check(slot)
            except OrchestratorError as error:
                self._agent.post(JobAborted(error.cause))
            else:
                self._agent.post(DeviceChecked(slot, fault, then))

        self._progress.doing(self._job, slot, "probing the device")
        threading.Thread(target=check, daemon=True).start()
