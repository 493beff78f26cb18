"""The numbers in an accuracy failure, as PyTorch, NumPy and gtest word them."""

import contextlib
import math
import re

_NUMBER = r"([-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan|inf))"
_ALLOWED = rf"[^\n]{{0,200}}?\(up to {_NUMBER} allowed\)"
_FIELDS = {
    "abs": [
        rf"absolute difference(?: among violations)?: {_NUMBER}",
        rf"(?:greatest )?difference (?:was|of|between .{{1,300}}? is) {_NUMBER}",
    ],
    "rel": [rf"relative difference(?: among violations)?: {_NUMBER}"],
    "atol": [rf"absolute difference: {_ALLOWED}", rf"\batol={_NUMBER}"],
    "rtol": [rf"relative difference: {_ALLOWED}", rf"\brtol={_NUMBER}"],
    "elements": [r"mismatched elements: (\d+) /", r"found (\d+) element"],
    "total": [r"mismatched elements: \d+ / (\d+)", r"element\(s\) \(out of (\d+)\)"],
}
_PATTERNS = {
    name: [re.compile(each, re.IGNORECASE) for each in patterns]
    for name, patterns in _FIELDS.items()
}


def mismatch_in(text: str) -> dict[str, float] | None:
    """JSON has no NaN or infinity, so such a number is left out."""
    found: dict[str, float] = {}
    for name, patterns in _PATTERNS.items():
        match = next(filter(None, (pattern.search(text) for pattern in patterns)), None)
        if match and math.isfinite(value := float(match[1])):
            found[name] = int(value) if name in ("elements", "total") else value
    return found or None


def passing_tolerance(mismatch: dict[str, float] | None) -> dict[str, float] | None:
    """The greatest differences, rounded up to two digits. A NaN passes with no tolerance."""
    if not mismatch or "abs" not in mismatch:
        return None
    passing = {}
    for tolerance, difference in (("atol", "abs"), ("rtol", "rel")):
        with contextlib.suppress(KeyError, ValueError, ZeroDivisionError):
            step = 10.0 ** (math.floor(math.log10(mismatch[difference])) - 1)
            passing[tolerance] = float(f"{math.ceil(mismatch[difference] / step) * step:.2g}")
    return passing or None
