"""The gtest runner: lists a program's tests, and runs batches of them in one process each."""

from __future__ import annotations

import os
import re
import subprocess
import threading
from collections import deque
from collections.abc import Iterator
from itertools import takewhile
from time import perf_counter

from . import selection
from .exit_status import describe_exit
from .fork_safety import RUNS_PROGRAMS
from .protocol import (
    Collected,
    Exit,
    Find,
    Finished,
    Found,
    Load,
    LoadProblem,
    NeedsWork,
    Outcome,
    Paused,
    Ready,
    Run,
    Started,
)
from .worker import Worker

_MARK = re.compile(rb"\[ (RUN     |      OK| FAILED | SKIPPED) \] ([^\s,]+)")
_OUTCOMES: dict[bytes, Outcome] = {
    b"      OK": "passed",
    b" FAILED ": "failed",
    b" SKIPPED": "skipped",
}
_SUITE = re.compile(r"([^\s#]+)\.(?: +#.*)?")
_TEST = re.compile(r"  ([^\s#]+)(?: +#.*)?")
_FAILURE = re.compile(r"^.*(: Failure|: error: |: Skipped).*$", re.MULTILINE)
_DISABLED = re.compile(r"(^|::|/)DISABLED_")
_NOT_A_PROGRAM = (".so", ".dll", ".dylib", ".py", ".sh", ".bat")


def parse_listing(text: str) -> list[str]:
    """`Suite::Name` for each test. A banner may come first, and comments may follow a name."""
    names, suite = [], None
    for line in text.splitlines():
        if match := _SUITE.fullmatch(line):
            suite = match[1]
        elif suite and (match := _TEST.fullmatch(line)):
            names.append(f"{suite}::{match[1]}")
    return names


def _suite(test: bytes) -> bytes:
    return test.partition(b".")[0]


def _programs(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    inside = sorted(os.path.join(path, name) for name in os.listdir(path))
    return [selection.relative(file, ".") for file in inside if _is_gtest(file)]


def _is_gtest(file: str) -> bool:
    """A folder holds other programs too, and those must not be started."""
    if not os.path.isfile(file) or not os.access(file, os.X_OK) or file.endswith(_NOT_A_PROGRAM):
        return False
    with open(file, "rb") as program:
        content = program.read()
    return b"InitGoogleTest" in content or b"list_tests" in content or b"gtest_main" in content


class _Process:
    """A program whose output ends when it does, even if a child of it still holds the pipe."""

    def __init__(self, argv: list[str]) -> None:
        self._reading, self._writing = os.pipe()
        self._process = subprocess.Popen(argv, stdout=self._writing, stderr=self._writing)
        self._end = os.urandom(8).hex().encode() + b"\n"
        self.code = 0
        threading.Thread(target=self._wait, daemon=True).start()

    def _wait(self) -> None:
        self.code = self._process.wait()
        os.write(self._writing, b"\n" + self._end)
        os.close(self._writing)

    def lines(self) -> Iterator[bytes]:
        with open(self._reading, "rb") as pipe:
            yield from iter(lambda: pipe.readline(65536), self._end)


class Program:
    """One gtest program: lists its tests, runs them, and reads their outcomes from its output."""

    def __init__(self, worker: Worker, order: Load) -> None:
        self._worker = worker
        self._argv = [os.path.abspath(order.file), *order.args]
        self._positions: dict[str, int] = {}
        self._queue: deque[str] = deque()
        self._boundaries: set[str] = set()
        self._began = 0.0
        self._said: deque[bytes] = deque(maxlen=200)

    def collect(self) -> Collected:
        try:
            listing = subprocess.run([*self._argv, "--gtest_list_tests"], stdout=subprocess.PIPE)
        except OSError as error:
            return Collected([], problem=LoadProblem("failed", str(error)))
        if listing.returncode:
            self._worker.channel.print(listing.stdout)
            message = f"listing its tests, the program {describe_exit(listing.returncode)}"
            outcome: Outcome = "crashed" if listing.returncode < 0 else "failed"
            return Collected([], problem=LoadProblem(outcome, message))
        names = parse_listing(listing.stdout.decode(errors="replace"))
        self._positions = {name: position for position, name in enumerate(names)}
        return Collected(names)

    def run(self, names: list[str]) -> None:
        # gtest keeps its own order, whatever the filter's.
        self._queue = deque(sorted(names, key=lambda name: self._positions.get(name, 0)))
        while self._queue:
            self._begin()
            if not self._is_enabled(self._queue[0]):
                self._finish("skipped", "disabled in the program")
            else:
                self._run_process()

    def _is_enabled(self, name: str) -> bool:
        return "--gtest_also_run_disabled_tests" in self._argv or not _DISABLED.search(name)

    def _run_process(self) -> None:
        """Runs tests from the front of the queue, until one crashes or the program skips one."""
        flags = os.path.join(self._worker.scratch, f"gtest-{os.getpid()}.flags")
        first, *rest = takewhile(self._is_enabled, self._queue)
        together = [first, *takewhile(lambda name: name not in self._boundaries, rest)]
        wanted = [name.replace("::", ".") for name in together]
        with open(flags, "w", encoding="utf-8") as file:
            file.write(f"--gtest_filter={':'.join(wanted)}\n")
        fixed = ["--gtest_color=no", "--gtest_brief=0", "--gtest_repeat=1", "--gtest_shuffle=0"]
        process = _Process([*self._argv, *fixed, f"--gtest_flagfile={flags}"])
        left = deque(name.encode() for name in wanted)
        outcome: Outcome | None = None
        started = any_failed = False
        for line in process.lines():
            mark = _MARK.search(line)
            if mark and mark[1] == b"RUN     " and outcome and len(left) > 1 and mark[2] == left[1]:
                # Only now is it certain that the last test's suite was torn down.
                self._finish(outcome)
                left.popleft()
                self._begin()
                outcome = None
            self._worker.channel.print(line)
            if mark and mark[2] == left[0]:
                started = True
                outcome = _OUTCOMES.get(mark[1])
                any_failed = any_failed or outcome == "failed"
            elif not outcome and not mark:
                self._said.append(line)
        is_between_suites = len(left) > 1 and _suite(left[0]) != _suite(left[1])
        if process.code and is_between_suites and outcome in ("passed", "skipped"):
            # One suite's end or the next one's start failed. A process for each tells which.
            self._boundaries.add(self._queue[1])
            return
        self._conclude(process.code, started, outcome, is_explained=any_failed or len(left) > 1)

    def _conclude(
        self, code: int, started: bool, outcome: Outcome | None, is_explained: bool
    ) -> None:
        ending = f"the program {describe_exit(code)}"
        if not started and code == 0:
            self._finish("not-run", "the program listed this test, but did not run it")
        elif outcome is None:
            self._finish("crashed", ending, code)
        elif code and outcome != "failed" and not (is_explained and code == 1):
            message = f"after this test, {ending}"
            if code == 1:
                self._finish("failed", message)
            else:
                self._finish("crashed", message, code)
        else:
            self._finish(outcome)

    def _begin(self) -> None:
        self._worker.channel.send(Started(self._queue[0]))
        self._began = perf_counter()
        self._said.clear()

    def _finish(self, outcome: Outcome, message: str = "", exit_code: int | None = None) -> None:
        self._queue.popleft()
        if not message and outcome != "passed":
            said = b"".join(self._said).decode(errors="replace")
            first = _FAILURE.search(said)
            message = said[first.start() if first else 0 :].strip()[:8000]
        duration = round(perf_counter() - self._began, 6)
        self._worker.channel.send(
            Finished(outcome, message, duration=duration, exit_code=exit_code)
        )
        if outcome == "failed" and isinstance(self._worker.ask(Paused()), Exit):
            self._worker.leave()


def main() -> None:
    worker = Worker()
    order = worker.ask(Ready(RUNS_PROGRAMS))
    if isinstance(order, Find):
        entries = {}
        for entry in order.entries or ["."]:
            paths = selection.expand(entry) or selection.expand(f"{entry}.exe")
            if paths != [entry] and "*" in entry:
                paths = [path for path in paths if os.path.isdir(path) or _is_gtest(path)]
            entries[entry] = selection.sizes([file for path in paths for file in _programs(path)])
        worker.ask(Found(entries, {}))
    elif isinstance(order, Load):
        program = Program(worker, order)
        collected = program.collect()
        collected.fork_obstacle = RUNS_PROGRAMS
        order = worker.ask(collected)
        while isinstance(order, Run):
            program.run(order.tests)
            order = worker.ask(NeedsWork())
    worker.leave()
