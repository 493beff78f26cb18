"""Words without which a pattern cannot match. Looking for all at once rules most text out."""

import importlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from orchestrator.verdicts.substrings import Substrings

_parser = importlib.import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
_ANY = {""}


def _is_plain(part: tuple[Any, Any]) -> bool:
    return str(part[0]) == "LITERAL" and 32 <= part[1] < 127


def _choices(parts: Any) -> Iterator[set[str]]:
    for is_plain, run in groupby(parts, _is_plain):
        if is_plain:
            yield {"".join(chr(code) for _, code in run).lower()[:40]}
            continue
        for kind, value in run:
            if str(kind) == "BRANCH":
                yield set().union(*map(_best, value[1]))
            elif str(kind) == "SUBPATTERN" or (str(kind).endswith("_REPEAT") and value[0]):
                yield _best(value[-1])


def _best(parts: Any) -> set[str]:
    return max(_choices(parts), key=lambda words: min(map(len, words)), default=_ANY)


def required_words(pattern: str) -> set[str]:
    """Every match holds one of these, in lower case. The empty one is in any text."""
    return _best(_parser.parse(pattern))


class RegexPrefilter:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._owners: defaultdict[str, list[int]] = defaultdict(list)
        for number, pattern in enumerate(patterns):
            for word in required_words(pattern):
                self._owners[word].append(number)
        self._always = self._owners.pop("", [])
        self._words = Substrings(self._owners)

    @property
    def anywhere(self) -> re.Pattern[str]:
        """Finds, in lower-case text, each place where some pattern may match."""
        return re.compile(".") if self._always else self._words.pattern

    def candidates(self, text: str) -> list[int]:
        """The positions of the patterns that may match."""
        words = set(self._words.within(text.lower()))
        return sorted({*self._always, *(each for word in words for each in self._owners[word])})
