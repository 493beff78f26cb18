"""What holds for a venv, a conda environment, a container and an existing environment alike."""

import shutil
import signal
from collections import Counter

from support.faults import wrong_outcomes
from support.project import wait_until

SECRET = "correct-horse-battery"
SUITE = """
    import getpass, os, subprocess, sys, tempfile, time
    import lib, pytest

    IMPORTED_BY = os.getpid()

    def test_passed__has_the_pinned_package():
        assert lib.__version__ == "1"

    def test_passed__is_at_the_pinned_commit():
        assert open("answer").read() == "pinned"

    def test_passed__finds_its_own_python_first():
        found = subprocess.check_output(["python", "-c", "import sys; print(sys.prefix)"], text=True)
        assert found.strip() == sys.prefix

    def test_passed__sees_the_matrix_and_not_the_caller():
        seen = {name: os.environ.get(name) for name in ("OWN", "ACTIVATED", "LEAK", "LANG")}
        assert seen == {"OWN": "a b", "ACTIVATED": "a b too", "LEAK": None, "LANG": "C.UTF-8"}

    def test_passed__has_a_name_and_places_to_write():
        assert getpass.getuser()
        for folder in (".", os.path.expanduser("~"), None):
            tempfile.TemporaryFile(dir=folder).close()

    def test_failed__with_a_secret():
        print(os.environ["TOKEN"])
        raise Exception(f"{len(os.environ['TOKEN'])} letters: {os.environ['TOKEN']}")

    def test_crashed__abort():
        os.abort()

    def test_passed__is_forked_after_the_crash():
        assert os.getpid() != IMPORTED_BY

    def test_timeout__sleeps():
        time.sleep(600)

    def test_skipped__by_itself():
        pytest.skip()
    """
STOPS_ONCE = """
    import os, time, pytest
    @pytest.mark.parametrize("n", range(3))
    def test_it(n):
        open("log", "a").write(f"{n} ")
        if n == 1 and not os.path.exists("waiting"):
            open("waiting", "w").close()
            time.sleep(600)
    """


def test_a_suite_gets_its_pins_and_variables_and_every_outcome(project, kind, repo):
    source = {
        "url": str(repo.path),
        "commit": repo.commit({"test_a.py": SUITE, "answer": "pinned"}),
    }
    repo.commit({"answer": "later"})
    project.write("set vars (x86).sh", 'export ACTIVATED="$OWN too"')
    settings = {"env": {"OWN": "a b"}, "pass_env": ["TOKEN"], "activate": ["set vars (x86).sh"]}
    model = {"runner": "command", "source": "r", "csv": {"file": "{out}/r.csv"}}
    model["command"] = "printf 'name,ms,token\\nmodel,2,%s' $TOKEN > {out}/r.csv"
    suites = {"s": {"source": "r", "timeout": 3}, "model": model}
    project.matrix(kind | settings | {"sources": {"r": source}}, suites=suites)
    assert project.call("lock", "m.yaml", env={"TOKEN": SECRET}).code == 0
    ran = project.run("--workers", "1", env={"LEAK": "1", "TOKEN": SECRET})
    *tests, model = ran.results
    assert (ran.code, len(tests), wrong_outcomes(tests)) == (1, 10, {}), ran
    assert (ran.folder / model["artifacts"] / "r.csv").read_text().endswith("model,2,***")
    assert ran.by_name("message")["test_failed__with_a_secret"] == "Exception: 21 letters: ***"
    assert ran.record["locks"]["e"]["packages"]["lib"]["version"] == "1"
    assert ran.record["hosts"]["e"]["cpu"]
    written = [file for file in project.path.rglob("*") if file.is_file()]
    assert [file for file in written if SECRET.encode() in file.read_bytes()] == []
    assert SECRET not in ran.said


def test_an_interrupted_run_resumes_and_then_needs_only_the_cache(project, kind, wheels):
    project.write("t/test_a.py", STOPS_ONCE)
    project.matrix(kind)
    process = project.start("run", "m.yaml", "--out", "out", "--workers", "1")
    wait_until((project.path / "t" / "waiting").exists, 300)
    process.send_signal(signal.SIGTERM)
    assert project.finish(process).code == 130
    shutil.rmtree(wheels)
    resumed = project.resume("out")
    assert (resumed.code, len(resumed.by_id()), "building" in resumed.stderr) == (0, 3, False), (
        resumed
    )
    assert Counter((project.path / "t" / "log").read_text().split()) == Counter("0112")
    script = "python -c 'import lib; print(lib.__version__)'; ls test_*; exit 5"
    shell = project.call("shell", "m.yaml", "--offline", stdin=script)
    assert (shell.code, shell.stdout, shell.stderr) == (5, "1\ntest_a.py\n", "")


def test_a_failing_activation_script_fails_the_cell(project, kind):
    project.write("t/test_a.py", "def test_it(): pass")
    project.write("licence.sh", "echo no licence; return 4")
    project.matrix(kind | {"activate": ["licence.sh"]})
    ran = project.run()
    assert (ran.code, "failed with status 4:\nno licence" in ran.record["problems"]["e"]) == (
        3,
        True,
    )
