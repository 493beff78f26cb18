"""`runner: script`: a command that runs a Python script, judged by its exception and its output."""

import re
from collections.abc import Mapping
from dataclasses import replace

from orchestrator.agent.protocol import CommandLine
from orchestrator.execution.runners.command import CommandRunner
from orchestrator.execution.runners.script_output import ends_with, has_other_values, is_printed
from orchestrator.model.attempt import Attempt, ReasonCode
from orchestrator.model.suite import Suite
from orchestrator.model.symptom import (
    PRECONDITION,
    Symptom,
    exceptions_in,
    frame_file,
    is_same_exception,
)

# So that a crash loses no output and shows its stack, and so that Windows can print any text.
_VARIABLES = {"PYTHONUNBUFFERED": "1", "PYTHONFAULTHANDLER": "1", "PYTHONIOENCODING": "utf-8"}
_LACKS_SOMETHING = re.compile(
    r"(?:Name|Syntax|Indentation|Tab|ModuleNotFound|Import|FileNotFound|URL|Connection)Error\b"
    r"|AttributeError: module '[\w.]+' has no attribute|.*'ellipsis' object"
    r"|RuntimeError: Expected one of cpu, "
)
_NEEDS_MORE = re.compile(r"(?i)\b(?:needs?|requires|required|not available|skipping|usage)\b")
_OF_ASSERTIONS = re.compile(r"[/\\](?:testing|unittest)[/\\]")
_TRACEBACK = "Traceback (most recent call last):"


class ScriptRunner(CommandRunner):
    """Keeps what the script printed, and compares that with the suite's `symptom`."""

    keys = ("command", "symptom")

    def command_for(self, suite: Suite, entry: str, out: str) -> CommandLine:
        command = super().command_for(suite, entry, out)
        return replace(command, reports=[], variables=_VARIABLES | (command.variables or {}))

    def shares_reports(self, suite: Suite) -> bool:
        return False

    def reports_in_folder(self, suite: Suite) -> bool:
        return False

    def attempts_of(
        self, suite: Suite, whole: Attempt, code: int | None, reports: Mapping[str, bytes]
    ) -> list[Attempt]:
        attempt, raised = replace(whole), exceptions_in(whole.output.splitlines())
        if whole.outcome == "failed" and raised and (at := whole.output.find(_TRACEBACK)) >= 0:
            attempt.message, attempt.reason_code = raised[-1], None
            attempt.output, attempt.details = whole.output[:at], whole.output[at:]
        if suite.symptom is None:
            return [attempt]
        reason = _reason(suite.symptom, whole, raised)
        if reason == "as-reported" and not whole.has_failed:
            attempt.outcome, attempt.message = "failed", "the script prints what shows the fault"
        attempt.reason_code = reason or attempt.reason_code
        return [attempt]


def _reason(symptom: Symptom, whole: Attempt, raised: list[str]) -> ReasonCode | None:
    """None if it plainly passed, or failed in a way of its own."""
    if any(is_same_exception(quoted, each) for quoted in symptom.errors for each in raised):
        return "as-reported"
    if whole.outcome == "crashed":
        return "as-reported" if symptom.crashes else None
    if whole.has_failed:
        return _reason_of_failure(symptom, whole, raised)
    if ends_with(symptom.output, whole.output):
        return "as-reported"
    caught = {each.partition(":")[0] for each in exceptions_in(symptom.output)}
    is_absent = (
        ((symptom.expects_failure or symptom.checks_itself) and not symptom.may_hide_fault)
        or (bool(caught) and not re.search("Error|Exception", whole.output))
        or has_other_values(symptom.output, whole.output, symptom.varies)
    )
    return None if is_absent else "nothing-to-compare"


def _reason_of_failure(symptom: Symptom, whole: Attempt, raised: list[str]) -> ReasonCode | None:
    if raised and _LACKS_SOMETHING.match(raised[-1]):
        return "incomplete-script"
    if is_printed(symptom.output, whole.output) and not is_printed(
        symptom.output, whole.output.partition(_TRACEBACK)[0] if raised else ""
    ):
        return "as-reported"  # the report shows the error's message without its type
    if not _is_own_check(whole, raised):
        return None
    last = "\n".join(whole.output.splitlines()[-4:])
    if PRECONDITION.search(last) or _NEEDS_MORE.search(last):
        return "incomplete-script"
    return None if symptom.expects_failure else "as-reported"


def _is_own_check(whole: Attempt, raised: list[str]) -> bool:
    """Whether the script itself decided to fail, and not something that it called."""
    lines = whole.output.splitlines()
    frames = [(file, at) for at, line in enumerate(lines) if (file := frame_file(line))]
    if not (raised and frames):
        return whole.reason_code == "exit-status" and not raised
    file, at = frames[-1]
    if file.endswith(whole.file):
        return bool(re.search(r"\b(?:assert|raise)\b", "".join(lines[at + 1 : at + 2])))
    return raised[-1].startswith("AssertionError") and bool(_OF_ASSERTIONS.search(file))


RUNNER = ScriptRunner()
