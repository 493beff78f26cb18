"""The first release stored no reason codes. Its messages, which can no longer change, tell them."""

import re

from orchestrator.model.attempt import Attempt, ReasonCode

SHARD_NOTE_END = "its result is another shard's, and `merge` checks it"
_WENT_DOWN = "the machine or the run went down twice during "
_EXIT_STATUS = "the command exited with status "
_NO_SUCH_FILE = re.compile(
    r"`tests` names it, but .* has no such file(, or no test file in such a folder)?"
)
_VAGUE_SIGNATURE = re.compile(r"(?i)(\S+:N|unknown file)(: Failure)?|failed|.*with status N|.*:")


def is_vague_signature(signature: str) -> bool:
    """The first release gave such a one to all failures of a gtest program or a command, and to
    all errors whose first line only introduces the next.
    """
    return bool(_VAGUE_SIGNATURE.fullmatch(signature))


def reason_code_in(attempt: Attempt) -> ReasonCode | None:
    outcome, message = attempt.outcome, attempt.message
    if outcome == "crashed" and message.startswith(_WENT_DOWN):
        return "went-down"
    if attempt.name:
        return None
    if outcome == "failed" and message.startswith(_EXIT_STATUS):
        return "exit-status"
    return "no-such-file" if outcome == "not-run" and _NO_SUCH_FILE.fullmatch(message) else None
