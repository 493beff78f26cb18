"""Finds the earlier tests of its process that a failure needs."""

from collections.abc import Callable, Sequence

from orchestrator.model.ids import scope_of
from orchestrator.model.job import FileRecord


def predecessors(record: FileRecord, name: str) -> list[str]:
    """The ids of what ran before the test in the process where it first failed."""
    failed = next((each for each in record.attempts.get(name, ()) if each.has_failed), None)
    earlier: list[str] = []
    if scope_of(name):
        return earlier  # all the tests of its class or file run anyway
    for other, attempts in record.attempts.items() if failed and failed.process else ():
        if other == name:
            break
        earlier += [each.id for each in attempts if failed and each.process == failed.process][:1]
    return [each for each in earlier if not scope_of(each)]


def shortest(earlier: Sequence[str], fails_after: Callable[[list[str]], bool]) -> list[str]:
    """A subsequence of which no test can go, in about 2 log2(n) tries for each test that stays.

    The failure is known to need some of `earlier`, and to follow all of them.
    """
    position = {test: number for number, test in enumerate(earlier)}

    def needed(kept: list[str], doubtful: list[str], is_untried: bool) -> list[str]:
        if is_untried and fails_after(sorted(kept, key=position.__getitem__)):
            return []
        if len(doubtful) == 1:
            return doubtful
        front, back = doubtful[: len(doubtful) // 2], doubtful[len(doubtful) // 2 :]
        of_front = needed(kept + back, front, True)
        return of_front + needed(kept + of_front, back, bool(of_front))

    return needed([], list(earlier), False)
