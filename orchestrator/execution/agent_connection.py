"""The orchestrator's end of the line to a supervisor."""

import contextlib
import json
import threading
from queue import Empty, SimpleQueue
from typing import Any

from orchestrator.model.environment import AGENT, Environment
from orchestrator.system.cache import bytecode_dir

Message = dict[str, Any]


class AgentConnection:
    def __init__(self, environment: Environment) -> None:
        # Isolated, so that nothing of the suite's can print into the line.
        flags = ["-I", "-S", "-X", f"pycache_prefix={bytecode_dir()}"]
        argv = [environment.interpreter.executable, *flags, str(AGENT), "supervisor"]
        self._connection = environment.launcher.connect(argv, environment.variables)
        self._inbox: SimpleQueue[list[Message]] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        for line in self._connection.lines():
            with contextlib.suppress(ValueError):
                self._inbox.put(json.loads(line))
        self.post({"event": "lost"})

    def post(self, event: Message) -> None:
        """Lets another thread hand an event to the job's loop."""
        self._inbox.put([event])

    def receive(self, timeout: float) -> list[Message]:
        try:
            events = self._inbox.get(timeout=timeout)
        except Empty:
            return []
        return events

    def send(self, process: int, order: str, **fields: object) -> None:
        line = json.dumps({"process": process, "order": order, **fields})
        self._connection.write(line.encode() + b"\n")

    def close(self) -> str:
        return self._connection.close()
