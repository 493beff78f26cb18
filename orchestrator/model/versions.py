"""Versions and ranges of torch, Python and drivers. Drivers do not follow PEP 440."""

import operator
import re
from collections.abc import Callable

_Numbers = tuple[int, ...]
_CLAUSE = re.compile(r"\s*(==|!=|<=|>=|~=|<|>|)\s*v?(\d[\w.+~*-]*)\s*")
_ORDERS: dict[str, Callable[[_Numbers, _Numbers], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def numbers(version: str) -> _Numbers:
    """The leading numbers, and a nightly's date: 2.9.0.dev20250101+xpu is (2, 9, 0, 20250101)."""
    match = re.match(r"(\d+(?:\.\d+)*)(?:\.dev(\d+))?", version.strip())
    return tuple(map(int, f"{match[1]}.{match[2] or ''}".strip(".").split("."))) if match else ()


def clauses(wanted: str) -> list[tuple[str, str]]:
    matches = [_CLAUSE.fullmatch(clause) for clause in wanted.split(",")]
    if not all(matches):
        raise ValueError(f"expected a version, or a range such as '>=2.8,<3', but found '{wanted}'")
    return [(match[1], match[2]) for match in matches if match]


def checked_range(wanted: str) -> str:
    clauses(wanted)
    return wanted


def in_range(found: str, wanted: str) -> bool:
    """`2.8` covers `2.8.1`, and a nightly or a candidate of 2.9 counts as 2.9."""
    return all(_holds(found, relation, bound) for relation, bound in clauses(wanted))


def _holds(found: str, relation: str, bound: str) -> bool:
    limit, actual = numbers(bound), numbers(found)
    if not actual:
        return False
    cut = (actual + (0,) * len(limit))[: len(limit)]
    if relation in _ORDERS:
        return _ORDERS[relation](cut, limit)
    if relation == "~=":
        return cut >= limit and cut[:-1] == limit[:-1]
    build = bound.partition("+")[2]
    is_equal = cut == limit and build in ("", found.partition("+")[2])
    return is_equal != (relation == "!=")


def minor_version(version: str) -> str:
    """3.11 for 3.11.7."""
    return ".".join(version.split(".")[:2])
