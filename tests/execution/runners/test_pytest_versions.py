"""Each pytest that suites use, with the plugins that their settings name, on old and new Pythons."""

import pytest

from support.brackets import write_bracketed
from support.faults import wrong_outcomes
from support.project import FAULTS

pytestmark = pytest.mark.slow

PLUGINS = ["pytest-xdist", "pytest-timeout", "pytest-rerunfailures"]
SETTINGS = """
    [pytest]
    addopts = -n 2 --dist loadfile --timeout 2 --reruns 1 --only-rerun Shaky -x --strict-markers
    log_file = own.log
"""
TESTS = """
    import logging, os, time, unittest, pytest
    class Shaky(Exception): pass
    def test_fails():
        assert 1 == 2
    def test_passes(tmp_path, capfd):
        print("said")
        logging.error("logged")
        assert capfd.readouterr().out == "said\\n" and os.path.basename(os.getcwd()) == "t"
    def test_passes_on_the_plugins_rerun():
        if not os.path.exists("tried"):
            open("tried", "w").close()
            raise Shaky
    def test_meets_the_plugins_timeout():
        time.sleep(60)
    @pytest.mark.timeout(1, method="thread")
    def test_meets_the_plugins_other_timeout():
        time.sleep(60)
    class TestOld(unittest.TestCase):
        def test_subtests(self):
            for number in range(3):
                with self.subTest(number):
                    self.assertNotEqual(number, 1)
        @unittest.expectedFailure
        def test_expected(self):
            self.fail()
"""


@pytest.mark.parametrize(
    ("version", "python"), [("7.0.1", "3.9"), ("7.*", "3.10"), ("8.*", "3.12"), ("9.*", "3.13")]
)
def test_outcomes_do_not_depend_on_the_version(project, version, python):
    project.write("t/pytest.ini", SETTINGS)
    project.write("t/test_a.py", TESTS)
    project.write("u/test_b.py", "def teardown_module(): assert 0\ndef test_leaks(): pass")
    project.write("t/conftest.py", "def pytest_unconfigure():\n    open('ended', 'w').close()")
    bracketed = write_bracketed(project, "b")
    project.matrix(
        {"python": python, "packages": [f"pytest=={version}", *PLUGINS]},
        suites={
            "s": {"dir": "t", "tests": ["test_a.py"]},
            "teardown": {"dir": "u"},
            "brackets": {"dir": "b"},
            "faults": {"dir": str(FAULTS), "timeout": 3},
        },
    )
    ran = project.run("--workers", "3")
    faults = [each for each in ran.results if each["suite"] == "faults"]
    assert (ran.code, len(faults), wrong_outcomes(faults)) == (1, 35, {}), ran
    assert bracketed == {
        each["id"]: each["outcome"] for each in ran.results if each["suite"] == "brackets"
    }
    own = (each for each in ran.results if each["suite"] in ("s", "teardown"))
    assert {each["id"].split("::")[-1]: (each["outcome"], each["verdict"]) for each in own} == {
        "(teardown)": ("failed", "new"),
        "test_leaks": ("passed", "ok"),
        "test_fails": ("failed", "new"),
        "test_passes": ("passed", "ok"),
        "test_passes_on_the_plugins_rerun": ("passed", "flaky"),
        "test_meets_the_plugins_timeout": ("timeout", "new"),
        "test_meets_the_plugins_other_timeout": ("timeout", "new"),
        "test_subtests": ("failed", "new"),
        "test_expected": ("xfailed", "ok"),
    }
    assert "spawned" not in ran.stdout
    assert "logged" in (project.path / "t" / "own.log").read_text()
    assert (project.path / "t" / "ended").exists()
