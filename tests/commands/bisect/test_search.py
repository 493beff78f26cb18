"""The search for the first bad step, where some steps cannot be tested."""

import random

import pytest

from orchestrator.commands.bisect.search import narrow


def searched(count, first_bad, broken):
    tried = []

    def is_bad(place, _):
        tried.append(place)
        return None if place in broken else place >= first_bad

    return narrow(count, is_bad), tried


@pytest.mark.parametrize("seed", range(40))
def test_the_search_blames_exactly_what_the_testable_steps_allow(seed):
    chance = random.Random(seed)
    count = chance.randint(2, 200)
    first_bad = chance.randrange(1, count)
    broken = {place for place in range(1, count - 1) if chance.random() < seed / 50}
    testable = set(range(count)) - broken
    found, tried = searched(count, first_bad, broken)
    assert found == (
        max(place for place in testable if place < first_bad),
        min(place for place in testable if place >= first_bad),
    )
    assert len(tried) == len(set(tried))


def test_the_search_takes_about_log2_steps_even_past_a_broken_stretch():
    for first_bad in range(1, 257):
        assert len(searched(257, first_bad, set())[1]) == 8
        assert len(searched(257, first_bad, {128})[1]) <= 10
        if not 90 < first_bad < 170:
            assert len(searched(257, first_bad, set(range(100, 160)))[1]) <= 18
