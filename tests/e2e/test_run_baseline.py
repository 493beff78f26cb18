"""`--baseline`, over two nights of one suite."""

import shutil

import pytest

from support.nights import short


@pytest.mark.slow
@pytest.mark.parametrize("baseline", ["run1", "1.xml"])
def test_a_baseline_excuses_only_what_failed_in_the_same_way(lab, baseline):
    ran = lab.run("--baseline", baseline)
    verdicts = {short(id): each for id, each in ran.by_id("verdict").items() if each != "ok"}
    assert (ran.code, verdicts) == (
        1,
        {
            "test_breaks": "new",
            "test_other_cause": "new",
            "test_still_fails": "known",
            "test_mended": "fixed",
        },
    )
    assert "the suite shrank from 9 to 7 tests" in ran.stdout and "test_vanishes_too" in ran.stdout


@pytest.mark.slow
def test_a_run_keeps_its_baseline_and_merge_takes_one(lab, tmp_path):
    earlier = shutil.copytree(lab.path / "run2", tmp_path / "earlier")
    ran = lab.run("--baseline", earlier, "--shard", "1/1")
    shutil.rmtree(earlier)
    assert (ran.code, lab.call("merge", ran.folder, "--out", tmp_path / "a").code) == (0, 0)
    assert lab.call("merge", ran.folder, "--baseline", "run1", "--out", tmp_path / "b").code == 1
