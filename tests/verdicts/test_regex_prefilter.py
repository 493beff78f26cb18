"""The prefilter never rules out a pattern that matches."""

import random
import re

from orchestrator.verdicts.regex_prefilter import RegexPrefilter, required_words
from support.failures import MESSAGES
from support.judging import CLASSIFIER


def test_it_never_rules_out_a_pattern_that_matches():
    patterns = [pattern for _, pattern in CLASSIFIER.patterns]
    patterns += [
        r"(?i)ASSERTION",
        r"x?\d+",
        r"(a|)Error",
        r"(?:Not)?Impl\w{0,3}",
        r"(?!z)(XPU){1,2} ",
    ]
    prefilter = RegexPrefilter(patterns)
    for _, message in MESSAGES:
        matching = {at for at, pattern in enumerate(patterns) if re.search(pattern, message)}
        assert matching <= set(prefilter.candidates(message))
    assert all(min(map(len, required_words(pattern))) >= 3 for _, pattern in CLASSIFIER.patterns)


def random_pattern(chance, depth=0):
    atoms = [*"aabbAB{}] .^$", r"\.", r"\|", r"\(", r"\w", r"\b", r"\x61", r"\141", "[a|)]", "[]b]"]
    groups = ["(", "(?:", "(?i:", "(?=", "(?!", "(?x:", "(?#"]
    repeats = ["", "", "", "", "", "?", "*", "+", "+?", "{2}", "{0,2}", "{,1}", "{1,}"]
    pattern = ""
    for _ in range(chance.randint(1, 4)):
        is_group = depth < 2 and chance.random() < 0.25
        inner = f"{chance.choice(groups)}{random_pattern(chance, depth + 1)})" if is_group else ""
        pattern += (inner or chance.choice(atoms)) + chance.choice(repeats)
        pattern += "|" * (chance.random() < 0.15)
    return pattern


def test_every_match_of_any_pattern_holds_one_of_its_words():
    chance, checked = random.Random(0), 0
    texts = ["".join(chance.choices("aaabbbAB{}] .|(", k=chance.randrange(7))) for _ in range(150)]
    for pattern in (random_pattern(chance) for _ in range(3000)):
        try:
            matches = list(filter(re.compile(pattern).search, texts))
        except re.error:
            continue
        words = required_words(pattern)
        assert all(any(word in text.lower() for word in words) for text in matches), pattern
        checked += bool(matches) and "" not in words
    assert checked > 500
