"""Reads the output of one gtest process, and tells whose each failure is."""

from __future__ import annotations

import re
from collections import deque
from time import perf_counter

from .exit_status import describe_exit, is_crash
from .protocol import Exit, Failing, Finished, Outcome, Paused, ScopeFinished, ScopeStarted, Started
from .worker import Worker

_MARK = re.compile(rb"\[ (RUN     |      OK| FAILED | SKIPPED) \] ([^\s,]+)")
_OUTCOMES: dict[bytes, Outcome] = {
    b"      OK": "passed",
    b" FAILED ": "failed",
    b" SKIPPED": "skipped",
}
_SUITE_LINE = re.compile(rb"\[-{10}\] \d+ tests? from ([^\s,]+)( \(\d+ ms total\))?")
_GLOBAL_TEARDOWN = b"[----------] Global test environment tear-down"
_SUMMARY = re.compile(rb"\[={10}\] \d+ tests? from \d+ test \w+ ran\.")
_FAILURE = re.compile(rb"(?::\d+|unknown file): Failure\s*$|(?:\(\d+\)|unknown file): error: ")
_SANITIZER = re.compile(rb"SUMMARY: \w+Sanitizer: .*")
_SKIP = re.compile(rb": Skipped")
_LINES_OF_A_FAILURE, _MESSAGE_LENGTH = 200, 8000
_SETUP, _EXIT = "(setup)", "(exit)"


class OutputReader:
    """Sends the events of the tests that one process was started for, and of what lies between."""

    def __init__(self, worker: Worker, names: list[str], timeout: float) -> None:
        self._worker, self._timeout = worker, timeout
        self._left, self._total = deque(names), len(names)
        self._scope: str | None = None
        self._is_begun = self._is_running = self._has_failed = self._is_astray = False
        self._said: list[list[bytes]] = []
        """The lines of each failure, or of the skip, that nobody has been given yet."""
        self._failed_setups: set[str] = set()
        self._began = 0.0
        self._begin()
        self._enter(_SETUP)

    def read(self, line: bytes) -> None:
        mark = _MARK.search(line)
        is_next = bool(mark and self._left and mark[2].decode(errors="replace") == self._next)
        if not self._is_running and not self._is_astray:
            self._between_tests(line, mark, is_next)
        self._worker.channel.print(line)
        if self._is_astray:
            return
        if self._is_running and mark and is_next and mark[1] in _OUTCOMES:
            self._on_result(_OUTCOMES[mark[1]])
        elif self._scope == _EXIT and (report := _SANITIZER.search(line)):
            self._said.append([report[0]])  # its exit code is 1, like that of a failed test
        elif _FAILURE.search(line) or (self._is_running and not self._said and _SKIP.search(line)):
            self._said.append([line])
        elif self._said and not mark and len(self._said[-1]) < _LINES_OF_A_FAILURE:
            self._said[-1].append(line)
            # In case the test then hangs. Nothing marks the end of a failure, so two lines must do.
            if self._is_running and len(self._said[-1]) == 2 and _FAILURE.search(self._said[-1][0]):
                text = b"".join(self._said[-1]).decode(errors="replace")
                self._worker.channel.send(Failing(_clipped(text)))

    @property
    def _next(self) -> str:
        return self._left[0].replace("::", ".")

    def _between_tests(self, line: bytes, mark: re.Match[bytes] | None, is_next: bool) -> None:
        if mark and mark[1] == b"RUN     ":
            if self._said and not self._scope:  # as from a thread that the last test left behind
                self._enter("(teardown)")
            self._enter(None)
            self._is_running, self._is_astray = is_next, not is_next
            self._begin()
        elif (suite := _SUITE_LINE.search(line)) and not suite[2]:
            self._enter(None)
            self._begin()
            self._enter(f"{suite[1].decode(errors='replace')}::{_SETUP}")
        elif suite or _GLOBAL_TEARDOWN in line:
            self._enter("(teardown)")
        elif _SUMMARY.search(line):
            self._enter(_EXIT)

    def _on_result(self, outcome: Outcome) -> None:
        suite = self._left[0].partition("::")[0]
        result = self._take(outcome)
        if outcome == "skipped" and not self._failed_setups.isdisjoint(
            (_SETUP, f"{suite}::{_SETUP}")
        ):
            result.message = "its set-up failed"
        self._finish(result)
        if self._left and self._left[0].startswith(f"{suite}::"):
            self._begin()
        else:
            self._enter(f"{suite}::(teardown)")

    def end(self, code: int) -> int:
        """The process has ended. Returns how many tests have their result."""
        ending = Finished("crashed", f"the program {describe_exit(code)}", exit_code=code)
        is_whole = self._scope == _EXIT
        if self._is_begun and not is_whole and not self._is_astray and (code or self._is_running):
            # The test's own process has gone, in the test or while its suite was set up.
            ending.is_of_setup = bool(self._scope)
            ending.further = self._failures() if self._is_running else ()
            self._enter(None)
            self._finish(ending)
            return self._total - len(self._left)
        if code and self._scope and not is_whole and not self._is_begun:
            self._enter(None, ending)
        elif code and not (code == 1 and (self._has_failed or self._is_astray)):
            ending.outcome = "crashed" if is_crash(code) else "failed"
            if not is_whole:
                self._enter(_EXIT)
            is_told = self._is_astray or (code == 1 and self._said)
            self._enter(None, None if is_told else ending)
        self._enter(None)
        if self._is_begun:
            self._finish_unstarted()
        return self._total - len(self._left)

    def _finish_unstarted(self) -> None:
        if _SETUP not in self._failed_setups:
            self._finish(Finished("not-run", "the program listed this test, but did not run it"))
        while self._left and _SETUP in self._failed_setups:
            self._begin()
            self._finish(Finished("skipped", "its set-up failed"))

    def _enter(self, scope: str | None, ending: Finished | None = None) -> None:
        """Ends the current scope, with the failures that were printed in it."""
        channel = self._worker.channel
        if self._scope:
            failures = [*filter(None, [ending]), *self._failures()]
            if failures:
                failures[0].further, self._has_failed = failures[1:], True
                self._failed_setups.add(self._scope)
            channel.send(ScopeFinished(failures[0] if failures else None))
        self._scope = scope
        if scope:
            channel.send(ScopeStarted(scope, None if self._is_begun else self._timeout))

    def _failures(self) -> list[Finished]:
        said, self._said = self._said, []
        texts = (b"".join(lines).decode(errors="replace").strip() for lines in said)
        return [Finished("failed", text) for text in dict.fromkeys(map(_clipped, texts))]

    def _take(self, outcome: Outcome) -> Finished:
        said = self._failures()
        if outcome == "passed" or not said:
            return Finished(outcome)
        details = "\n".join(each.message for each in said[:20]) if said[1:] else ""
        return Finished(outcome, said[0].message, details, further=said[1:])

    def _begin(self) -> None:
        if self._left and not self._is_begun:
            self._worker.channel.send(Started(self._left[0]))
            self._is_begun, self._began = True, perf_counter()

    def _finish(self, result: Finished) -> None:
        self._left.popleft()
        self._is_begun = self._is_running = False
        self._has_failed |= result.outcome == "failed"
        result.duration = round(perf_counter() - self._began, 6)
        self._worker.channel.send(result)
        if result.outcome == "failed" and isinstance(self._worker.ask(Paused()), Exit):
            self._worker.leave()


def _clipped(text: str) -> str:
    return text if len(text) <= _MESSAGE_LENGTH else f"{text[:_MESSAGE_LENGTH]}..."
