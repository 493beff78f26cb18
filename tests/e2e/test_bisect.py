"""`bisect` over commits, nightlies and the pins of two runs."""

import math
import signal
import sys

import pytest

from orchestrator.runs.folder import RunFolder
from orchestrator.verdicts.snapshot import load_snapshot
from support.packages import Repo, make_wheel, write_index
from support.project import THIS_PYTHON, wait_until

TEST = "test_a.py::test_it"
PASSES, FAILS = "def test_it():\n    pass\n", "def test_it():\n    assert 1 == 2\n"


def bisect(project, *arguments, test=TEST):
    return project.call("bisect", *arguments, "--test", test, "--json")


def between(project, good, bad, *more, pin=("--source", "lib")):
    return bisect(project, "m.yaml", *pin, "--good", good, "--bad", bad, *more)


def results(ran):
    return [line["result"] for line in ran.lines if "step" in line]


def source_matrix(project, repo, **source):
    sources = {"lib": {"url": str(repo.path), **source}}
    project.matrix({**THIS_PYTHON, "sources": sources}, {"source": "lib", "dir": "."})


def history(repo, *tests):
    return [repo.commit({"test_a.py": test}) for test in tests]


def test_a_planted_commit_is_found_past_an_unbuildable_one(project, repo):
    commits = [
        repo.commit({"test_a.py": FAILS if at >= 11 else PASSES, "x": "b\n" if at == 8 else "a\n"})
        for at in range(17)
    ]
    project.write("x.patch", "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+patched\n")
    source_matrix(project, repo, patches=["x.patch"])
    ran = between(project, commits[0][:8], "main")
    assert (ran.code, ran.lines[-1]) == (0, {"pin": "lib", "culprit": commits[11]}), ran
    assert results(ran)[:3] == ["bad", "good", "skipped"]
    assert len(results(ran)) <= 2 + math.log2(16) + 2
    assert "assert 1 == 2" in ran.stderr
    [skipped] = [line for line in ran.stderr.splitlines() if ": skipped: " in line]
    assert not skipped.endswith(":")


@pytest.mark.slow
def test_steps_that_cannot_tell_leave_several_candidates(project, repo):
    skips = "import pytest\ndef test_it():\n    pytest.skip()\n"
    commits = history(repo, PASSES, "def broken(", "def test_other(): pass", skips, FAILS)
    source_matrix(project, repo)
    ran = between(project, commits[0], commits[-1])
    assert ran.code == 3, ran
    assert ran.lines[-1] == {"pin": "lib", "culprit": None, "candidates": commits[1:]}


@pytest.mark.slow
def test_a_broken_import_is_the_failure_if_the_bad_end_has_it(project, repo):
    commits = history(repo, PASSES, "import absent", "import absent")
    source_matrix(project, repo)
    ran = project.call(
        "bisect", "m.yaml", "--test", TEST, "--source", "lib", "--good", commits[0], "--bad", "main"
    )
    assert ran.stdout.startswith(
        f"First bad: lib {commits[1]} change\nLast good: lib {commits[0]}"
    ), ran


@pytest.mark.slow
def test_the_culprit_is_found_inside_a_merged_branch(project, repo):
    good = repo.commit({"test_a.py": PASSES})
    repo.git("checkout", "-qb", "side")
    side = history(repo, PASSES, FAILS, FAILS)
    repo.git("checkout", "-q", "main")
    repo.commit({"other": "1"})
    repo.git("merge", "-q", "--no-edit", "side")
    source_matrix(project, repo)
    assert between(project, good, "main").lines[-1]["culprit"] == side[1]


@pytest.mark.slow
def test_wrong_ends_are_refused_with_their_reason(project, repo):
    commits = history(repo, FAILS, FAILS, PASSES)
    source_matrix(project, repo)
    for good, bad, said in (
        (commits[0], commits[1], "fails at the good end"),
        (commits[1], commits[2], "passes at the bad end"),
        (commits[2], commits[0], "Swap --good and --bad"),
        (commits[2], "main", "are both"),
        ("nowhere", "main", "no commit, tag or branch 'nowhere'"),
    ):
        ran = between(project, good, bad)
        assert (ran.code, said in ran.stderr) == (2, True), ran
    assert "Did you mean 'lib'" in between(project, "a", "b", pin=("--source", "libb")).stderr
    assert "cannot be changed" in between(project, "1", "2", pin=("--package", "x")).stderr


@pytest.mark.slow
def test_a_test_on_a_skip_list_is_still_bisected(project, repo):
    commits = history(repo, PASSES, FAILS)
    project.write(
        "known.yaml",
        {"version": 1, "rules": [{"tests": [TEST], "expect": "skip", "reason": "broken"}]},
    )
    suite = {
        "source": "lib",
        "dir": ".",
        "expectations": ["known.yaml", "{source}/later.py"],
        "min_tests": 9,
    }
    project.matrix({**THIS_PYTHON, "sources": {"lib": {"url": str(repo.path)}}}, suite)
    assert between(project, *commits).lines[-1]["culprit"] == commits[1]


@pytest.mark.slow
def test_a_step_keeps_the_tolerances_of_a_python_list(project, repo):
    commits = history(repo, PASSES, FAILS)
    project.write("config.py", "TEST_PRECISIONS = {'test_it': 0.25}")
    suite = {"source": "lib", "dir": ".", "expectations": ["config.py", "{source}/later.yaml"]}
    project.matrix({**THIS_PYTHON, "sources": {"lib": {"url": str(repo.path)}}}, suite)
    step = RunFolder.open(project.path / between(project, *commits).lines[0]["run"])
    [entry] = load_snapshot(step.expectations("e", "s")).entries
    assert entry.tolerance == {"atol": 0.25, "rtol": 0.25}
    (project.path / "config.py").unlink()
    assert between(project, *commits).code == 2


@pytest.mark.slow
def test_repeats_catch_a_test_that_fails_only_at_times(project, repo, tmp_path):
    every_second_time = (
        f"def test_it():\n    with open({str(tmp_path / 'count')!r}, 'a') as file:\n"
        "        file.write('x')\n        assert file.tell() % 2\n"
    )
    commits = history(repo, PASSES, every_second_time, every_second_time)
    source_matrix(project, repo)
    assert between(project, commits[0], "main", "--repeat", 2).lines[-1]["culprit"] == commits[1]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_same_command_goes_on_after_an_interruption(project, repo, tmp_path):
    log, waiting = tmp_path / "log", tmp_path / "waiting"
    template = f"""
        import pathlib, time
        def test_it():
            if AT == 2 and not pathlib.Path({str(waiting)!r}).exists():
                pathlib.Path({str(waiting)!r}).touch()
                time.sleep(60)
            with open({str(log)!r}, "a") as file:
                file.write("AT")
            assert AT < 3
    """
    commits = history(repo, *(template.replace("AT", str(at)) for at in range(5)))
    source_matrix(project, repo)
    arguments = "m.yaml", "--source", "lib", "--good", commits[0], "--bad", "main"
    process = project.start("bisect", *arguments, "--test", TEST)
    wait_until(waiting.exists)
    process.send_signal(signal.SIGINT)
    assert project.finish(process).code == 130
    repo.commit({"test_a.py": PASSES})  # the branch moves on meanwhile
    assert bisect(project, *arguments).lines[-1]["culprit"] == commits[3]
    assert log.read_text() == "4023"


def nightlies(project, repo, tmp_path, first_bad, count):
    """Each wheel names its commit and its triton, and the test checks that they came along."""
    versions = [f"2.9.0.dev202507{day + 10}+xpu" for day in range(count)]
    for at, version in enumerate(versions):
        test = f"""
            import helper, torch, triton_xpu
            def test_it():
                assert (torch.__version__, triton_xpu.__version__) == ({version!r}, "3.{at}")
                assert helper.__version__ == "1.0"
                assert torch.works
        """
        files = {
            "torch/__init__.py": f"__version__ = {version!r}\nworks = {at < first_bad}\n",
            "torch/version.py": f"git_version = {repo.commit({'test_a.py': test})!r}\n",
        }
        needs = [f"triton-xpu==3.{at}", "helper", *["unpublished"] * (at == count // 2)]
        make_wheel(tmp_path / "nightly", "torch", version, files, needs)
        make_wheel(tmp_path / "nightly", "triton-xpu", f"3.{at}")
    index = str(write_index(tmp_path / "nightly"))

    def write_matrix(version):
        sources = {"pytorch": {"url": str(repo.path), "commit_from": "wheel"}}
        environment = {"torch": {"version": version, "index": index}, "sources": sources}
        project.matrix(environment, {"source": "pytorch", "dir": "."})

    return versions, write_matrix


def test_a_planted_nightly_is_found_and_only_what_follows_it_moves(project, wheels, repo, tmp_path):
    versions, write_matrix = nightlies(project, repo, tmp_path, first_bad=7, count=9)
    make_wheel(wheels, "helper", "1.0")
    write_matrix("nightly")
    assert project.call("lock", "m.yaml").code == 0
    make_wheel(wheels, "helper", "2.0")
    ran = between(project, "2.9.0.dev20250710", versions[-1], pin=("--package", "torch"))
    assert (ran.code, ran.lines[-1]) == (0, {"pin": "torch", "culprit": versions[7]}), ran
    assert results(ran)[:3] == ["bad", "good", "skipped"]
    assert len(results(ran)) <= 2 + math.log2(8) + 2
    assert "triton-xpu 3.6 -> 3.7" in ran.stderr


@pytest.mark.slow
def test_two_runs_keep_torch_with_what_follows_it(project, wheels, repo, tmp_path):
    versions, write_matrix = nightlies(project, repo, tmp_path, first_bad=1, count=4)
    make_wheel(wheels, "helper", "1.0")
    for version in (versions[0], "nightly"):
        write_matrix(version)
        project.run()
    ran = bisect(project, "run1", "run2")
    assert ran.lines[-1] == {"pin": "torch", "culprit": versions[1]}, ran
    assert "1 change: torch" in ran.stderr


def test_two_runs_give_the_guilty_package_and_its_version(project, wheels, repo):
    test = "import lib\ndef test_it():\n    assert float(lib.__version__) < 1.25\n"
    commits = history(repo, test, test)
    for minor in range(5):
        make_wheel(wheels, "lib", f"1.{minor}")
        make_wheel(wheels, "another", f"1.{minor}")
    for at, version in enumerate(("1.0", "1.4")):
        environment = {
            "packages": [f"lib=={version}", f"another=={version}"],
            "sources": {"tests": {"url": str(repo.path), "commit": commits[at]}},
            "env": {"NIGHT": at},
        }
        project.matrix(environment, {"source": "tests", "dir": "."})
        assert project.run().code == at
    ran = bisect(project, "run1", "run2")
    assert (ran.code, ran.lines[-1]) == (0, {"pin": "lib", "culprit": "1.3"}), ran
    assert "changed at the same step" not in ran.stderr
    assert "no result for" in bisect(project, "run1", "run2", test="test_b.py").stderr
    assert "do not differ in any pin" in bisect(project, "run2", "run2").stderr


@pytest.mark.slow
def test_two_runs_give_the_commit_that_raised_another_sources_pin(project, repo, tmp_path):
    inner = Repo(tmp_path / "inner")
    pins = history(inner, PASSES, FAILS)
    commits = [repo.commit({"pin.txt": pins[at >= 1]}) for at in range(4)]
    for commit in (commits[0], commits[-1]):
        sources = {
            "outer": {"url": str(repo.path), "commit": commit},
            "inner": {"url": str(inner.path), "commit_from": "outer/pin.txt"},
        }
        project.matrix({**THIS_PYTHON, "sources": sources}, {"source": "inner", "dir": "."})
        project.run()
    ran = bisect(project, "run1", "run2")
    assert ran.lines[-1] == {"pin": "outer", "culprit": commits[1]}, ran
    assert f"source inner {pins[0][:12]} -> {pins[1][:12]}" in ran.stderr


@pytest.mark.slow
def test_two_runs_give_a_guilty_variable(project):
    project.write("t/test_a.py", "import os\ndef test_it():\n    assert 'FAST' not in os.environ\n")
    for variables in ({"OTHER": 1}, {"OTHER": 2, "FAST": 1}):
        project.matrix({**THIS_PYTHON, "env": variables})
        project.run()
    assert bisect(project, "run1", "run2").lines[-1] == {"pin": "FAST", "culprit": "1"}


@pytest.mark.slow
def test_a_sources_requirements_follow_it_and_other_packages_stay(project, wheels, repo):
    test = """
        import lib, other
        def test_it():
            assert other.__version__ == "1.0" and lib.__version__ == "1.0"
    """
    for name, version in (("lib", "1.0"), ("lib", "2.0"), ("other", "1.0")):
        make_wheel(wheels, name, version)
    commits = [
        repo.commit({"test_a.py": test, "needs.txt": f"other\nlib=={version}"})
        for version in ("1.0", "1.0", "2.0")
    ]
    environment = {"sources": {"lib": {"url": str(repo.path)}}, "requirements": ["lib/needs.txt"]}
    project.matrix(environment, {"source": "lib", "dir": "."})
    assert project.call("lock", "m.yaml").code == 0
    make_wheel(wheels, "other", "2.0")
    ran = between(project, commits[0], "main")
    assert ran.lines[-1]["culprit"] == commits[2], ran
    assert ran.stderr.rstrip().endswith("may be the cause: lib 1.0 -> 2.0")
