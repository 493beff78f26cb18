"""Starts, times and ends the workers of one job, and relays their events.

It talks to the orchestrator in JSON lines on its standard streams, which is all that a container
offers, and runs no test code. When its input closes, for whatever reason, it ends every worker.
"""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from queue import SimpleQueue

from .protocol import (
    Ended,
    Event,
    Fork,
    ForkTo,
    Heartbeat,
    Kill,
    Order,
    Setup,
    Spawn,
    decode,
    encode,
)
from .worker_handle import WorkerHandle

_MAIN = os.path.join(os.path.dirname(__file__), "main.py")
_TICK = 0.05
_HEARTBEAT_SECONDS = 1
_LONGEST_TICK = 0.5
_ORPHAN_SECONDS = 5
_HOST_ERRORS = (errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM, errno.ENOSPC)


class Supervisor:
    """Obeys the orchestrator's orders, and kills the workers that miss their deadlines."""

    def __init__(self) -> None:
        self._open_files = _raise_limit_of_open_files()
        self._metric_patterns: dict[str, str] | None = None
        self._scratch = tempfile.mkdtemp(prefix="orchestrate-")
        # Apart from the tests' temporary files, which a test may sweep away.
        self._pipes = os.path.join(self._scratch, "pipes")
        self._temporary = os.path.join(self._scratch, "tmp")
        os.mkdir(self._pipes)
        os.mkdir(self._temporary)
        self._workers: dict[int, WorkerHandle] = {}
        # Unbounded, so that a busy orchestrator never makes a test look slow.
        self._events: SimpleQueue[tuple[int, Event]] = SimpleQueue()

    def serve(self) -> None:
        self._events.put((0, Heartbeat(os.getpid())))
        for target in (self._relay, self._keep_time):
            threading.Thread(target=target, daemon=True).start()
        try:
            for line in sys.stdin.buffer:
                if line.endswith(b"\n"):
                    self._obey(*decode(line.decode()))
        finally:
            self._shut_down()

    def _obey(self, number: int, order: Order) -> None:
        if isinstance(order, (Spawn, Fork)):
            try:
                self._start(number, order)
            except (OSError, RuntimeError) as error:  # no descriptor, process or thread is left
                self._events.put((number, Ended("could not be started", host_fault=str(error))))
        elif target := self._workers.get(number):
            if isinstance(order, Kill):
                target.kill(is_ordered=True)
            else:
                target.send(order)

    def _start(self, number: int, order: Spawn | Fork) -> None:
        if isinstance(order, Spawn):  # all workers of a job have the same
            self._metric_patterns = order.settings.metric_patterns
        worker = WorkerHandle(
            number, self._pipes, self._events.put, order.fallback_messages, self._metric_patterns
        )
        if isinstance(order, Spawn):
            self._spawn(worker, order)
        else:
            self._fork(worker, order)
        self._workers[number] = worker

    def _spawn(self, worker: WorkerHandle, order: Spawn) -> None:
        argv = [order.python, _MAIN, order.program]
        try:
            with _running_on(order.cpus):
                worker.tree.spawn(argv, order.variables, order.directory)
        except (OSError, ValueError) as error:
            if getattr(error, "errno", None) in _HOST_ERRORS:
                raise
            worker.end(f"could not be started: {error}")
        worker.watch(order.within)
        worker.send(Setup(order.settings, worker.address, self._temporary, self._open_files))

    def _fork(self, worker: WorkerHandle, order: Fork) -> None:
        worker.parent = self._workers.get(order.parent)
        worker.watch(order.within)
        if worker.parent is None:
            worker.end("lost its parent")
        else:
            worker.parent.send(ForkTo(worker.address))

    def _keep_time(self) -> None:
        now = beat_at = time.monotonic()
        while True:
            time.sleep(_TICK)
            before, now = now, time.monotonic()
            if now - beat_at > _HEARTBEAT_SECONDS:
                beat_at = now
                self._events.put((0, Heartbeat(os.getpid())))
            for worker in list(self._workers.values()):
                if worker.ended.is_set():
                    del self._workers[worker.number]
                elif now - before > _LONGEST_TICK:
                    worker.postpone(now - before)
                elif worker.parent and worker.parent.ended.is_set() and not worker.is_adopted:
                    worker.end("lost its parent")
                else:
                    worker.check(now)

    def _relay(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                events = [self._events.get()]
                events += [self._events.get() for _ in range(self._events.qsize())]
                sys.stdout.buffer.write(encode(events).encode() + b"\n")
                sys.stdout.buffer.flush()

    def _shut_down(self) -> None:
        workers = list(self._workers.values())
        for worker in workers:
            worker.kill()
        for worker in workers:
            worker.ended.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)
        if sys.platform != "win32":
            from .subreaper import end_orphans

            # One that survives SIGKILL would be waited for without end.
            (ending := threading.Thread(target=end_orphans, daemon=True)).start()
            ending.join(_ORPHAN_SECONDS)


@contextlib.contextmanager
def _running_on(cpus: Sequence[int]) -> Iterator[None]:
    """Binds only this thread. A process that it starts is then bound before it has any memory."""
    if sys.platform != "linux" or not cpus:
        yield
        return
    allowed = os.sched_getaffinity(0)  # a container may have fewer than the orchestrator
    os.sched_setaffinity(0, allowed.intersection(cpus) or allowed)
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _raise_limit_of_open_files() -> int | None:
    """Each worker takes several descriptors here. Returns the limit as it was."""
    if sys.platform == "win32":
        return None
    import resource

    usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return usual


def main() -> None:
    if sys.platform != "win32":
        from .subreaper import adopt_orphans

        adopt_orphans()  # for the leftovers of a test that kills its subreaper
    Supervisor().serve()
    os._exit(0)
