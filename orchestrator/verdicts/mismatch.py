"""The numbers in an accuracy failure, as PyTorch, NumPy and gtest word them."""

import math
import re
from functools import lru_cache

from orchestrator.model.attempt import Excess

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
_OF_TORCH = re.compile(
    rf"(?:Greatest a|A)bsolute difference: {_NUMBER}(?: at index (\([\d, ]*\)|\d+))?.{{0,60}}\n.{{0,80}}?"
    rf"(?:Greatest r|R)elative difference: {_NUMBER}(?: at index (\([\d, ]*\)|\d+))?"
)
_OF_NUMPY = "Max absolute difference"
_NOT_FINITE = re.compile(
    r"(?i)(?:absolute difference(?: among violations)?:|difference was) (nan|inf)\b"
    r"|\b(nan|inf) location mismatch"
)
_GREATEST_FLOAT16 = 65_504
_shared_float = lru_cache(maxsize=4_000)(float)
"""Thousands of failures have the same few tolerances, and one copy of each saves memory."""


def mismatch_in(text: str) -> dict[str, float] | None:
    """JSON has no NaN or infinity, so such a number is left out."""
    found: dict[str, float] = {}
    for name, patterns in _PATTERNS.items():
        match = next(filter(None, (pattern.search(text) for pattern in patterns)), None)
        if match and math.isfinite(value := _shared_float(match[1])):
            found[name] = int(value) if name in ("elements", "total") else value
    return found or None


def excess_in(text: str, mismatch: dict[str, float] | None) -> Excess:
    """How far over its tolerance the failure is, or why the text cannot say."""
    numbers = mismatch or {}
    if "abs" not in numbers:
        if match := _NOT_FINITE.search(text):
            return Excess("nan" if (match[1] or match[2]).lower() == "nan" else "infinite")
        return Excess("no-numbers")
    if "atol" not in numbers or "rtol" not in numbers:
        return Excess("zero-tolerance" if "are not equal" in text else "no-numbers")
    if not (numbers["abs"] > 0 and numbers.get("rel", 1) > 0):
        return Excess("no-numbers")
    if torch := _OF_TORCH.search(text):
        excess = _excess_of_torch(numbers, is_one_element=torch[2] == torch[4])
    else:
        excess = _excess_of_numpy(numbers, text)
    if 0 < excess.factor < 0.98:  # more than bfloat16 rounds: these numbers would have passed
        return Excess("no-numbers")
    if excess.factor > 1e300:
        return Excess("infinite")
    return Excess(excess.kind, float(f"{excess.factor:.3g}"))


def _of_one_element(numbers: dict[str, float]) -> Excess:
    """`rel` is `abs / |expected|`, and is absent where `expected` is 0."""
    allowed = numbers["atol"] + numbers["rtol"] * numbers["abs"] / numbers.get("rel", math.inf)
    return Excess("exact", numbers["abs"] / allowed) if allowed > 0 else Excess("zero-tolerance")


def _excess_of_torch(numbers: dict[str, float], is_one_element: bool) -> Excess:
    """torch takes both maxima over the failing elements.

    An element that has both is the worst. If two elements have them, no element is worse than one
    with both would be, but each of the two may be only just over its tolerance.
    """
    excess, atol, rtol = _of_one_element(numbers), numbers["atol"], numbers["rtol"]
    if "rel" not in numbers:
        # In float16 the division also overflows for an expected value that is only near 0.
        is_one_element &= rtol * numbers["abs"] / _GREATEST_FLOAT16 < atol / 100
    if is_one_element or not (atol and rtol):
        return excess
    return Excess("at-most", excess.factor)


def _excess_of_numpy(numbers: dict[str, float], text: str) -> Excess:
    """NumPy names no element, and leaves those whose expected value is 0 out of `rel`."""
    if _OF_NUMPY not in text:
        return Excess("no-numbers")
    if _is_one_element_of_numpy(numbers, text) or not numbers["rtol"]:
        return _of_one_element(numbers)
    if numbers["atol"]:
        return Excess("no-numbers")
    # Before NumPy 2, `rel` can be that of an element that passed. An expected 0 has failed then.
    factor = numbers.get("rel", 0) / numbers["rtol"]
    return Excess("at-least", factor) if factor > 1 else Excess("zero-tolerance")


def _is_one_element_of_numpy(numbers: dict[str, float], text: str) -> bool:
    """Before NumPy 2, the maxima are those of all elements, and not only of the failing ones."""
    return numbers.get("elements" if "among violations" in text else "total") == 1


def passing_tolerance(text: str, mismatch: dict[str, float] | None) -> dict[str, float] | None:
    """The greatest differences, rounded up to two digits. A NaN passes with no tolerance."""
    if not mismatch or "abs" not in mismatch:
        return None
    needed = {"atol": mismatch["abs"], "rtol": mismatch.get("rel", 0)}
    if _OF_NUMPY in text:
        needed = {name: value * 1.0001 for name, value in needed.items()}  # it prints few digits
        if not _is_one_element_of_numpy(mismatch, text):
            del needed["rtol"]  # no `rtol` helps an expected 0, which may be among them
    elif (math.frexp(needed["rtol"])[0] * 2**11).is_integer():
        needed["rtol"] *= 1.01  # so few bits may be a quotient that (b)float16 has rounded down
    passing = {name: _rounded_up(value) for name, value in needed.items() if 1e-300 < value < 1e300}
    return passing or None


def _rounded_up(value: float) -> float:
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return _shared_float(f"{math.ceil(value / step) * step:.2g}")
