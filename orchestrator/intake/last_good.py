"""Tells what a report says works from what it says fails: "last good" is not the failing version."""

import re

_WORKS = re.compile(
    r"(?i)(?<![\w./\\=\[-])(?:good|work ?arounds?|works?|working|worked|pass(?:e[sd]|ing)?|green|fine|succeed(?:s|ed)"
    r"|baseline|previous(?:ly)?|fixed|resolved|no longer (?:fail|hang|crash|reproduc|happen)\w*"
    r"|(?:is|are|was|were) ok(?:ay)?|(?:go(?:es)?|went) away|disappear(?:s|ed)"
    r"|(?:there is|there's|there are|see|get) no (?:crash|error|failure|hang|issue|problem)\w*"
    r"|(?:cannot|can't|can not|unable to|not) reproduc\w+|(?:not|n't) (?:fail|happen|occur)\w*)"
    r"(?![\w/\\=-]|\.\w| dir)"
)
_DENIED = re.compile(
    r"(?i)(?:\bnot|n't|\bcannot|\bnever|\bno longer|\bstop(?:s|ped)?|\bshould|\bto|\bbe) (?:\w+ )?$"
)
_FAILS = re.compile(
    r"(?i)\b(?:bad|fail(?:s|ed|ing|ures?)?|broken?|breaks?|current|regress\w*|crash\w*|hangs?)\b"
    r"|(?:\bnot|n't)\W{0,3}$"
)
_CLAUSE_END = re.compile(
    r"(?i)([;,.!)] | \(| (?:but|while|whereas|although|however|and now|->|=>) | and (?=(?:it )?(?:pass|work|fail)))"
)


def says_works(text: str) -> bool:
    word = _WORKS.search(text)
    if not word or _DENIED.search(text[max(0, word.start() - 30) : word.start()]):
        return False
    is_over = word[0].lower().endswith(("away", "disappears", "disappeared"))  # of the failure
    return is_over or not says_fails(text[: word.start()] + text[word.end() :])


def says_fails(text: str) -> bool:
    return bool(_FAILS.search(text))


def without_working(text: str) -> str:
    """Drops each clause about what works, and a list that continues it."""
    if not _WORKS.search(text):
        return text
    pieces = _CLAUSE_END.split(text)
    kept: list[str] = []
    dropped: list[str] = []
    is_working = False
    for joint, clause in zip(["", *pieces[1::2]], pieces[::2], strict=True):
        continues = is_working and joint == ", " and not says_fails(clause)
        is_working = continues or says_works(clause)
        (dropped if is_working else kept).append(joint + clause)
    failing = "".join(kept).lstrip(";,.!) ")
    if says_fails(failing) and "test_" not in failing:  # "test_x passes there, but fails here"
        return " ".join([*(word for word in "".join(dropped).split() if "test_" in word), failing])
    return failing
