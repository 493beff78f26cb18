"""The prefilter never rules out a pattern that matches."""

import re

from orchestrator.verdicts.regex_prefilter import RegexPrefilter, required_words
from support.failures import MESSAGES
from support.judging import CLASSIFIER


def test_clues_never_rule_out_a_pattern_that_matches():
    patterns = [pattern for _, pattern in CLASSIFIER.patterns]
    patterns += [
        r"(?i)ASSERTION",
        r"x?\d+",
        r"(a|)Error",
        r"(?:Not)?Impl\w{0,3}",
        r"(?!z)(XPU){1,2} ",
    ]
    clues = RegexPrefilter(patterns)
    for _, message in MESSAGES:
        matching = {at for at, pattern in enumerate(patterns) if re.search(pattern, message)}
        assert matching <= set(clues.candidates(message))
    assert all(min(map(len, required_words(pattern))) >= 3 for _, pattern in CLASSIFIER.patterns)
