"""The lanes, bars and restarts of the timeline."""

from orchestrator.model.attempt import Attempt
from orchestrator.pipeline.summary import summarise
from orchestrator.reports.timeline import timeline_of
from support.journals import STARTED, write_run


def process(number, start, seconds, outcome="passed", device="0"):
    return Attempt(
        "a.py",
        f"test_{number}",
        outcome,
        duration=seconds,
        started=STARTED + start,
        process=number,
        worker=0,
        device=device,
    )


def timeline(tmp_path, *attempts):
    return timeline_of(summarise(write_run(tmp_path, {("e", "s"): attempts}, "xpu")))


def test_the_timeline_marks_restarts_and_cuts_the_wait_for_a_resume(tmp_path):
    drawn = timeline(
        tmp_path, process(1, 0, 25, "crashed"), process(2, 25, 25), process(3, 9050, 50)
    )
    (lane,) = drawn.lanes
    assert [(bar.left, bar.right) for bar in lane.bars] == [(0, 25), (25, 50), (50, 100)]
    assert [(each.left, each.result.last.name) for each in lane.restarts] == [(25, "test_1")]
    assert drawn.pauses == [(50, 9000)]


def test_shards_that_ran_at_once_get_a_lane_each(tmp_path):
    lanes = timeline(
        tmp_path,
        process(1, 0, 9, device="10"),
        process(2, 0, 9, device="2"),
        process(3, 1, 9, device="2"),
    ).lanes
    assert [lane.name for lane in lanes] == ["xpu:2", "xpu:2 (2)", "xpu:10"]


def test_thousands_of_restarts_are_counted_but_not_all_drawn(tmp_path):
    (lane,) = timeline(tmp_path, *(process(n, n, 1, "crashed") for n in range(1, 2001))).lanes
    assert max(len(lane.bars), len(lane.restarts)) <= 200
    assert sum(each.count for each in lane.restarts) == sum(bar.tests for bar in lane.bars) == 2000
