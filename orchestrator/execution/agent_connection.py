"""The orchestrator's connection to a supervisor."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from orchestrator.agent.protocol import Event, Order, decode, encode
from orchestrator.model.environment import AGENT, Environment
from orchestrator.model.slot import Slot
from orchestrator.system.cache import bytecode_dir


@dataclass(frozen=True)
class DeviceChecked:
    """The probe of a slot's devices has answered."""

    slot: Slot
    fault: str | None
    then: Callable[[bool], None]
    """Is told whether the devices work."""


@dataclass(frozen=True)
class JobAborted:
    """The job cannot go on."""

    why: str


JobEvent = tuple[int, Event] | DeviceChecked | JobAborted
"""A worker's event with the number of its process, or one from another thread."""


class AgentConnection:
    """Starts a job's supervisor, sends it orders, and queues its events."""

    def __init__(self, environment: Environment) -> None:
        # Isolated, so that nothing of the suite's can print into the connection.
        flags = ["-I", "-S", "-X", f"pycache_prefix={bytecode_dir()}"]
        argv = [environment.interpreter.executable, *flags, str(AGENT), "supervisor"]
        self._connection = environment.launcher.connect(argv, environment.variables)
        self._inbox: SimpleQueue[list[JobEvent]] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        for line in self._connection.lines():
            with contextlib.suppress(ValueError, TypeError):
                self._inbox.put([(process, event) for process, event in decode(line.decode())])
        self.post(JobAborted("the agent's supervisor died"))

    def post(self, event: JobEvent) -> None:
        """Lets another thread hand an event to the job's loop."""
        self._inbox.put([event])

    def receive(self, timeout: float) -> list[JobEvent]:
        try:
            return self._inbox.get(timeout=timeout)
        except Empty:
            return []

    def send(self, process: int, order: Order) -> None:
        self._connection.write(f"{encode([process, order])}\n".encode())

    def close(self) -> str:
        return self._connection.close()
