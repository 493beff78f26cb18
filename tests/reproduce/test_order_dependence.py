"""The shortest sequence of earlier tests that makes a test fail."""

import random

import pytest

from orchestrator.reproduce.order_dependence import shortest


@pytest.mark.parametrize("seed", range(50))
def test_shortest_keeps_exactly_what_is_needed_in_few_tries(seed):
    chance = random.Random(seed)
    earlier = [f"t{number}" for number in range(chance.randint(3, 1000))]
    needed = sorted(chance.sample(earlier, chance.randint(1, 3)), key=earlier.index)
    tries = []

    def fails_after(tests):
        tries.append(tests)
        assert tests == sorted(tests, key=lambda test: int(test[1:]))
        return set(needed) <= set(tests)

    assert shortest(earlier, fails_after) == needed
    assert len(tries) <= 2 * len(needed) * len(earlier).bit_length()
