"""Whether a reproducer's run failed as the first one did."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from orchestrator.errors import ExitCode
from orchestrator.model.attempt import Result
from orchestrator.model.ids import is_incidental
from orchestrator.model.release_1_messages import is_vague_signature
from orchestrator.model.reproducer import Reproducer

State = Literal["reproduced", "failing differently", "not reproduced", "incomplete"]
_EXCEPTION = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b")


@dataclass(frozen=True)
class Answer:
    """How a reproducer's run went, compared with the first failure."""

    reproducer: Reproducer
    results: list[Result]
    """Without the earlier tests that only set the failure up."""
    problems: list[str]
    differences: list[str]
    """From the host and the pins of the first failure."""

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.cause]

    @property
    def same(self) -> list[Result]:
        return [result for result in self.failures if _is_same(self.reproducer, result)]

    @property
    def state(self) -> State:
        if self.same:
            return "reproduced"
        if self.failures:
            return "failing differently"
        return "incomplete" if self.problems else "not reproduced"

    @property
    def sentence(self) -> str:
        count, state = len(self.results), self.state
        if state == "incomplete":
            return "Cannot tell: the tests did not run."
        if state == "not reproduced":
            most = max((result.tries for result in self.results), default=1)
            tries = f", in {most:,} tries" if most > 1 else ""
            return f"Not reproduced: {'it does not fail' if count <= 1 else 'none of them fails'} here{tries}."
        failing = len(self.same or self.failures)
        who = "it fails" if count == 1 else f"{failing:,} of {count:,} tests fail"
        if state == "reproduced":
            return f"Reproduced: {who} here too."
        if _is_of_a_run(self.reproducer) and not any(
            each.last.id in self.reproducer.failures for each in self.failures
        ):
            return f"Failing differently: {who} here, and not in the first run."
        return f"Failing differently: {who} here, but in another way."

    @property
    def exit_code(self) -> ExitCode:
        if self.problems:
            return ExitCode.INCOMPLETE
        return ExitCode.NEW_FAILURES if self.failures else ExitCode.OK


def targets(reproducer: Reproducer, results: Sequence[Result]) -> list[Result]:
    before = set(reproducer.earlier_tests)
    own = (result for result in results if not is_incidental(result.last.id, reproducer.tests))
    if reproducer.suite.csv and reproducer.tests:
        own = (
            result for result in own if reproducer.suite.concerns(result.last.id, reproducer.tests)
        )
    return [result for result in own if result.last.id not in before]


def _is_of_a_run(reproducer: Reproducer) -> bool:
    return bool(reproducer.failures) or "cpu" in reproducer.host


def _is_same(reproducer: Reproducer, result: Result) -> bool:
    if _is_of_a_run(reproducer):
        first = reproducer.failures.get(result.last.id)
        if first is None or first.cause != result.cause:
            return False
        return first.signature == result.signature or is_vague_signature(first.signature)
    # A report quotes loosely, so only the kind of exception is compared.
    quoted = _EXCEPTION.search(reproducer.error or "")
    return (
        not quoted
        or quoted[0] in f"{result.deciding.message}\n{result.deciding.details}"
        or (quoted[0] == "AssertionError" and result.deciding.message.startswith("assert "))
    )
