"""The order and the batches in which tests are handed out."""

import random

import pytest

from orchestrator.execution.work_queue import FileWork, WorkQueue
from orchestrator.model.job import FileTimes


def test_the_longest_files_and_tests_go_first():
    queue = WorkQueue()
    times = {
        "short": FileTimes(total=1, count=9),
        "long": FileTimes(total=60, count=4, slow={"c": 20, "d": 39}),
    }
    queue.add({"short": 9, "long": 1, "unknown": 1}, times, longest_first=True)
    order = []
    while work := queue.next_file(load_together=False, now=0):
        queue.begin(work)
        order.append(work)
    assert [work.file for work in order] == ["unknown", "long", "short"]
    order[1].load("abcd", longest_first=True)
    assert list(order[1].pending) == list("dcab")
    assert order[1].batch(100, 1, 0, 0) == ["d"]


@pytest.mark.parametrize("seed", range(30))
def test_batches_hand_out_each_test_once_whatever_comes_back(seed):
    chance, work = random.Random(seed), FileWork("f")
    names = [str(number) for number in range(chance.randrange(3000))]
    work.load(names, longest_first=False)
    ran, size = [], 0
    while work.pending:
        size = len(batch := work.batch(size, chance.randint(1, 8), chance.choice([0, 0.3]), 0))
        kept = chance.randint(1, size)
        ran += batch[:kept]
        work.take_back(batch[kept:])
        work.record(chance.expovariate(1000))
    assert ran == names
