"""Shards are disjoint, cover the suite, and follow from nothing but names and durations."""

import json
import random
import subprocess
import sys
from collections import Counter

import pytest

from orchestrator.errors import InputError
from orchestrator.fleet.shards import Shard, parse_shard, weights_in
from orchestrator.model.attempt import Attempt
from orchestrator.model.job import FileRecord, JobRecord
from support.project import ROOT


def random_suite(seed):
    """Each file with its load and its tests' seconds. A few files and tests take most of the time."""
    rng = random.Random(seed)
    return {
        f"test_{number}.py": (
            rng.choice([0, 0.1, 5]),
            {
                f"test_{test}": rng.choice([0, rng.lognormvariate(-2, 2)])
                for test in range(rng.choice([0, 1, 2, 30, 200]))
            },
        )
        for number in range(rng.choice([1, 3, 12]))
    }


def journal_of(suite):
    files = {}
    for file, (load, tests) in suite.items():
        attempts = {
            name: [Attempt(file, name, "passed", duration=time)] for name, time in tests.items()
        }
        files[file] = FileRecord(list(tests), file, load, attempts=attempts)
    return JobRecord(files)


def split(suite, count, earlier=None, may_cut=True, order=list):
    """For each shard, the files that it loads with the tests that it takes."""
    weights = weights_in(journal_of(earlier), count) if earlier else {}
    parts = []
    for number in range(1, count + 1):
        shard = Shard((number, count), "s", weights, may_cut)
        files = shard.files(order(suite))
        parts.append({file: sorted(shard.tests(file, order(suite[file][1]))) for file in files})
    return parts


def seconds(suite, part):
    return sum(suite[file][0] + sum(map(suite[file][1].get, part[file])) for file in part)


@pytest.mark.parametrize("seed", range(60))
def test_shards_are_disjoint_and_cover_whatever_the_durations_and_the_order(seed):
    rng, suite = random.Random(seed), random_suite(seed)
    count, may_cut = rng.choice([1, 2, 3, 8, 13]), rng.random() < 0.8
    for _, tests in suite.values():
        tests |= {"": 0} if rng.random() < 0.2 else {}  # the line of a whole file
    everything = Counter((file, name) for file in suite for name in suite[file][1])
    # Another seed stands for a run in which files and tests have since come and gone.
    for earlier in (None, suite, random_suite(seed + 1000)):
        parts = split(suite, count, earlier, may_cut)
        taken = Counter((file, name) for part in parts for file in part for name in part[file])
        assert taken == everything
        assert {file for part in parts for file in part} == set(suite)
        assert may_cut or sum(map(len, parts)) == len(suite)
        shuffled = split(
            suite, count, earlier, may_cut, lambda all: rng.sample(list(all), len(all))
        )
        assert shuffled == parts


def test_the_split_is_the_same_under_any_hash_seed():
    script = "from fleet.test_shards import *; print(json.dumps(some_splits()))"
    for seed in ("1", "2"):
        printed = subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=ROOT / "tests",
            env={"PYTHONHASHSEED": seed, "PYTHONPATH": str(ROOT)},
        )
        assert json.loads(printed) == some_splits()


def some_splits():
    return [split(suite, 5, suite) + split(suite, 5) for suite in map(random_suite, range(8))]


@pytest.mark.parametrize("seed", range(10))
def test_a_skewed_suite_is_split_within_a_tenth_of_the_best(seed):
    rng = random.Random(seed)
    suite = {
        f"test_{rank}.py": (
            3,
            {f"test_{test}": rng.lognormvariate(-1, 1.5) for test in range(4000 // rank**2)},
        )
        for rank in range(1, 25)
    }
    lengths = [seconds(suite, part) for part in split(suite, 8, suite)]
    total = sum(load + sum(tests.values()) for load, tests in suite.values())
    longest = max(load + max(tests.values()) for load, tests in suite.values())
    assert max(lengths) <= 1.1 * max(total / 8, longest)


def test_files_stay_whole_where_that_is_even_enough():
    suite = {f"test_{number}.py": (10, {"test_a": 5, "test_b": 5}) for number in range(8)}
    assert [len(part) for part in split(suite, 4, suite)] == [2] * 4


def test_without_durations_a_file_is_split_by_count():
    suite = {"test_huge.py": (0, {f"test_{number}": 0 for number in range(1001)})}
    assert sorted(len(part["test_huge.py"]) for part in split(suite, 4)) == [250, 250, 250, 251]


@pytest.mark.parametrize("text", ["0/4", "5/4", "1/0", "2", "a/b", "-1/4", "1/2/3", "1/2000", ""])
def test_a_wrong_shard_is_refused(text):
    with pytest.raises(InputError, match="expected I/N"):
        parse_shard(text)
