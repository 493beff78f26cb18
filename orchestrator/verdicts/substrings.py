"""Finds which of thousands of words occur in a text, in one pass over it."""

from collections.abc import Iterable

from ahocorasick import Automaton


class Substrings:
    """An Aho-Corasick automaton, which may also have no word."""

    def __init__(self, words: Iterable[str]) -> None:
        self._automaton = Automaton()
        for word in words:
            self._automaton.add_word(word, word)
        self._automaton.make_automaton()

    def within(self, text: str) -> list[str]:
        return [word for _, word in self._automaton.iter(text)] if self._automaton else []

    def starts(self, text: str) -> list[int]:
        """Where any word begins, in order."""
        found = self._automaton.iter(text) if self._automaton else ()
        return sorted(last + 1 - len(word) for last, word in found)
