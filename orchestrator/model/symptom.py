"""How a script shows a fault, and the exceptions in a text that a program printed."""

import re
from difflib import SequenceMatcher
from itertools import pairwise

from orchestrator.model.backend import ACCELERATORS
from orchestrator.model.base import Model, Scalars

_PREFIX = r"(?:\[rank\d+\]: ?|E +)?"
_NAME = r"(?:\w{1,60}\.){0,8}(?P<type>[A-Z]\w{0,80})"
_EXCEPTION = re.compile(rf"(?P<indent> *){_PREFIX}{_NAME}(?::(?P<message>.*))?")
_TYPE = re.compile(r"\w*(?:Error|Exception)")
_FRAME = re.compile(rf'{_PREFIX} *File "(?P<file>[^"]*)", line \d+')
_NOISE = re.compile(
    r"(?i)\W*$|.*(?:Warning: |warnings\.warn|\bversion\b)|\[?[WI]\d{3,4} |.*\b\d+\.\d+\.\d+"
)
_QUOTED_NAME = re.compile(r"""["'`]([A-Za-z_][\w:]{2,100})["'`]""")
DEVICE_WORD = re.compile(rf"(?i)(?<![a-z])(?:cpu|hip|{ACCELERATORS})(?![a-z])")
RUNTIME_ERRORS = ("RuntimeError", "NotImplementedError", "AcceleratorError", "OutOfMemoryError")
"""Newer versions of torch raise the others in place of the first."""
PRECONDITION = re.compile(
    rf"is_available|device_count|is_built|__version__|get_device_capability|\.is_(?:{ACCELERATORS})\b"
)
"""In a check of the machine, as opposed to one of a result."""
_WORDS_COMPARED = 20
_LEAST_SHARED = 0.6


class Symptom(Model):
    """How to recognise the bug that a script reproduces."""

    errors: Scalars = []
    """Exceptions, each written as `Type` or `Type: message`. The bug is present if the script
    raises any of them."""
    output: Scalars = []
    """Lines of output. The bug is present if the script prints all of them, in this order."""
    crashes: bool = False
    """Whether a signal or an access violation means that the bug is present."""
    hangs: bool = False
    """Whether a timeout means that the bug is present."""
    checks_itself: bool = False
    """Whether the script has its own assertions. If it does, a successful exit means that the
    bug is absent."""
    may_hide_fault: bool = False
    """Whether the script catches errors or never calls its own code. If so, a successful exit
    does not prove that the bug is absent."""
    varies: bool = False
    """Whether the script prints random numbers or times. If so, different numbers do not prove
    that the bug is absent."""

    @property
    def expects_failure(self) -> bool:
        return bool(self.errors) or self.crashes or self.hangs


def without_noise(lines: list[str]) -> list[str]:
    """Without warnings and their lines of source, logs, versions and empty lines."""
    return [
        line
        for before, line in pairwise(["", *lines])
        if not (_NOISE.match(line[:500]) or ("Warning: " in before and line[:1] == " "))
    ]


def frame_file(line: str) -> str | None:
    """If the line is a frame of a traceback."""
    frame = _FRAME.match(line)
    return frame["file"] if frame else None


def exceptions_in(lines: list[str]) -> list[str]:
    """Each as `Type: message`. One that only introduces another takes the next line too."""
    found, follows_frame = [], False
    for line, following in pairwise([*lines, ""]):
        match = _EXCEPTION.fullmatch(line[:1000].rstrip())
        # After a frame, any name is an exception's, such as dynamo's `Unsupported`.
        if match and (_TYPE.fullmatch(match["type"]) or (follows_frame and not match["indent"])):
            message = (match["message"] or "").strip()
            if message.endswith(":"):
                message += f" {following.strip()[:500]}"
            if message or follows_frame or match["type"] not in ("Error", "Exception"):
                found.append(f"{match['type']}: {message}" if message else match["type"])
            follows_frame = False
        elif frame_file(line) is not None:
            follows_frame = True
        elif not re.match(rf"{_PREFIX} ", line):
            follows_frame = False
    return found


def is_same_exception(quoted: str, raised: str) -> bool:
    """The same type, and mostly the same words if both have a message."""
    (kind, _, message), (own_kind, _, own_message) = quoted.partition(":"), raised.partition(":")
    is_renamed = "RuntimeError" in (kind, own_kind) and {kind, own_kind} <= {*RUNTIME_ERRORS}
    if kind != own_kind and not (is_renamed and message):
        return False
    messages = [DEVICE_WORD.sub("", each) for each in (message, own_message)]
    # Of `"add" not implemented`, only the name tells one fault from another.
    if len({name[1] for each in messages if (name := _QUOTED_NAME.search(each))}) > 1:
        return False
    words, own = (re.findall(r"[a-z]{2,}", each.lower())[:_WORDS_COMPARED] for each in messages)
    shared = sum(block.size for block in SequenceMatcher(None, words, own).get_matching_blocks())
    return not words or (bool(own) and shared >= _LEAST_SHARED * min(len(words), len(own)))
