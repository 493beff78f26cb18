"""Compares what a script printed with what a bug report shows."""

import re
from collections.abc import Sequence

from orchestrator.model.symptom import DEVICE_WORD, RUNTIME_ERRORS, without_noise

# These differ between devices and runs, whatever the fault.
_INCIDENTAL = re.compile(r"device='[^']*'|grad_fn=<\w+>|\b0x[0-9a-f]{6,}|\x1b\[[0-9;]*m")
_TOKEN = re.compile(r"[A-Za-z_]\w*|-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf\b)|[\[\]()]")
_NUMBER = re.compile(r"-?\d.*")
_VALUE = re.compile(r"-?\d.*|-?inf|nan|True|False|None|b?float\d+|u?int\d+|complex\d+|bool")


def _tokens(text: str, blanked: re.Pattern[str] | None) -> str:
    """Spaces, commas and line breaks do not count, and `2.` is `2.0`."""

    def normal(token: str) -> str:
        if blanked and blanked.fullmatch(token):
            return "#"
        if token in RUNTIME_ERRORS:
            return RUNTIME_ERRORS[0]
        return str(float(token)) if _NUMBER.fullmatch(token) and not token.isdigit() else token

    return "".join(
        f" {normal(each)} "
        for each in _TOKEN.findall(DEVICE_WORD.sub("", _INCIDENTAL.sub("", text)))
    )


def is_printed(lines: Sequence[str], output: str, blanked: re.Pattern[str] | None = None) -> bool:
    """Whether the output has all the lines, in their order."""
    printed, at = _tokens(output, blanked), 0
    wanted = [tokens for line in lines if (tokens := _tokens(line, blanked))]
    for tokens in wanted:
        if (at := printed.find(tokens, at)) < 0:
            return False
        at += len(tokens)
    return bool(wanted)


def ends_with(lines: Sequence[str], output: str, blanked: re.Pattern[str] | None = None) -> bool:
    """Lines that the script prints on its way, before the one that matters, prove nothing."""
    printed = _tokens("\n".join(without_noise(output.splitlines())), blanked)
    last = next(filter(None, (_tokens(line, blanked) for line in reversed(lines))), "")
    return printed.endswith(last) and is_printed(lines, output, blanked)


def has_other_values(lines: Sequence[str], output: str, varies: bool) -> bool:
    """Whether the output is those lines, with other values where they end.

    Earlier values alone may describe the machine. If the output varies, numbers do not count.
    """
    results = [line for line in lines if "#" in _tokens(line, _VALUE)]
    blanked = _NUMBER if varies else None
    is_same = is_printed(lines, output, blanked) or ends_with(results[-1:], output, blanked)
    return bool(results) and not is_same and is_printed(lines, output, _VALUE)
