"""Finds the JUnit case of a test.

A class name starts wherever pytest's rootdir was, and unittest and gtest give the class alone. So
two names agree when one ends with the other.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from orchestrator.model.ids import junit_names, split_id

_Path = tuple[str, ...]


def case_id(classname: str, name: str) -> str:
    return f"{classname}::{name}" if classname else name


def _of_case(case: str) -> tuple[str, str]:
    classname, separator, name = case.partition("::")
    return (classname, name) if separator else (case, "")


def _of_test(test_id: str) -> tuple[str, str]:
    file, name = split_id(test_id)
    classname, own = junit_names(file, name)
    return (classname, own) if name else (own, "")


def _parts(classname: str) -> _Path:
    return tuple(filter(None, classname.split(".")))


class CaseFinder:
    """Pairs test ids with the cases of JUnit files."""

    def __init__(self, cases: Iterable[str]) -> None:
        self._classes: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for case in cases:
            classname, name = _of_case(case)
            self._classes[classname][name] = case
        self._by_ending: defaultdict[_Path, list[str]] = defaultdict(list)
        for classname in self._classes:
            self._by_ending[_parts(classname)[-1:]].append(classname)
        self._agreeing = cache(self._find_agreeing)

    def _find_agreeing(self, classname: str) -> list[tuple[tuple[int, int], str]]:
        """Best first: those that share more, and then those with less left over."""
        ours, found = _parts(classname), []
        for other in self._by_ending.get(ours[-1:], ()):
            theirs = _parts(other)
            shared = min(len(ours), len(theirs))
            if ours[-shared:] == theirs[-shared:]:
                found.append(((-shared, abs(len(ours) - len(theirs))), other))
        return sorted(found)

    def find(self, test_id: str) -> tuple[tuple[int, int], str] | None:
        """How well the case fits, lower being better, and the case. None if two fit as well."""
        classname, name = _of_test(test_id)
        hits = [
            (fit, self._classes[other][name])
            for fit, other in self._agreeing(classname)
            if name in self._classes[other]
        ]
        return hits[0] if len(hits) == 1 or (hits and hits[0][0] < hits[1][0]) else None

    def pair(self, test_ids: Iterable[str]) -> dict[str, str]:
        """Test id to case. A case goes only to the tests that it fits best."""
        hits = {test_id: hit for test_id in test_ids if (hit := self.find(test_id))}
        best: dict[str, tuple[int, int]] = {}
        for fit, case in hits.values():
            best[case] = min(fit, best.get(case, fit))
        return {test_id: case for test_id, (fit, case) in hits.items() if fit == best[case]}
