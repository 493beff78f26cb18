"""Whether a reproducer's run failed as the first one did."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from orchestrator.errors import ExitCode
from orchestrator.model.attempt import Result
from orchestrator.model.ids import is_incidental
from orchestrator.model.release_1_messages import is_vague_signature
from orchestrator.model.reproducer import Reproducer
from orchestrator.reproduce.report_match import (
    is_as_reported,
    own_results,
    stand_ins,
    why_undecided,
)

State = Literal["reproduced", "failing differently", "not reproduced", "incomplete"]


@dataclass(frozen=True)
class Answer:
    """How a reproducer's run went, compared with the first failure."""

    reproducer: Reproducer
    results: list[Result]
    """Without the earlier tests that only set the failure up."""
    problems: list[str]
    differences: list[str]
    """From the host and the pins of the first failure."""

    @cached_property
    def same(self) -> list[Result]:
        return [each for each in self.results if each.cause and _is_same(self.reproducer, each)]

    @cached_property
    def undecided(self) -> list[tuple[Result, str]]:
        """The results that say nothing about the fault, each with the reason."""
        same = set(map(id, self.same))
        others = (each for each in self.results if id(each) not in same)
        is_of_report = not _is_of_a_run(self.reproducer)
        reasons = ((each, why_undecided(self.reproducer, each, is_of_report)) for each in others)
        return [(result, reason) for result, reason in reasons if reason]

    @cached_property
    def failures(self) -> list[Result]:
        undecided = {id(result) for result, _ in self.undecided}
        return [each for each in self.results if each.cause and id(each) not in undecided]

    @property
    def state(self) -> State:
        if self.same:
            return "reproduced"
        if self.failures:
            return "failing differently"
        return "incomplete" if self.problems or self.undecided else "not reproduced"

    @property
    def sentence(self) -> str:
        return " ".join([self._verdict(), *stand_ins(self.reproducer)])

    def _verdict(self) -> str:
        count, state, symptom = len(self.results), self.state, self.reproducer.suite.symptom
        subject = "the script" if symptom else "the test"
        if state == "incomplete":
            is_lost = any(each.lost_metrics for each in self.results)
            why = (
                "a metric that the baseline has is missing" if is_lost else "the tests did not run"
            )
            why = self.undecided[0][1] if self.undecided else why
            return f"Cannot tell: {why}."
        if state == "not reproduced":
            most = max((result.tries for result in self.results), default=1)
            tries = f", in {most:,} tries" if most > 1 else ""
            if symptom and symptom.output and not symptom.checks_itself:
                return f"Not reproduced: the script prints something else here{tries}."
            who = f"{subject} does not fail" if count <= 1 else "none of the tests fails"
            return f"Not reproduced: {who} here{tries}."
        failing = len(self.same or self.failures)
        who = f"{subject} fails" if count == 1 else f"{failing:,} of {count:,} tests fail"
        if state == "reproduced":
            if symptom and symptom.output and not self.same[0].deciding.details:
                return "Reproduced: the script prints the output that the report shows."
            return f"Reproduced: {who} here too."
        if _is_of_a_run(self.reproducer) and not any(
            each.last.id in self.reproducer.failures for each in self.failures
        ):
            return f"Failing differently: {who} here, but did not fail in the original run."
        if symptom and not symptom.expects_failure:
            return "Failing differently: the script fails here with an error that the report does not show."
        return f"Failing differently: {who} here, but in another way."

    @property
    def exit_code(self) -> ExitCode:
        if self.problems or self.state == "incomplete":
            return ExitCode.INCOMPLETE
        return ExitCode.NEW_FAILURES if self.failures else ExitCode.OK


def targets(reproducer: Reproducer, results: Sequence[Result]) -> list[Result]:
    before = set(reproducer.earlier_tests)
    own = (result for result in results if not is_incidental(result.last.id, reproducer.tests))
    if reproducer.suite.csv and reproducer.tests:
        own = (
            result for result in own if reproducer.suite.concerns(result.last.id, reproducer.tests)
        )
    return own_results(reproducer, [result for result in own if result.last.id not in before])


def _is_of_a_run(reproducer: Reproducer) -> bool:
    return bool(reproducer.failures) or "cpu" in reproducer.host


def _is_same(reproducer: Reproducer, result: Result) -> bool:
    if not _is_of_a_run(reproducer):
        return is_as_reported(reproducer, result)
    first = reproducer.failures.get(result.last.id)
    if first is None or first.cause != result.cause:
        return False
    return first.signature == result.signature or is_vague_signature(first.signature)
