"""Which failures keep their message, stack and output, when there are too many to keep all."""

import heapq
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from sys import intern
from typing import cast

from orchestrator.model.attempt import Outcome, Result
from orchestrator.system.text import one_line

MAX_RESULTS = 5_000
MAX_CHARACTERS = 30_000_000
URGENCY = {"new": 0, "flaky": 1, "known": 2, "fixed": 3}
"""Wherever the page lacks room, a verdict gets only the room that the earlier ones leave."""


def _size(result: Result) -> int:
    return sum(len(each.message) + len(each.details) + len(each.output) for each in result.attempts)


def _strip(result: Result, processes: dict[int, int], durations: dict[float, float]) -> None:
    """What is left is mostly the same in thousands of results, so they share one copy."""
    result.signature = intern(result.signature or "")
    result.attempts = tuple(result.attempts)
    result.mismatch = result.passing_tolerance = None
    for attempt in (*result.attempts, *filter(None, [result.unexcused])):
        attempt.further, attempt.started = (), 0.0  # the timeline has its spans already
        attempt.file, attempt.message = intern(attempt.file), intern(one_line(attempt.message))
        attempt.outcome = cast(Outcome, intern(attempt.outcome))
        attempt.process = processes.setdefault(attempt.process, attempt.process)
        attempt.duration = durations.setdefault(attempt.duration, attempt.duration)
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

        def ranked(result: Result) -> tuple[tuple[int, int, int], Result]:
            group = result.verdict, result.cause, result.signature
            turns[group] += 1
            return (URGENCY[result.verdict], turns[group], -sizes[group]), result

        candidates = [*self.kept, *failures]
        entries = chain(self._ranked, map(ranked, failures))
        self._ranked = heapq.nsmallest(MAX_RESULTS, entries, key=lambda entry: entry[0])
        count, room = 0, MAX_CHARACTERS
        while count < len(self._ranked) and room > 0:
            result = self._ranked[count][1]
            for attempt in result.attempts:  # from now on in memory, even if the journal goes
                attempt.output = attempt.output
            room -= _size(result)
            count += 1
        del self._ranked[count:]
        kept, processes, durations = set(map(id, self.kept)), dict[int, int](), dict[float, float]()
        for result in candidates:
            if id(result) not in kept:
                _strip(result, processes, durations)
