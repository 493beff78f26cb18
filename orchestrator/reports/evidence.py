"""Which failures keep their message, stack and output, when there are too many to keep all."""

from collections import Counter
from collections.abc import Sequence
from sys import intern
from typing import cast

from orchestrator.model.attempt import FailureKind, Outcome, Result
from orchestrator.system.text import one_line

MAX_RESULTS = 5_000
MAX_CHARACTERS = 30_000_000
URGENCY = {"new": 0, "flaky": 1, "known": 2, "fixed": 3}
"""Wherever the page lacks room, a verdict gets only the room that the earlier ones leave."""


def _size(result: Result) -> int:
    return sum(len(each.message) + len(each.details) + len(each.output) for each in result.attempts)


def _strip(result: Result, shared: dict[Sequence[FailureKind], Sequence[FailureKind]]) -> None:
    """What is left is mostly the same in thousands of results, so they share one copy."""
    result.signature = intern(result.signature or "")
    result.kinds = shared.setdefault(result.kinds, result.kinds)
    result.attempts = tuple(result.attempts)
    result.mismatch = result.passing_tolerance = None
    for attempt in (*result.attempts, *filter(None, [result.unexcused])):
        attempt.further = ()
        attempt.file, attempt.message = intern(attempt.file), intern(one_line(attempt.message))
        attempt.outcome = cast(Outcome, intern(attempt.outcome))
        attempt.details = attempt.output = ""


class Evidence:
    """New failures come first. Groups take turns, so a flood cannot push out a rare failure."""

    def __init__(self) -> None:
        self._ranked: list[tuple[tuple[int, int, int], Result]] = []

    @property
    def kept(self) -> list[Result]:
        """The most telling first."""
        return [result for _, result in self._ranked]

    def add(self, results: Sequence[Result]) -> None:
        """Takes one job's results. Those that are not kept lose their texts, to free the memory."""
        failures = [result for result in results if result.cause]
        sizes = Counter((each.verdict, each.cause, each.signature) for each in failures)
        turns = dict.fromkeys(sizes, 0)
        for result in failures:
            group = result.verdict, result.cause, result.signature
            turns[group] += 1
            self._ranked.append(((URGENCY[result.verdict], turns[group], -sizes[group]), result))
        self._ranked.sort(key=lambda entry: entry[0])
        count, room = 0, MAX_CHARACTERS
        while count < min(len(self._ranked), MAX_RESULTS) and room > 0:
            result = self._ranked[count][1]
            for attempt in result.attempts:  # from now on in memory, even if the journal goes
                attempt.output = attempt.output
            room -= _size(result)
            count += 1
        shared: dict[Sequence[FailureKind], Sequence[FailureKind]] = {}
        for _, result in self._ranked[count:]:
            _strip(result, shared)
        del self._ranked[count:]
