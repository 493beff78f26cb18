"""The checkouts of an environment's sources."""

import pytest

from support.packages import Repo, make_wheel
from support.project import THIS_PYTHON
from support.suites import PASSES


def test_two_commits_of_nested_repositories_give_two_right_results(project, wheels, repo, tmp_path):
    ops = Repo(tmp_path / "ops")
    test = "import pathlib, lib\ndef test_it():\n    assert pathlib.Path('../../../answer').read_text() + lib.__version__ == '{}'\n"
    pins = {
        version: ops.commit({"test/test_a.py": test.format(expected)})
        for version, expected in (("1", "a1"), ("2", "wrong"))
    }
    environments = {}
    for version, answer in (("1", "a"), ("2", "b")):
        make_wheel(wheels, "lib", version)
        outer = {
            "url": str(repo.path),
            "commit": repo.commit({"answer": answer, "third_party/xpu.txt": pins[version]}),
        }
        inner = {
            "url": str(ops.path),
            "commit_from": "pytorch/third_party/xpu.txt",
            "path": "pytorch/third_party/ops",
        }
        environments[f"v{version}"] = {
            "packages": [f"lib=={version}"],
            "sources": {"pytorch": outer, "ops": inner},
        }
    project.write(
        "m.yaml", {"environments": environments, "suites": {"s": {"source": "ops", "dir": "test"}}}
    )
    ran = project.run()
    assert ran.code == 1, ran
    assert ran.by_id("outcome", "v1") == {"test_a.py::test_it": "passed"}
    assert "'b2' == 'wrong'" in ran.by_name("message", "v2")["test_it"]


@pytest.mark.slow
def test_what_tests_do_to_a_checkout_never_reaches_the_next_run(project, repo):
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},t/submodule")
    (repo.path / "t" / "submodule").mkdir(parents=True)
    commit = repo.commit(
        {
            ".gitignore": "ignored",
            "t/data": "clean",
            "t/gone": "",
            "big/file": "",
            "top": "",
            "t/test_a.py": """
                import os, pathlib, subprocess
                def test_it():
                    litter = ["ignored", "new", "submodule/x", "../big/file", "../../outside"]
                    assert [each for each in litter if os.path.exists(each)] == []
                    assert open("data").read() == "patched\\n" and os.path.exists("../top")
                    assert subprocess.getoutput("git rev-parse HEAD") == os.environ["COMMIT"]
                    os.remove("gone")
                    os.makedirs("../big", exist_ok=True)
                    for each in [*litter, "data"]:
                        pathlib.Path(each).write_text("dirty")
                    subprocess.check_call("git -c user.name=a -c user.email=a commit -qam x".split())
                """,
        }
    )
    patch = (
        "--- a/t/data\n+++ b/t/data\n@@ -1 +1 @@\n-clean\n\\ No newline at end of file\n+patched\n"
    )
    project.write("fix.patch", patch.replace("\n", "\r\n").encode())
    source = {"url": str(repo.path), "sparse": ["t"], "patches": ["fix.patch"]}
    project.matrix(
        THIS_PYTHON | {"sources": {"r": source}, "env": {"COMMIT": commit}}, {"source": "r"}
    )
    for _ in range(2):
        assert (ran := project.run()).code == 0, ran.results
    project.write("fix.patch", patch.replace("-clean", "-other"))
    assert "fix.patch does not apply" in project.run().stderr


@pytest.mark.slow
def test_settings_of_a_project_that_holds_the_cache_do_not_apply(project, repo):
    repo.commit({"test_a.py": PASSES})
    project.variables["ORCHESTRATOR_CACHE_DIR"] = str(project.path / "cache")
    project.write("pytest.ini", "[pytest]\naddopts = -k nothing")
    project.matrix(
        THIS_PYTHON | {"sources": {"r": {"url": str(repo.path)}}}, {"source": "r", "dir": "."}
    )
    assert project.run().by_id("outcome") == {"test_a.py::test_it": "passed"}


def test_it_says_when_torch_xpu_ops_is_not_the_one_in_the_wheel(project, wheels, repo, tmp_path):
    ops = Repo(tmp_path / "ops")
    inside, other = ops.commit({"a": "1"}), ops.commit({"a": "2"})
    make_wheel(
        wheels,
        "torch",
        "2.8.0",
        {"torch/version.py": f"git_version = '{repo.commit({'third_party/xpu.txt': inside})}'"},
    )
    project.write("t/test_a.py", PASSES)
    for commit in (inside, other):
        pinned = {
            "url": str(ops.path),
            "commit": commit,
            "path": "pytorch/third_party/torch-xpu-ops",
        }
        project.matrix(
            {
                "torch": "2.8.0",
                "sources": {
                    "pytorch": {"url": str(repo.path), "commit_from": "wheel"},
                    "torch-xpu-ops": pinned,
                },
            }
        )
        summary = (project.run().folder / "summary.md").read_text()
        assert (f"built with {inside[:12]}: this changes only the tests" in summary) == (
            commit == other
        )
