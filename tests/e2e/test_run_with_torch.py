"""What only real torch can show."""

import subprocess
import sys
from collections import Counter

import pytest

from support.packages import Repo
from support.project import ROOT, TORCH, absent

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("torch_python")]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_smoke_matrix(project, tmp_path, source):
    def uv(*arguments):
        subprocess.run([sys.executable, "-m", "uv", "-q", *arguments], check=True)

    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        repo = Repo(tmp_path / "copy")
        repo.git("--work-tree", str(ROOT), "add", "-A")
        repo.git("commit", "-qm", "copy")
        requirement = f"git+{repo.path.as_uri()}"
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv("pip", "install", "--python", tmp_path / "venv", requirement)
    # Each source runs one of the two cells.
    cells = ["--cell", "*=native" if source == "git" else "*=default"]
    process = subprocess.Popen(
        [tmp_path / "venv/bin/orchestrate", "run", "--out", "out", *cells],
        cwd=project.path,
        env=project.variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    ran = project.finish(process, "out", stdin=None)
    assert ran.code == 0, ran
    passed = Counter((r["cell"], r["suite"]) for r in ran.results if r["outcome"] == "passed")
    counts = [count for (_, suite), count in passed.items() if suite == "smoke"]
    assert len(counts) == 1 and counts[0] >= 300


def test_a_file_that_started_openmp_is_forked_and_does_not_hang(project):
    body = """
        import os, pytest, torch
        torch.ones(500, 500).softmax(0)
        IMPORTER = os.getpid()

        @pytest.mark.parametrize("n", range(4))
        def test_parallel(n):
            assert torch.get_num_threads() == 2 and os.getpid() != IMPORTER
            assert torch.ones(500, 500).softmax(0).sum().round() == 500
    """
    project.write("t/test_a.py", body)
    project.matrix(TORCH, {"env": {"OMP_NUM_THREADS": 2}, "timeout": 60})
    assert Counter(project.run().by_id("outcome").values()) == {"passed": 4}


def test_a_torch_that_cannot_see_the_device_is_never_green(project):
    project.write("t/test_a.py", "def test_nothing(): pass")
    backends = {"xpu": {"devices": ["echo", "0"]}}
    project.matrix(TORCH | {"backend": "xpu"}, {"tests": "test_a.py"}, backends=backends)
    ran = project.run()
    assert (ran.code, set(ran.by_id("outcome").values()), "xpu" in ran.stdout) == (
        3,
        {"not-run"},
        True,
    )


def test_the_gtest_programs_of_the_wheel_run_test_by_test(project):
    suite = {"runner": "gtest", "dir": "{site_packages}/torch", "tests": ["bin/test_api"]}
    project.matrix(TORCH, suite | {"select": "TensorOptionsTest"})
    ran = project.run()
    if "has no such file" in ran.stdout:
        absent("this torch wheel ships no test programs")
    listing = project.call(
        "shell", "m.yaml", "--", "bin/test_api", "--gtest_filter=TensorOptionsTest.*"
    )
    assert (ran.code, len(ran.results)) == (0, listing.stdout.count("[       OK ]"))
