"""Finds which of thousands of words occur in a text, in one pass over it."""

import os
import re
from collections.abc import Iterable
from itertools import groupby


def _tree(words: list[str], depth: int = 0) -> str:
    """One expression for sorted words, in which common beginnings are matched once."""
    if len(words) == 1:
        return re.escape(words[0])
    if depth > 60:
        return f"(?:{'|'.join(map(re.escape, reversed(words)))})"
    stem = os.path.commonprefix(words)  # noqa: RUF071
    rests = [word[len(stem) :] for word in words if word != stem]
    branches = "|".join(
        _tree(list(group), depth + 1) for _, group in groupby(rests, lambda rest: rest[0])
    )
    return f"{re.escape(stem)}(?:{branches}){'?' if words[0] == stem else ''}"


class Substrings:
    def __init__(self, words: Iterable[str]) -> None:
        self._words = set(words)
        self.pattern = re.compile(_tree(sorted(self._words)) if self._words else "(?!)")
        self._search = self.pattern.search
        self._beginnings: dict[str, list[str]] = {}

    def within(self, text: str) -> list[str]:
        found: list[str] = []
        match = self._search(text)
        while match:
            longest = match[0]
            if longest not in self._beginnings:
                beginnings = (longest[:end] for end in range(1, len(longest) + 1))
                self._beginnings[longest] = list(filter(self._words.__contains__, beginnings))
            found += self._beginnings[longest]
            match = self._search(text, match.start() + 1)
        return found
