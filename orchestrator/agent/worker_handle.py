"""One worker as the supervisor sees it: its events, its output and its deadline."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
import time
from queue import SimpleQueue
from typing import Callable

from . import frames
from .exit_status import describe_exit
from .output import Output
from .protocol import (
    BATCH_LIFE_SECONDS,
    Adopted,
    Collected,
    Ended,
    Event,
    Exited,
    Failing,
    Finished,
    Order,
    Question,
    Refused,
    ScopeFinished,
    ScopeStarted,
    Stalled,
    Started,
    TimedOrder,
    encode,
    stack_dump_slack,
)

if sys.platform == "win32":
    from .process_tree_windows import ProcessTree
else:
    from .process_tree_posix import ProcessTree

_STACK_GRACE = 0.3
# A process that is stuck in a driver cannot be killed, and must not hold up the run.
_KILL_GRACE = 10.0
# Quick tests cost one wake-up for many. A worker that often waits for orders is not kept waiting.
_NAP_FOR_EACH_TEST, _LONGEST_NAP, _SMALL_READ = 0.0005, 0.01, 16_384
# With a margin, because the worker's clock for its batch starts a little after ours.
_STALL_SECONDS = 2 * BATCH_LIFE_SECONDS
_ORPHAN_CHECK_SECONDS = 0.5
_QUIET_OUTCOMES = ("passed", "skipped")


class WorkerHandle:
    """Writes one worker's orders, and reads its events and its output."""

    def __init__(
        self,
        number: int,
        scratch: str,
        emit: Callable[[tuple[int, Event]], None],
        fallback_messages: list[str],
        metric_patterns: dict[str, str] | None,
    ) -> None:
        self.number, self._metric_patterns = number, metric_patterns
        self._patterns = [re.compile(pattern.encode()) for pattern in fallback_messages]
        self.parent: WorkerHandle | None = None
        self.tree = ProcessTree(os.path.join(scratch, f"worker-{number}"))
        self.address = self.tree.address(os.urandom(8).hex())
        self.ended = threading.Event()
        self.is_adopted = False
        self._emit = emit
        self._lock = threading.RLock()
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        self._output = Output(self._patterns, metric_patterns)
        self._failures: dict[str, None] = {}
        self._within = 0.0
        self._deadline: float | None = None
        self._left_of_test: float | None = None
        self._stalls_at: float | None = None
        self._in_test = self._timed_out = self._was_ordered = False
        self._killed_at: float | None = None
        self._streak = 0
        self._orphan_check_at = 0.0

    def watch(self, within: float) -> None:
        self._within, self._deadline = within, time.monotonic() + within
        for target in (self._read, self._write):
            threading.Thread(target=target, daemon=True).start()

    def send(self, order: Order) -> None:
        with self._lock:
            if isinstance(order, TimedOrder) and not self._timed_out:
                self._within = order.within  # a test that is under way keeps its own time
                left = self._within if self._left_of_test is None else self._left_of_test
                self._deadline = time.monotonic() + left
                self._stalls_at = time.monotonic() + _STALL_SECONDS if self._in_test else None
        self._orders.put(order)

    def kill(self, is_ordered: bool = False) -> None:
        with self._lock:
            if self._killed_at is None and not self.ended.is_set():
                self._killed_at, self._was_ordered = time.monotonic(), is_ordered
                self.tree.kill()

    def postpone(self, seconds: float) -> None:
        """The supervisor did not run for so long, so the worker's events may not have been read."""
        with self._lock:
            self._deadline = self._deadline and self._deadline + seconds
            self._stalls_at = self._stalls_at and self._stalls_at + seconds
            self._killed_at = self._killed_at and self._killed_at + seconds

    def check(self, now: float) -> None:
        with self._lock:
            if now > self._orphan_check_at and self.is_adopted and not self.ended.is_set():
                self._orphan_check_at = now + _ORPHAN_CHECK_SECONDS
                if self.tree.is_orphaned():
                    self.tree.inject(b"".join(frames.encode(self.address.token, Exited(None))))
            if self._killed_at is not None:
                if now > self._killed_at + _KILL_GRACE:
                    self.end("could not be killed", has_survived=True)
            elif self._deadline is not None and now > self._deadline:
                self._timed_out = True
                self.tree.wake()
                if now > self._deadline + _STACK_GRACE:
                    self.kill()
            elif self._stalls_at is not None and now > self._stalls_at and not self.ended.is_set():
                self._stalls_at = None
                self._emit((self.number, Stalled()))

    def end(
        self,
        how: str,
        code: int | None = None,
        died_with_subreaper: bool = False,
        has_survived: bool = False,
    ) -> None:
        with self._lock:
            if self.ended.is_set():
                return
            if code and self._deadline is not None and not self._was_ordered:
                # Printing the stacks of running threads can crash the process.
                left = self._deadline - time.monotonic()
                self._timed_out |= left < stack_dump_slack(self._within)
            ended = Ended(
                how,
                code,
                timed_out=self._timed_out,
                died_with_subreaper=died_with_subreaper,
                was_ordered=self._was_ordered,
                has_survived=has_survived,
                at=round(time.time(), 3),
                failures=list(self._failures),
                output=self._output.text(),
                fallback_ops=list(self._output.fallback_ops),
            )
            self._emit((self.number, ended))
            self.ended.set()
            self._orders.put(None)
            self.tree.close()

    def _write(self) -> None:
        with contextlib.suppress(OSError), open(self.tree.orders, "wb") as pipe:
            while (order := self._orders.get()) is not None:
                pipe.write(encode(order).encode() + b"\n")
                pipe.flush()

    def _read(self) -> None:
        splitter = frames.Splitter(self.address.token)
        while chunk := os.read(self.tree.events, 1 << 18):
            with self._lock:
                for part in splitter.feed(chunk):
                    if isinstance(part, bytes):
                        self._output.add(part)
                    elif not self.ended.is_set():
                        self._handle(part)
            if self._deadline is not None and len(chunk) < _SMALL_READ:
                time.sleep(min(self._streak * _NAP_FOR_EACH_TEST, _LONGEST_NAP))
        os.close(self.tree.events)
        code = self.tree.exit_code()
        self.end(describe_exit(code), code, died_with_subreaper=code is None)

    def _handle(self, event: Event) -> None:
        now = time.monotonic()
        if isinstance(event, Adopted):
            self.is_adopted = True
            self.tree.adopted_by(event.subreaper)
            if self._killed_at is not None:
                self.tree.kill()
            return
        if isinstance(event, Exited):
            code = self.tree.exit_code() if event.code is None else event.code
            self.end(describe_exit(code), code, died_with_subreaper=code is None)
            return
        if isinstance(event, Failing) and not self._timed_out:
            self._failures[event.message] = None
            return
        if self._timed_out:
            self.kill()  # it was woken to print its stack, and nothing that it does now counts
            return
        if isinstance(event, Started):
            event.at = round(time.time(), 3)
            self._output, self._in_test, self._failures = (
                Output(self._patterns, self._metric_patterns),
                True,
                {},
            )
            self._stalls_at = now + _STALL_SECONDS
        elif isinstance(event, Finished):
            self._in_test, self._streak, self._stalls_at = False, self._streak + 1, None
            self._add_output(event)
        elif isinstance(event, ScopeStarted) and event.test_so_far:
            self._add_output(event.test_so_far)
        elif isinstance(event, ScopeStarted) and not self._in_test:
            self._output = Output(self._patterns, self._metric_patterns)
        elif isinstance(event, ScopeFinished) and event.failure:
            event.failure.output = self._output.text()
        elif isinstance(event, (Collected, Refused)):
            event.output = self._output.text()
        if isinstance(event, Question):
            # Waiting for an order is not the test's time.
            is_timed = self._in_test and self._deadline is not None
            self._left_of_test = (self._deadline or now) - now if is_timed else None
            self._deadline, self._streak, self._stalls_at = None, 0, None
        elif isinstance(event, ScopeStarted):
            self._deadline = now + event.within if event.within else self._deadline
        elif not (isinstance(event, ScopeFinished) and self._in_test):
            self._deadline = now + self._within
        self._emit((self.number, event))

    def _add_output(self, result: Finished) -> None:
        if self._output.fallback_ops:
            result.fallback_ops = list(self._output.fallback_ops)
        if self._output.numbers:
            result.metrics = {**(result.metrics or {}), **self._output.numbers.found()}
        # A command can exit with 0, and report failures.
        if result.outcome not in _QUIET_OUTCOMES or result.reports is not None:
            result.output = self._output.text()
