"""Finding many words in a text at once."""

import random

import pytest

from orchestrator.verdicts.substrings import Substrings


@pytest.mark.parametrize("seed", range(5))
def test_all_substrings_are_found(seed):
    chance = random.Random(seed)

    def text(longest):
        return "".join(chance.choices("ab.[", k=chance.randint(1, longest)))

    words = {text(6) for _ in range(60)} | {"a" * length for length in range(1, 90)}
    finder = Substrings(words)
    for sample in [*(text(30) for _ in range(100)), "a" * 80]:
        assert set(finder.within(sample)) == {word for word in words if word in sample}
