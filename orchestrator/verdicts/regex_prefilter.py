"""A prefilter for regular expressions, by the words without which each cannot match."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from orchestrator.verdicts.substrings import Substrings

_ANY = {""}
_LONGEST_WORD = 40
# What is not a literal or a plain group only ends a word, so nothing has to be known about it.
_TOKEN = re.compile(
    r"""(?: (?P<literal> \\[ -/:-@\[-`{-~] | (?![\\()\[|.^$*+?{])[ -~] )
          | (?P<group> \( (?: \?[aiLmsu-]*: | \?P<\w+> | (?!\?) ) )
          | (?P<opaque> \( )
          | (?P<close> \) )
          | (?P<branch> \| )
          | \[\^?\]? (?: \\. | [^\]\\] )* \]
          | \\ (?: x\w\w | u\w{4} | U\w{8} | N\{[^}]*\} | \d{1,3} | . )
          | . )
        (?: (?P<repeat> [*+?] | \{\d*,?\d*\} ) [?+]? )?""",
    re.VERBOSE | re.DOTALL,
)
_AT_LEAST_ONCE = re.compile(r"\+|\{0*[1-9]")
_HAS_COMMENTS = re.compile(r"\(\?(?:#|[a-zA-Z]*x)")


def _longest(choices: list[set[str]]) -> set[str]:
    return max(choices, key=lambda words: min(map(len, words)))


def _words_of_group(tokens: Iterator[re.Match[str]]) -> set[str]:
    """Reads up to the group's `)`, and gives a word for each of its branches."""
    words: set[str] = set()
    choices, word, is_certain = [_ANY], "", True
    for token in tokens:
        is_certain = not token["repeat"] or bool(_AT_LEAST_ONCE.match(token["repeat"]))
        if token["literal"] and is_certain:
            word += token["literal"][-1].lower()
            if not token["repeat"]:
                continue
        choices, word = [*choices, {word[:_LONGEST_WORD]}], ""
        if token["group"] or token["opaque"]:
            inner = _words_of_group(tokens)
            choices.append(inner if token["group"] else _ANY)
        elif token["branch"]:
            words, choices = words | _longest(choices), [_ANY]
        elif token["close"]:
            return words | _longest(choices) if is_certain else _ANY
    return words | _longest([*choices, {word[:_LONGEST_WORD]}])


def required_words(pattern: str) -> set[str]:
    """Every match holds one of these, in lower case. The empty one is in any text."""
    return _ANY if _HAS_COMMENTS.search(pattern) else _words_of_group(_TOKEN.finditer(pattern))


class RegexPrefilter:
    """Rules out, in one pass over a text, the patterns that cannot match it."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._owners: defaultdict[str, list[int]] = defaultdict(list)
        for number, pattern in enumerate(patterns):
            for word in required_words(pattern):
                self._owners[word].append(number)
        self._always = self._owners.pop("", [])
        self._words = Substrings(self._owners)

    def places(self, lowered: str) -> Sequence[int]:
        """Each place in lower-case text near which some pattern may match, in order."""
        if self._always:
            return [line.start() for line in re.finditer(r"[^\r\n]{1,1000}", lowered)]
        return self._words.starts(lowered)

    def candidates(self, text: str) -> list[int]:
        """The positions of the patterns that may match."""
        words = set(self._words.within(text.lower()))
        return sorted({*self._always, *(each for word in words for each in self._owners[word])})
