"""Turns the JUnit files that a command wrote into attempts."""

import base64
import io
from collections import Counter
from dataclasses import replace

from orchestrator.errors import InputError
from orchestrator.model.attempt import Attempt
from orchestrator.system.junit import NotJUnit, read_cases
from orchestrator.system.secrets import redact

TAKING_TURNS = (
    "its commands write JUnit files that could be each other's, so they run again, one at a time;"
    " with {test} in `junit` they run side by side"
)


def unpack(whole: Attempt, reports: dict[str, str]) -> list[Attempt]:
    """An attempt for each JUnit case, and one for the command if they do not tell its story."""
    attempts, seen, is_reported = [], Counter[str](), False
    for path, content in reports.items():
        try:
            cases = read_cases(io.BytesIO(base64.b64decode(content)), path)
        except NotJUnit:
            continue
        except InputError as error:
            whole = replace(whole, outcome="failed", message=error.cause)
            continue
        is_reported = True
        for case in cases:
            plain, bracket, parameters = case.name.partition("[")
            name = "::".join(filter(None, (case.classname, plain + bracket + redact(parameters))))
            seen[name] += 1
            attempts.append(
                replace(
                    whole,
                    name=name if seen[name] == 1 else f"{name} #{seen[name]}",
                    outcome=case.outcome,
                    duration=case.seconds,
                    message=case.message,
                    details=case.details,
                    output=case.output,
                    fallback_ops=(),
                )
            )
    if is_reported and not attempts and not whole.has_failed:
        return [replace(whole, outcome="not-run", message="its JUnit files hold no test")]
    is_explained = whole.message.startswith("the command exited") and any(
        each.has_failed for each in attempts
    )
    return (
        [*attempts, whole] if not attempts or (whole.has_failed and not is_explained) else attempts
    )
