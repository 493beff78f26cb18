"""Tells a test that earlier tests break from one that is flaky, and finds those tests."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from orchestrator.model.attempt import Attempt
from orchestrator.model.ids import join_id, split_id
from orchestrator.model.job import FileRecord
from orchestrator.reproduce.order_dependence import predecessors, shortest

CONFIRMATIONS = 3
"""So often it must fail with the polluters, and pass without. Under 1% of flaky tests do that."""


class OutOfTime(Exception):
    """A trial did not end."""


class Trials(Protocol):
    """Runs tests of one file in one process, in the order given."""

    def run(self, tests: Sequence[str], repeat: int) -> FileRecord:
        """It may raise `OutOfTime`."""

    def has_time_for(self, trials: int) -> bool: ...


class Finding(NamedTuple):
    """The end of the search for one test."""

    name: str
    polluters: list[str]
    """Empty if it is flaky."""
    failure: Attempt | None = None
    """Of its last try after them."""


class PolluterSearch:
    """For the tests of one file that failed there, and then passed alone."""

    def __init__(self, file: str, record: FileRecord, trials: Trials) -> None:
        self._file, self._record, self._trials = file, record, trials

    def findings(self, names: Sequence[str]) -> Iterator[Finding]:
        left = list(names)
        while left:
            name = left.pop(0)
            polluters = self._narrowed(name, predecessors(self._record, name))
            # One polluter often breaks many tests, and they can all be confirmed together.
            others = [
                each
                for each in (left if polluters else ())
                if set(polluters) <= set(predecessors(self._record, each))
            ]
            failures = self._confirmed(polluters, [name, *others]) if polluters else {}
            if name not in failures:
                yield Finding(name, [])
            yield from (Finding(each, polluters, last) for each, last in failures.items())
            left = [each for each in left if each not in failures]

    def _run(self, earlier: Sequence[str], names: Sequence[str], repeat: int) -> FileRecord:
        return self._trials.run([*earlier, *(join_id(self._file, name) for name in names)], repeat)

    def _narrowed(self, name: str, earlier: list[str]) -> list[str]:
        """As few as there is time for. None at all if it does not fail after them again."""

        def fails_after(tests: list[str]) -> bool:
            return _always_fails(self._run(tests, [name], 1), name)

        def fails_while_there_is_time(tests: list[str]) -> bool:
            # A "no" keeps the tests in doubt, so what is left still makes it fail.
            return self._trials.has_time_for(2 * CONFIRMATIONS + 1) and fails_after(tests)

        attempts = self._record.attempts
        suspects = [each for each in earlier if attempts[split_id(each)[1]][0].left_state]
        for tests in dict.fromkeys(map(tuple, filter(None, (suspects, earlier)))):
            if fails_after(list(tests)):
                return shortest(tests, fails_while_there_is_time)
        return []

    def _confirmed(self, polluters: list[str], names: list[str]) -> dict[str, Attempt]:
        after = self._run(polluters, names, CONFIRMATIONS)
        if not (names := [name for name in names if _always_fails(after, name)]):
            return {}
        alone = self._run([], names, CONFIRMATIONS)
        return {
            name: after.attempts[name][-1]
            for name in names
            if (attempts := alone.attempts.get(name))
            and all(each.outcome in ("passed", "xfailed") for each in attempts)
        }


def _always_fails(trial: FileRecord, name: str) -> bool:
    """In any way: a message that shows polluted state can differ from one process to the next."""
    attempts = trial.attempts.get(name, ())
    return bool(attempts) and all(each.has_failed for each in attempts)
