"""`run`: what overlaps, and what must not. A test that waits for another proves an overlap."""

import pytest

from support.cards import TOY
from support.project import THIS_PYTHON

WAITING = """
import os, threading, time, pytest
threading.Thread(target=time.sleep, args=[600], daemon=True).start()  # so it cannot be forked
def mark(name):
    open(os.path.join(os.environ["MARKS"], name), "a").write("x")
def wait_for(name, times=1):
    path = os.path.join(os.environ["MARKS"], name)
    while not os.path.exists(path) or os.path.getsize(path) < times:
        time.sleep(0.01)
"""
LOGS_SPANS = """
import time, pytest
@pytest.fixture(autouse=True)
def span(request):
    began = time.time()
    yield time.sleep(0.15)
    open("spans", "a").write(f"{request.node.nodeid} {began} {time.time()}\\n")
@pytest.mark.parametrize("n", range(4))
def test_it(n): pass
"""


@pytest.fixture
def night(project, cards):
    def run(suites, mask="0,1", environment=None, **top):
        own = {"backend": "toy", "env": {"MARKS": str(project.path)}} | (environment or {})
        suites = {name: {"dir": "t", "timeout": 30} | each for name, each in suites.items()}
        matrix = {"backends": TOY, "environments": {"e": THIS_PYTHON | own}, "suites": suites}
        project.write("m.yaml", matrix | top)
        return project.run(env={"TOY_MASK": mask})

    return run


def beside_each(project):
    """For each test that ran, those that ran at the same time, itself included."""
    spans = [line.split() for line in (project.path / "t/spans").read_text().splitlines()]
    return [
        (id, [other for other, start, end in spans if float(start) <= float(began) < float(end)])
        for id, began, _ in spans
    ]


def test_suites_and_cells_do_not_wait_for_each_other(project, night):
    project.write(
        "t/test_a.py", WAITING + "def test_it():\n    mark('all')\n    wait_for('all', 4)"
    )
    suites = {"first": {"tests": "test_a.py"}, "second": {"tests": "test_a.py"}}
    ran = night(suites, mask="0,1,2,3", axes={"env.CELL": [1, 2]})
    assert (ran.code, sorted(each["device"] for each in ran.results)) == (0, list("0123")), ran


def test_suites_that_overlap_have_checkouts_of_their_own(project, night, repo):
    body = "def test_it():\n    open('dirt', 'x')\n    mark('both')\n    wait_for('both', 2)"
    repo.commit({"test_a.py": WAITING + body})
    suite = {"source": "code", "dir": "."}
    ran = night(
        {"a": suite, "b": suite}, environment={"sources": {"code": {"url": str(repo.path)}}}
    )
    assert (ran.code, len(ran.results)) == (0, 2), ran


def test_the_next_file_loads_while_a_test_runs(project, night):
    project.write("t/test_a.py", WAITING + "def test_it():\n    wait_for('b is loaded')")
    project.write("t/test_b.py", WAITING + "mark('b is loaded')\ndef test_it(): pass")
    assert night({"s": {"tests": ["test_a.py", "test_b.py"]}}, mask="0").code == 0
    assert (project.path / "b is loaded").read_text() == "x"


def test_after_a_crash_a_replacement_loads_while_a_test_runs(project, night):
    project.write(
        "t/test_a.py",
        WAITING
        + "mark('loads')\ndef test_crashes():\n    time.sleep(1)\n    os.abort()\n"
        + "def test_waits():\n    wait_for('loads', 3)\ndef test_last(): pass",
    )
    outcomes = night({"s": {"tests": "test_a.py"}}, mask="0").by_id("outcome")
    assert list(outcomes.values()) == ["crashed", "passed", "passed"]


def test_a_suite_can_refuse_loading_ahead(project, night):
    project.write(
        "t/test_a.py", "import os, time\ndef test_it():\n    time.sleep(1.5)\n    os.mkdir('done')"
    )
    project.write("t/test_b.py", "import os\nassert os.path.isdir('done')\ndef test_it(): pass")
    project.write("t/conftest.py", "open('loads', 'a').write('x')")
    ran = night({"s": {"tests": ["test_a.py", "test_b.py"], "load_ahead": False}}, mask="0")
    assert (ran.code, (project.path / "t/loads").read_text()) == (0, "xx")


def test_quick_tests_do_not_wait_behind_a_slow_one_of_their_batch(project):
    project.write(
        "t/test_a.py",
        """
        import os, time, pytest
        @pytest.mark.parametrize("n", range(300))
        def test_it(n):
            while n == 100 and os.path.getsize("done") < 299:
                time.sleep(0.01)
            open("done", "a").write("x")
        """,
    )
    project.matrix(suite={"timeout": 30})
    assert project.run("--workers", "2").code == 0
    assert (project.path / "t/done").stat().st_size == 300


def test_on_the_cpu_a_second_worker_does_not_wait_for_a_slow_import(project):
    project.write(
        "t/test_a.py", WAITING + "mark('loads')\nwait_for('loads', 2)\ndef test_it(): pass"
    )
    project.matrix(THIS_PYTHON | {"env": {"MARKS": str(project.path)}}, {"timeout": 30})
    assert project.run("--workers", "2").code == 0


def test_workers_limits_a_file_and_a_suite(project):
    for name in "abc":
        project.write(f"t/test_{name}.py", LOGS_SPANS)
    project.matrix(suite={"workers": 2, "files": {"test_[ab].py": {"workers": 1}}})
    assert project.run("--workers", "4").code == 0
    crowds = [others for _, others in beside_each(project)]
    assert max(map(len, crowds)) == 2
    assert max(sum("test_c" not in id for id in others) for others in crowds) == 1


def test_a_serial_test_has_the_host_to_itself(project, night):
    marked = "@pytest.mark.serial\n@pytest.mark.parametrize('n', 'xy')\ndef test_big(n): pass\n"
    for name in "ab":
        project.write(f"t/test_{name}.py", LOGS_SPANS + marked)
    ran = night({"a": {"tests": "test_a.py"}, "b": {"tests": "test_b.py"}})
    assert (ran.code, len(ran.results)) == (0, 12), ran
    assert {len(others) for _, others in beside_each(project) if "big" in str(others)} == {1}


def test_tests_that_only_one_card_collects_run_there(project, night):
    project.write(
        "t/test_a.py",
        WAITING
        + """
HAS_FP64 = os.environ["TOY_MASK"] == "1"
if HAS_FP64:
    wait_for("card 0 has collected")
@pytest.mark.parametrize("n", range(4))
@pytest.mark.parametrize("dtype", ["fp32", "fp64"][: 1 + HAS_FP64])
def test_it(dtype, n):
    mark("card 0 has collected")
    mark(f"ran on {os.environ['TOY_MASK']}")
    wait_for("ran on 1")
""",
    )
    ran = night({"s": {"tests": "test_a.py"}})
    devices = {each["device"] for each in ran.results if "fp64" in each["id"]}
    assert (ran.code, len(ran.by_id()), devices) == (0, 8, {"1"}), ran
    assert "workers collected different tests from test_a.py" in ran.stdout
