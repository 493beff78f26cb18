"""A device that dies during a run."""

import pytest

from support.cards import TOY
from support.project import THIS_PYTHON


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


def test_a_card_that_is_listed_but_fails_its_health_command_is_retired(project, cards):
    project.write(
        "t/test_a.py",
        """
        def test_first():
            open("../cards/0", "w").write("ECC errors")
            raise RuntimeError("CUDA error: device-side assert triggered")
        def test_second(): pass
        """,
    )
    health = ["sh", "-c", f"! grep . '{project.path}/cards/'$TOY_MASK >&2"]
    backends = {"toy": TOY["toy"] | {"health": health}}
    project.matrix(THIS_PYTHON | {"backend": "toy"}, backends=backends)
    ran = project.run(env={"TOY_MASK": "0"})
    assert (ran.code, "its health command failed: ECC errors" in ran.stdout) == (3, True), ran
    assert ran.by_name("outcome") == {"test_first": "failed", "test_second": "not-run"}
