"""Compares a result with a bug report, which says less of its failure than a run does."""

import re
from collections.abc import Iterator

from packaging.version import InvalidVersion, Version

from orchestrator.model.attempt import Result
from orchestrator.model.backend import ACCELERATORS
from orchestrator.model.ids import name_parts, split_id
from orchestrator.model.reproducer import Reproducer
from orchestrator.model.symptom import exceptions_in, is_same_exception
from orchestrator.system.text import one_line

_EXCEPTION = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b")
_INSTANCE = re.compile(rf"\[.*|_(?:cpu|meta|{ACCELERATORS})(?:_.*)?|")
_DID_NOT_START = ("model_fail_to_load", "infra_error")


def own_results(reproducer: Reproducer, results: list[Result]) -> list[Result]:
    """`test_add*` also runs `test_add_relu`, which counts only if there is no `test_add` itself."""
    asked = [name_parts(split_id(test)[1])[-1] for test in reproducer.tests]
    names = [name_parts(each.last.name)[-1] for each in results]
    others = set[str]()
    own = {name for name in asked if not name.endswith("*")}
    for start in (name[:-1] for name in asked if name.endswith("*")):
        matched = {name for name in names if name.startswith(start)}
        instances = {name for name in matched if _INSTANCE.fullmatch(name, len(start))}
        own |= instances or matched
        others |= matched
    others -= own
    return [each for each, name in zip(results, names, strict=True) if name not in others]


def is_as_reported(reproducer: Reproducer, result: Result) -> bool:
    failure, quoted = result.deciding, reproducer.error or ""
    if symptom := reproducer.suite.symptom:
        is_hang = symptom.hangs and failure.outcome == "timeout"
        return is_hang or failure.reason_code == "as-reported"
    statuses = reproducer.reported.statuses if reproducer.reported else []
    text = f"{failure.message}\n{failure.details}"
    text += f"\n{failure.output}" if reproducer.suite.csv else ""
    if _kept_from_running(reproducer, result):
        # Only the very error of the report shows that its author got no further either.
        raised = exceptions_in(text.splitlines())
        is_named = any(split_id(test)[0] == failure.file for test in reproducer.tests)
        is_quoted = any(
            is_same_exception(e, each) for e in exceptions_in([quoted]) for each in raised
        )
        return is_named and is_quoted
    if statuses and reproducer.suite.csv:
        return failure.reason_code == "csv-status" and failure.message in statuses
    # A report quotes loosely, so only the kind of exception is compared.
    kind = _EXCEPTION.search(quoted)
    return (
        not kind
        or kind[0] in text
        or (kind[0] == "AssertionError" and failure.message.startswith("assert "))
    )


def _kept_from_running(reproducer: Reproducer, result: Result) -> bool:
    """Whether it failed before the reported test or model could show anything."""
    failure = result.deciding
    if result.cause == "environment":
        return True
    if reproducer.suite.csv:
        has_row = failure.reason_code == "csv-status" and failure.message not in _DID_NOT_START
        return failure.outcome == "failed" and not has_row
    return result.did_not_load and failure.file not in reproducer.tests


def why_undecided(reproducer: Reproducer, result: Result, is_of_report: bool) -> str:
    """For a result that is not the reported failure. Empty if it is a plain pass or failure."""
    attempt, symptom = result.deciding, reproducer.suite.symptom
    if attempt.reason_code == "nothing-to-compare":
        if symptom and symptom.output:
            return "the script ran, but its output cannot be compared with the report's"
        if symptom and symptom.may_hide_fault:
            return "the script exited with 0, but it catches errors or never calls its functions"
        return "the script ran, but the report shows no error and no output to compare"
    if not is_of_report:
        return ""
    if result.cause is None:
        has_numbers = attempt.outcome == "passed" and reproducer.suite.metrics
        return "the model ran, but its metrics depend on the machine" if has_numbers else ""
    said = one_line(attempt.message).rstrip(".")
    if attempt.reason_code == "incomplete-script":
        return f"the script needs something that is missing here: {said}"
    if not _kept_from_running(reproducer, result):
        return ""
    if result.did_not_load and not reproducer.suite.csv:
        return f"{attempt.file} cannot be loaded, so the reported test did not run"
    return f"{attempt.id} cannot run here: {said}"


def stand_ins(reproducer: Reproducer) -> Iterator[str]:
    """A sentence for each thing that ran in the place of the report's."""
    if not (reported := reproducer.reported):
        return
    if (backend := reproducer.environment.backend) != (reported.backend or backend):
        yield f"This run used the back end {backend}, but the report is about {reported.backend}."
    ran = reproducer.lock and reproducer.lock.versions().get("torch")
    if ran and not reported.torch:
        yield f"The report names no torch version, so this run used torch {ran}."
    elif ran and reported.torch and not _is_same_torch(reported.torch, ran):
        yield f"This run used torch {ran}, but the report names torch {reported.torch}."


def _is_same_torch(reported: str, ran: str) -> bool:
    """A report that leaves `+cpu` out means whichever build it had."""
    try:
        return Version(reported) in (Version(ran), Version(Version(ran).public))
    except InvalidVersion:
        return False
