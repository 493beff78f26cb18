"""Which tests share a process, and how often imports are paid for."""

import pytest

from support.suites import CRASHES

LOGS_IMPORT = "open('imports', 'a').write(__name__ + ' ')\n"


def imports(project):
    return (project.path / "t" / "imports").read_text().split()


def test_imports_are_paid_once_and_files_share_no_state(project):
    project.write("t/heavy.py", LOGS_IMPORT + "users = []")
    for name in "ab":
        project.write(
            f"t/test_{name}.py",
            LOGS_IMPORT
            + CRASHES
            + "import heavy\nheavy.users.append(1)\ndef test_alone():\n    assert heavy.users == [1]",
        )
    project.matrix(suite={"preload": ["heavy"], "env": {"PYTHONPATH": "."}})
    ran = project.run("--workers", "2")
    assert sorted(imports(project)) == ["heavy", "test_a", "test_b"]
    assert sorted(ran.by_id("outcome").values()) == ["crashed"] * 6 + ["passed"] * 2


@pytest.mark.parametrize("restart", ["auto", "spawn"])
def test_two_tests_of_one_file_run_side_by_side_on_shared_cores(project, restart):
    project.write(
        "t/test_a.py",
        """
        import os, time, pytest
        @pytest.mark.parametrize(("mine", "other"), ["ab", "ba"])
        def test_meets(mine, other):
            assert int(os.environ["OMP_NUM_THREADS"]) <= max(len(os.sched_getaffinity(0)) // 2, 1)
            open(mine, "w").close()
            while not os.path.exists(other):
                time.sleep(0.01)
        """,
    )
    project.matrix(suite={"timeout": 30, "restart": restart})
    assert project.run("--workers", "2").code == 0


def test_a_spare_starts_while_a_core_is_idle(project):
    project.write("t/heavy.py", LOGS_IMPORT)
    project.write(
        "t/test_a.py",
        "import time\ndef test_it():\n    while len(open('imports').read().split()) < 2:\n        time.sleep(0.01)",
    )
    project.matrix(
        suite={
            "tests": ["test_a.py"],
            "preload": ["heavy"],
            "env": {"PYTHONPATH": "."},
            "restart": "spawn",
            "timeout": 30,
        }
    )
    assert project.run("--workers", "1").code == 0
