"""pytest's `-k` expressions, for checking them early and for runners that lack them."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated

from pydantic import AfterValidator

KeywordMatcher = Callable[[Sequence[str]], bool]
"""Takes the lower-case names of a test: its own, its class's and its file's."""

WORD = re.compile(r"[\w:+\-.\[\]\\/]+")
_TOKEN = re.compile(rf"[ \t]*(?:([()]|{WORD.pattern})|(.))", re.DOTALL)


def compile_keywords(expression: str) -> KeywordMatcher:
    tokens = []
    for token, stray in _TOKEN.findall(expression.strip()):
        if stray:
            raise ValueError(f"{stray!r} is not allowed in the -k expression '{expression[:200]}'")
        tokens.append(token)
    if not tokens:
        return lambda names: True
    tokens.reverse()
    try:
        matcher = _either(tokens)
        if tokens:
            raise IndexError
    except (IndexError, RecursionError):
        raise ValueError(
            f"'{expression[:200]}' is not a -k expression: join names with and, or, not and ()"
        ) from None
    return matcher


def _joined(
    tokens: list[str], joiner: str, part: Callable[[list[str]], KeywordMatcher]
) -> KeywordMatcher:
    parts = [part(tokens)]
    while tokens and tokens[-1] == joiner:
        tokens.pop()
        parts.append(part(tokens))
    combine = any if joiner == "or" else all
    return parts[0] if len(parts) == 1 else lambda names: combine(each(names) for each in parts)


def _either(tokens: list[str]) -> KeywordMatcher:
    return _joined(tokens, "or", lambda rest: _joined(rest, "and", _single))


def _single(tokens: list[str]) -> KeywordMatcher:
    token = tokens.pop()
    if token == "not":
        negated = _single(tokens)
        return lambda names: not negated(names)
    if token == "(":
        inner = _either(tokens)
        if tokens.pop() != ")":
            raise IndexError
        return inner
    if token in ("and", "or", ")"):
        raise IndexError
    word = token.lower()
    return lambda names: any(word in name for name in names)


def _checked(expression: str) -> str:
    compile_keywords(expression)
    return " ".join(expression.split())


Keywords = Annotated[str, AfterValidator(lambda text: _checked(text.replace("\n", " ")))]
