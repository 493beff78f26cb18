"""Finds the name that was probably meant, among hundreds of thousands."""

from bisect import bisect
from collections.abc import Iterable
from difflib import get_close_matches

_NEIGHBOURS = 10


class Speller:
    """A misspelt name shares its beginning or its end with the right one, so it sorts near it."""

    def __init__(self, names: Iterable[str]) -> None:
        self._forwards = sorted(set(names))
        self._backwards = sorted(name[::-1] for name in self._forwards)

    def closest(self, word: str) -> str | None:
        word = word[:300]
        near = set()
        for names, step in ((self._forwards, 1), (self._backwards, -1)):
            at = bisect(names, word[::step])
            near |= {name[::step] for name in names[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]}
        return next(iter(get_close_matches(word, near - {word}, n=1, cutoff=0.85)), None)
