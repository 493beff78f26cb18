"""The order and the batches in which tests are handed out."""

import random

import pytest

from orchestrator.execution.dispatcher.work_queue import FileWork, WorkQueue
from orchestrator.model.job import FileTimes


def test_the_longest_files_and_tests_go_first():
    queue = WorkQueue()
    times = {
        "short": FileTimes(total=1, count=9),
        "long": FileTimes(total=60, count=4, slow={"c": 20, "d": 39}),
    }
    sizes = {"short": 9, "long": 1, "unknown": 1}
    queue.add((FileWork(file, sizes[file], times.get(file)) for file in sizes), longest_first=True)
    assert [work.file for work in queue.fresh] == ["unknown", "long", "short"]
    (work := queue.fresh[1]).add("abcd", longest_first=True)
    assert list(work.pending) == list("dcab")
    assert work.batch(100, 1, 0, frozenset("abcd")) == ["d"]


@pytest.mark.parametrize("seed", range(30))
def test_batches_hand_out_each_test_once_whatever_comes_back(seed):
    chance, work = random.Random(seed), FileWork("f")
    names = [str(number) for number in range(chance.randrange(3000))]
    work.add(names, longest_first=False)
    ran, size, known = [], 0, frozenset(names)
    while work.pending:
        size = len(batch := work.batch(size, chance.randint(1, 8), chance.choice([0, 0.3]), known))
        kept = chance.randint(1, size)
        ran += batch[:kept]
        work.take_back(batch[kept:])
        work.record(chance.expovariate(1000))
    assert ran == names
