"""The gtest runner: lists a program's tests, and runs batches of them in one process each."""

from __future__ import annotations

import os
import re
import subprocess
import threading
from collections import deque
from collections.abc import Iterator
from itertools import takewhile

from . import selection
from .exit_status import describe_exit
from .fork_safety import RUNS_PROGRAMS
from .gtest_output import OutputReader
from .protocol import (
    Collected,
    Find,
    Finished,
    Found,
    Load,
    LoadProblem,
    NeedsWork,
    Outcome,
    Ready,
    Run,
    Started,
)
from .worker import Worker

_FIXED_FLAGS = [
    f"--gtest_{flag}"
    for flag in ("color=no", "brief=0", "repeat=1", "shuffle=0", "fail_fast=0", "print_time=1")
]
_SUITE = re.compile(r"([^\s#]+)\.(?: +#.*)?")
_TEST = re.compile(r"  ([^\s#]+)(?: +#.*)?")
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
    """One gtest program: lists its tests, and starts it as often as a batch needs."""

    def __init__(self, worker: Worker, order: Load) -> None:
        self._worker = worker
        self._argv = [os.path.abspath(order.file), *order.args]
        self._positions: dict[str, int] = {}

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

    def run(self, order: Run) -> None:
        # gtest keeps its own order, whatever the filter's.
        queue = deque(sorted(order.tests, key=lambda name: self._positions.get(name, 0)))
        while queue:
            if together := list(takewhile(self._is_enabled, queue)):
                done = self._run_process(together, order.within)
            else:
                self._worker.channel.send(Started(queue[0]))
                self._worker.channel.send(Finished("skipped", "disabled in the program"))
                done = 1
            for _ in range(done):
                queue.popleft()

    def _is_enabled(self, name: str) -> bool:
        return "--gtest_also_run_disabled_tests" in self._argv or not _DISABLED.search(name)

    def _run_process(self, names: list[str], timeout: float) -> int:
        """Runs tests until one crashes or the program leaves one out. Returns how many ended."""
        flags = os.path.join(self._worker.scratch, f"gtest-{os.getpid()}.flags")
        with open(flags, "w", encoding="utf-8") as file:
            file.write(f"--gtest_filter={':'.join(name.replace('::', '.') for name in names)}\n")
        reader = OutputReader(self._worker, names, timeout)
        process = _Process([*self._argv, *_FIXED_FLAGS, f"--gtest_flagfile={flags}"])
        for line in process.lines():
            reader.read(line)
        return reader.end(process.code)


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
            program.run(order)
            order = worker.ask(NeedsWork())
    worker.leave()
