"""A device that dies during a run."""

import pytest


@pytest.mark.parametrize(("mask", "code"), [("0,1", 1), ("0", 3)])
def test_a_dead_device_is_retired_and_its_work_moves(project, cards, mask, code):
    project.write(
        "t/test_a.py",
        """
        import os, time, pytest
        @pytest.mark.parametrize("n", range(12))
        def test_it(n):
            time.sleep(0.1)
            if os.environ["TOY_MASK"] == "0":
                os.remove("../cards/0")
                raise RuntimeError("CUDA error: device-side assert triggered")
        """,
    )
    cards()
    ran = project.run(env={"TOY_MASK": mask})
    assert (ran.code, "device 0 was retired" in ran.stdout) == (code, True), ran
    assert sorted(ran.by_id("outcome").values()) == [
        "failed",
        *["passed" if code == 1 else "not-run"] * 11,
    ]
