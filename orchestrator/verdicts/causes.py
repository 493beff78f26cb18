"""Gives a failure its cause, from patterns that are kept as data."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import cast

from orchestrator.model.attempt import Attempt, Cause
from orchestrator.model.backend import Backend
from orchestrator.system.yaml_tree import load_yaml
from orchestrator.verdicts.regex_prefilter import RegexPrefilter

Patterns = Mapping[Cause, Sequence[str]]

STICKY: tuple[Cause, ...] = ("device-lost", "out-of-memory")
# What a runtime prints by itself, where a test's own prints cannot be taken for it.
_LOUD: tuple[Cause, ...] = ("sanitizer", "device-lost")
# A test that expected one error names it, whatever it got.
_EXPECTED_ERROR = re.compile(
    r'(?<=: )"[^\n]{0,400}?" does not match (?=")|\b\w+ not raised\b.*|DID NOT RAISE.*|(Expected regex|Regex): .*'
    r"""|(?<=Error: )['"][^\n]{0,400}?['"] not found in |Expected to find "[^\n]{0,400}?" but did not"""
    r"""|Regex didn't match: ['"][^\n]{0,400}?['"] not found in |\bassert ['"][^\n]{0,400}?['"] in """
    r"""|Regex pattern ['"][^\n]{0,400}?['"] does not match """
    # PyTorch compares the exit code of a rank that was killed as if it were a result.
    r"|Scalars are not equal!(?s:.{0,300}?)(?=Expected (zero exit code|exit code 0) but got )"
)
# Text that a test compared, which is mostly what another process printed. Not so the error that
# `assertRaisesRegex` caught: the test's own process raised that.
_COMPARED_TEXT = re.compile(
    r"""(?:(?:AssertionError: |(?:^|^E +| - )assert )(?![^\n]{0,400}" does not match ")"""
    r"""[^\n]{0,400}?['"] (?:not found in|unexpectedly found in|!=|==|(?:not )?in) b?['"\[]"""
    r"""|^E? *\+ +(?:where|and) )"""
    r".*(?:\n(?:E?[ \t].*|[-+?] .*|E?$))*",  # with the lines that explain it
    re.MULTILINE,
)
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")

_OPERATOR = r"(\w+::[\w.]*\w)"
FALLBACK_MESSAGES = [
    # xpu's has no closing quote.
    rf"The operator '{_OPERATOR}'? on the \w+ backend is falling back to run on the CPU",
    rf"The operator '{_OPERATOR}' is not currently supported on the \w+ backend and will fall back",
    rf"--\[{_OPERATOR}\]: +dipu_fallback",
]


_compiled = cache(re.compile)
_prefilter_for = cache(RegexPrefilter)


@cache
def _built_in() -> Patterns:
    return cast(Patterns, load_yaml(Path(__file__).with_name("causes.yaml")))


def _messages(details: str) -> str:
    """A traceback without its source lines, which may quote any error."""
    lines = details.splitlines()
    return "\n".join(line for line in lines if not line.startswith((" ", ">", "\t")))


def compares_text(line: str) -> bool:
    return bool(_COMPARED_TEXT.search(line))


def _own_errors(text: str) -> str:
    return _EXPECTED_ERROR.sub("", _COMPARED_TEXT.sub("", text))


class Classifier:
    """Finds the cause of a failure. Users' patterns come before the built-in ones."""

    def __init__(self, backends: Iterable[Backend], own: Iterable[Patterns] = ()) -> None:
        self._backends, self._own = list(backends), list(own)

    @cached_property
    def patterns(self) -> list[tuple[Cause, str]]:
        listed = [(cause, each) for own in self._own for cause in own for each in own[cause]]
        for cause, general in _built_in().items():
            specific = [
                each for backend in self._backends for each in backend.errors.get(cause, ())
            ]
            listed += [(cause, each) for each in (*specific, *general)]
        listed += [
            ("other", each)
            for backend in self._backends
            for each in backend.errors.get("other", ())
        ]
        return [(cast(Cause, str(cause)), str(pattern)) for cause, pattern in listed]

    @cached_property
    def _prefilter(self) -> RegexPrefilter:
        return _prefilter_for(tuple(pattern for _, pattern in self.patterns))

    @property
    def fallback_messages(self) -> list[str]:
        return [
            *FALLBACK_MESSAGES,
            *(each for backend in self._backends for each in backend.fallback_messages),
        ]

    def of_text(self, text: str, among: Collection[Cause] | None = None) -> Cause | None:
        text = _ESCAPES.sub("", text)
        candidates = (
            [self.patterns[each] for each in self._prefilter.candidates(text)] if text else []
        )
        candidates = [each for each in candidates if among is None or each[0] in among]
        unexpected = _EXPECTED_ERROR.sub("", text) if candidates else ""
        for cause, pattern in candidates:
            search = _compiled(pattern).search
            if search(unexpected) and (cause != "device-lost" or search(_own_errors(text))):
                return cause
        return None

    def of(self, failure: Attempt) -> Cause:
        if failure.reason_code == "device-died":
            return "device-lost"
        if failure.reason_code == "performance":
            return "performance"
        said = f"{failure.message}\n{failure.output}"
        if failure.outcome == "timeout":
            return self.of_text(said, _LOUD) or "timeout"
        if failure.outcome == "crashed":
            return self.of_text(said, _LOUD) or self.of_text(failure.message, STICKY) or "crash"
        says_only_status = failure.reason_code in ("exit-status", "no-report")
        # The output of a command with many rows may be about any of them.
        says_only_status |= failure.reason_code == "csv-status" and not failure.name
        return (
            self.of_text(failure.message)
            or self.of_text(_messages(failure.details))
            or self.of_text(failure.output, None if says_only_status else _LOUD)
            or "other"
        )

    def is_sticky(self, attempt: Attempt) -> bool:
        texts = (attempt.message, _messages(attempt.details), attempt.output)
        return any(self.of_text(text, STICKY) for text in texts)
