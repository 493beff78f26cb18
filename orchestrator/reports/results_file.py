"""results.jsonl, and the log of a job's failures."""

import os
from collections.abc import Iterable
from typing import IO, Any

from orchestrator.model.attempt import Result
from orchestrator.system.artifacts import artifacts_of
from orchestrator.system.files import file_name
from orchestrator.system.json_lines import encode_line
from orchestrator.system.text import printable


def _encodable(text: str) -> str:
    """A lone surrogate is legal in Python's JSON, and in few other readers'."""
    return text.encode(errors="backslashreplace").decode()


def result_fields(result: Result) -> dict[str, Any]:
    last = result.attempts[-1]
    fields: dict[str, Any] = {
        "cell": result.cell,
        "suite": result.suite,
        "id": last.id,
        "outcome": last.outcome,
        "verdict": result.verdict,
        "cause": result.cause,
        "message": last.message,
        "duration": last.duration,
        "attempts": result.tries,
        "device": last.device,
        "rule": result.rule,
        "fallback_ops": last.fallback_ops,
        "mismatch": result.mismatch,
    }
    if last.tolerance:
        fields["tolerance"] = last.tolerance
    if result.failures is not None:
        fields["failures"] = result.failures
    if last.left_state or (len(result.attempts) > 1 and result.left_state):
        fields["left_state"] = result.left_state
    if result.on_base:
        fields["base"] = result.on_base
    if result.metrics:
        fields["metrics"] = result.metrics
        if spreads := {each.name: each.spread for each in result.measurements if each.values[1:]}:
            fields["spread"] = spreads
        if earlier := result.references:
            fields["metrics_before"] = earlier
    if last.artifacts:
        fields["artifacts"] = artifacts_path(result)
    if result.cause:
        deciding = result.deciding
        fields |= {
            "message": deciding.message,
            "signature": result.signature,
            "signatures": [each.signature for each in result.kinds],
            "passing_tolerance": result.passing_tolerance,
            "polluted_by": result.polluted_by or [],
        }
        fields |= {"details": deciding.details, "output": deciding.output}
        fields |= {name: _encodable(fields[name]) for name in ("message", "details", "signature")}
    return fields


def artifacts_path(result: Result) -> str:
    """In the run folder, of the attempt that its verdict is about."""
    return f"{artifacts_of(result.cell, result.suite)}/{result.deciding.artifacts}"


def write_results(file: IO[bytes], results: Iterable[Result]) -> None:
    file.writelines(encode_line(result_fields(each), is_spaced=True) + b"\n" for each in results)


def log_of(cell: str, suite: str) -> str:
    """Its path in the run folder."""
    return os.path.join("logs", file_name(cell), f"{file_name(suite)}.log")


def failure_log(results: Iterable[Result]) -> Iterable[str]:
    for result in results:
        for number, attempt in enumerate(result.attempts, 1):
            if attempt.has_failed:
                parts = [
                    f"===== {attempt.id}: {attempt.outcome} (attempt {number}, {result.verdict})"
                ]
                parts += [
                    attempt.details or attempt.message,
                    *(
                        each.message
                        for each in attempt.further
                        if each.message not in attempt.details
                    ),
                    attempt.output and f"--- output ---\n{attempt.output}",
                ]
                yield printable("\n".join(filter(None, parts))) + "\n\n"
