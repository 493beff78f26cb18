"""results.jsonl, and the log of a job's failures."""

import json
import re
from collections.abc import Iterable
from math import isfinite
from typing import IO, Any

from orchestrator.model.attempt import Result
from orchestrator.system.text import printable

_encode = json.JSONEncoder(check_circular=False).encode
# A quote inside a string is escaped, so these can only be the line's own fields.
_BLANK = re.compile(r'(?<="id": )null|(?<="duration": )null')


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
    if result.cause:
        telling = result.telling
        fields |= {
            "message": telling.message,
            "signature": result.signature,
            "passing_tolerance": result.passing_tolerance,
        }
        fields |= {"details": telling.details, "output": telling.output}
        # A lone surrogate is legal in Python's JSON, and in few other readers'.
        fields |= {
            name: fields[name].encode(errors="backslashreplace").decode()
            for name in ("message", "details", "signature")
        }
    return fields


def write_results(file: IO[str], results: Iterable[Result]) -> None:
    """Most lines differ only in their id and duration, so the rest is encoded once."""
    frames: dict[object, list[str]] = {}
    lines = []
    for result in results:
        last = result.attempts[-1]
        if result.cause or last.tolerance or last.fallback_ops or not isfinite(last.duration):
            lines.append(_encode(result_fields(result)) + "\n")
            continue
        key = result.cell, result.suite, result.verdict, result.rule, result.tries
        if (frame := frames.get(shared := (key, last.outcome, last.message, last.device))) is None:
            blank = result_fields(result) | {"id": None, "duration": None}
            frame = frames[shared] = _BLANK.split(_encode(blank))
        lines.append(f"{frame[0]}{_encode(last.id)}{frame[1]}{last.duration!r}{frame[2]}\n")
    file.writelines(lines)


def failure_log(results: Iterable[Result]) -> Iterable[str]:
    for result in results:
        for number, attempt in enumerate(result.attempts, 1):
            if attempt.has_failed:
                parts = [
                    f"===== {attempt.id}: {attempt.outcome} (attempt {number}, {result.verdict})"
                ]
                parts += [
                    attempt.details or attempt.message,
                    attempt.output and f"--- output ---\n{attempt.output}",
                ]
                yield printable("\n".join(filter(None, parts))) + "\n\n"
