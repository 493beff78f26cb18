"""The orchestrator's connection to the supervisor of one job."""

import contextlib
import threading
from collections.abc import Callable
from queue import SimpleQueue

from orchestrator.agent.protocol import (
    Ended,
    Event,
    Finished,
    Heartbeat,
    Order,
    Spawn,
    WorkerSettings,
    decode,
    encode,
)
from orchestrator.errors import OrchestratorError
from orchestrator.execution.dispatcher.events import DispatchEvent, JobAborted, WorkerEvents
from orchestrator.execution.dispatcher.worker_pool import START_SECONDS
from orchestrator.execution.runners import runner_of
from orchestrator.model.environment import AGENT, Environment
from orchestrator.model.job import Job
from orchestrator.system import stop_flag
from orchestrator.system.cache import bytecode_dir
from orchestrator.system.secrets import secrets_among

WAKE_SECONDS, GIVE_UP_SECONDS = 3, 60
_CONTINUE = "import os, signal, sys; os.kill(int(sys.argv[1]), signal.SIGCONT)"
_KILL_GRACE = 1
_SIGKILL, _SIGTERM = -9, -15


def spawn_order(job: Job, environment: Environment, fallback_messages: list[str]) -> Spawn:
    suite, within = job.suite, max(job.suite.timeout, START_SECONDS)
    settings = WorkerSettings(
        preload=suite.preload,
        restart=job.restart,
        timeout=within,
        keyword=job.selection.keyword,
        secrets=secrets_among(environment.variables.values()),
        torch_device=job.cell.backend.torch_device,
        cache_stacks=suite.cache_stacks,
        compiler_caches=str(environment.compiler_caches),
        metric_patterns={
            name: each.pattern for name, each in suite.metrics.items() if each.pattern
        },
    )
    return Spawn(
        within,
        python=environment.interpreter.executable,
        program=runner_of(suite).program,
        variables=dict(environment.variables),
        directory=suite.dir,
        fallback_messages=fallback_messages,
        settings=settings,
    )


class AgentConnection:
    """Starts a job's supervisor, sends it orders, and posts its events. No call but `close` waits."""

    def __init__(
        self, job: int, environment: Environment, post: Callable[[DispatchEvent], None]
    ) -> None:
        self._job, self._environment, self._post = job, environment, post
        # Isolated, so that nothing of the suite's can print into the connection.
        flags = ["-I", "-S", "-X", f"pycache_prefix={bytecode_dir()}"]
        self._python = [environment.interpreter.executable, *flags]
        argv = [*self._python, str(AGENT), "supervisor"]
        self._connection = environment.launcher.connect(argv, environment.variables)
        self._orders: SimpleQueue[bytes | None] = SimpleQueue()
        self._closing = threading.Event()
        self._pid: int | None = None
        self._silent_seconds = 0
        self.is_unresponsive = False

    def start(self) -> None:
        for target in (self._read, self._write, self._watch):
            threading.Thread(target=target, daemon=True).start()

    def send(self, process: int, order: Order) -> None:
        self._orders.put(f"{encode([process, order])}\n".encode())

    def close(self) -> str:
        """Ends every worker. Returns what the supervisor wrote to stderr."""
        self._orders.put(None)
        if self._silent_seconds > 1 and not self.is_unresponsive:
            self._wake()
        self._closing.set()
        return self._connection.close(is_unresponsive=self.is_unresponsive)

    def _write(self) -> None:
        while (line := self._orders.get()) is not None:
            with contextlib.suppress(ValueError):  # it has been closed
                self._connection.write(line)

    def _read(self) -> None:
        try:
            for line in self._connection.lines():
                self._silent_seconds = 0
                with contextlib.suppress(ValueError, TypeError):
                    self._pass_on(decode(line.decode()))
        finally:
            stop_flag.comes_within(0 if self._closing.is_set() else _KILL_GRACE)
            self._post(JobAborted(self._job, stop_flag.reason() or "the agent's supervisor died"))

    def _pass_on(self, events: list[tuple[int, Event]]) -> None:
        for position, (_, event) in enumerate(events):
            if isinstance(event, Heartbeat):
                self._pid = event.pid
            elif _was_killed_from_outside(event):
                # Slurm and systemd signal all of a job's processes, and the tests often before us.
                if stop_flag.comes_within(_KILL_GRACE):
                    self._post(WorkerEvents(self._job, events[:position]))
                    self._post(JobAborted(self._job, stop_flag.reason() or ""))
                    return
                if isinstance(event, Ended) and event.code in (_SIGKILL, None):
                    event.ran_out_of_memory = self._environment.launcher.ran_out_of_memory()
        self._post(WorkerEvents(self._job, events))

    def _watch(self) -> None:
        """Counts its own waits instead of reading a clock, in case this process was stopped too."""
        while not self._closing.wait(1):
            self._silent_seconds += 1
            if self._silent_seconds >= GIVE_UP_SECONDS:
                self.is_unresponsive = True
                why = f"the agent's supervisor has not answered for {GIVE_UP_SECONDS} s"
                self._post(JobAborted(self._job, why))
                return
            if self._silent_seconds % WAKE_SECONDS == 0:
                self._wake()

    def _wake(self) -> None:
        """A test may have stopped it. Through the launcher, because it may be in a container."""
        if self._pid is not None:
            argv = [*self._python, "-c", _CONTINUE, str(self._pid)]
            with contextlib.suppress(OrchestratorError, OSError):
                self._environment.launcher.run(argv, self._environment.variables, timeout=10)


def _was_killed_from_outside(event: Event) -> bool:
    if isinstance(event, Ended):
        is_ours = event.timed_out or event.was_ordered
        return not is_ours and (event.died_with_subreaper or event.code in (_SIGKILL, _SIGTERM))
    return isinstance(event, Finished) and event.exit_code in (_SIGKILL, _SIGTERM)
