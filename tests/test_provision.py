import json
import os
import shutil
import subprocess
import sys

import pytest

from orchestrator.errors import SetupError
from orchestrator.system.uv import Uv
from orchestrator.system.wheels import keep_wheel
from support.packages import Repo, make_wheel, write_index
from support.project import THIS_PYTHON, absent, wait_until
from support.servers import file_server
from support.sources import BUILDABLE

PASSES = "def test_it():\n    pass\n"
SHOWS_VARIABLES = (
    "import json, os\ndef test_it():\n    raise Exception(json.dumps(dict(os.environ)))\n"
)


def seen_variables(ran, cell=None):
    return json.loads(ran.by_name("message", cell)["test_it"].removeprefix("Exception: "))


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


@pytest.mark.parametrize("is_locked", [True, False])
def test_a_second_run_builds_nothing_and_needs_no_network(
    project, wheels, repo, tmp_path, is_locked
):
    project.use_empty_cache()
    make_wheel(tmp_path / "served", "torch", "2.8.0")
    write_index(tmp_path / "served")
    source = {
        "url": str(repo.path),
        "commit": repo.commit({"test_a.py": "import torch\n" + PASSES}),
    }
    with file_server(tmp_path / "served") as url:
        environment = {
            "torch": {"version": "2.8.0", "index": f"{url}/simple"},
            "sources": {"r": source},
        }
        project.matrix(environment, {"source": "r", "dir": "."})
        assert not is_locked or project.call("lock", "m.yaml").code == 0
        assert "building the environment" in project.run().stderr
    shutil.rmtree(repo.path)
    project.matrix(environment | {"env": {"NEW": "1"}}, {"source": "r", "dir": "."})
    for flags in ((), ("--offline",)):
        ran = project.run(*flags)
        assert (ran.code, "building" in ran.stderr) == (0, False), ran


def test_it_says_why_an_environment_is_built_again(project, wheels):
    project.use_empty_cache()
    project.write("t/test_a.py", "import lib\n" + PASSES)
    for version in "12":
        make_wheel(wheels, "lib", version)
        project.matrix({"packages": [f"lib=={version}"]})
        ran = project.run()
    assert "building the environment: lib 1 -> 2" in ran.stderr
    shutil.rmtree(next(project.cache.glob("environments/*/lib/*/site-packages/lib-2.dist-info")))
    ran = project.run()
    assert (ran.code, "was altered (lib 2 -> none)" in ran.stderr) == (0, True), ran


def test_two_runs_that_race_build_once(project, wheels):
    project.use_empty_cache()
    project.write("t/test_a.py", PASSES)
    project.matrix({})
    runs = [project.finish(each) for each in [project.start("run", "m.yaml") for _ in range(2)]]
    assert [ran.code for ran in runs] == [0, 0]
    assert sum("building the environment" in ran.stderr for ran in runs) == 1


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


@pytest.mark.slow
def test_an_existing_environment_is_checked_recorded_and_never_written(
    project, base_wheels, tmp_path
):
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", venv := tmp_path / "venv"], check=True
    )
    for wheel in base_wheels.iterdir():
        shutil.unpack_archive(wheel, next(venv.glob("lib/*/site-packages")), "zip")
    before = sorted(venv.rglob("*"))
    project.write("t/test_a.py", PASSES)
    project.matrix({"kind": "existing", "interpreter": str(venv)})
    ran = project.run()
    assert ran.record["locks"]["e"]["packages"]["pytest"]["version"] == pytest.__version__
    assert (ran.code, sorted(venv.rglob("*")), os.listdir(project.path / "t")) == (
        0,
        before,
        ["test_a.py"],
    )
    project.matrix(
        {"kind": "existing", "interpreter": str(venv), "torch": "2.8.0", "packages": ["pytest<7"]}
    )
    ran = project.run()
    assert ran.code == 3
    assert "torch: wanted ==2.8.0, found none" in ran.stderr
    assert f"pytest: wanted <7, found {pytest.__version__}" in ran.stderr


@pytest.mark.slow
def test_tests_see_only_the_documented_variables(project):
    project.write("t/test_a.py", SHOWS_VARIABLES)
    backends = {"toy": {"fallback": {"on": {"SWITCH": 1}, "off": {"SWITCH": 0}}}}
    environment = THIS_PYTHON | {
        "backend": "toy",
        "env": {"OWN": "a", "BOTH": "a"},
        "pass_env": ["PASSED"],
    }
    project.matrix(
        environment,
        {"env": {"BOTH": "b"}, "files": {"test_a.py": {"env": {"FILE": "c"}}}},
        backends=backends,
        axes={"fallback": ["on", "off"]},
    )
    ran = project.run(
        env={"LEAK": "1", "PASSED": "p", "PYTEST_ADDOPTS": "-k nothing", "PYTHONHASHSEED": "1"}
    )
    base = {
        "PATH",
        "HOME",
        "USER",
        "LOGNAME",
        "SHELL",
        "TMPDIR",
        "LANG",
        "VIRTUAL_ENV",
        "PYTHONPYCACHEPREFIX",
        "OMP_NUM_THREADS",
    }
    for cell, switch in (("e+fallback=on", "1"), ("e+fallback=off", "0")):
        own = {
            name: value
            for name, value in seen_variables(ran, cell).items()
            if name not in base and not name.startswith("PYTEST_")
        }
        assert own == {"OWN": "a", "BOTH": "b", "FILE": "c", "PASSED": "p", "SWITCH": switch}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "script", "failing"),
    [
        (
            "set vars (x86).sh",
            'echo noise; export SET="a b$#"; export PATH="/extra:$PATH"',
            "echo no licence; return 4",
        ),
        (
            "set vars (x86).ps1",
            "Write-Output noise; $env:SET = 'a b0'; $env:PATH = '/extra:' + $env:PATH",
            "throw 'no licence'",
        ),
    ],
    ids=["sh", "ps1"],
)
def test_an_activation_script_sets_variables_or_fails_its_cell(project, name, script, failing):
    if name.endswith("ps1") and not shutil.which("pwsh"):
        absent("PowerShell is not installed")
    project.write("t/test_a.py", SHOWS_VARIABLES)
    project.write(f"good/{name}", script)
    project.write(f"bad/{name}", failing)
    environments = {
        each: THIS_PYTHON | {"activate": [f"{each}/{name}"]} for each in ("bad", "good")
    }
    project.write("m.yaml", {"environments": environments, "suites": {"s": {"dir": "t"}}})
    ran = project.run()
    assert (ran.code, "no licence" in ran.record["problems"]["bad"]) == (3, True)
    seen = seen_variables(ran, "good")
    assert seen["SET"] == "a b0"
    assert seen["PATH"].split(":")[0] == os.path.dirname(sys.executable)
    assert "/extra" in seen["PATH"].split(":")


@pytest.mark.parametrize(
    "how",
    [
        {"install": True},
        {"build": "mkdir dist; python -c 'import backend; backend.build_wheel(\"dist\")'"},
    ],
    ids=["install", "build"],
)
def test_a_source_is_built_once_for_its_commits_nested_ones_included(
    project, wheels, repo, tmp_path, how
):
    project.use_empty_cache()
    inner = Repo(tmp_path / "inner")
    repo.commit(BUILDABLE)
    project.write("t/test_a.py", "import built\ndef test_it():\n    raise Exception(built.VALUE)")
    commits = {value: inner.commit({"value": value}) for value in "ab"}
    for value, is_built in (("a", True), ("b", True), ("a", False)):
        shutil.rmtree(project.cache / "environments", ignore_errors=True)
        nested = {"url": str(inner.path), "commit": commits[value], "path": "r/inner"}
        project.matrix({"sources": {"r": {"url": str(repo.path), **how}, "inner": nested}})
        ran = project.run()
        assert ran.by_name("message") == {"test_it": f"Exception: {value}"}, ran
        assert ("building the source" in ran.stderr) == is_built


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


def test_cache_prunes_what_is_old_and_never_what_is_in_use(project, wheels, repo):
    project.use_empty_cache()
    waits = "import os, time\ndef test_it():\n    open(os.environ['FLAG'], 'w').close()\n    while os.path.exists(os.environ['FLAG']): time.sleep(0.05)\n    import json.tool, pygments.lexers.c_cpp"
    repo.commit({"test_a.py": waits})
    flag = project.path / "flag"
    project.matrix(
        {"sources": {"r": {"url": str(repo.path)}}, "env": {"FLAG": str(flag)}},
        {"source": "r", "dir": "."},
    )
    process = project.start("run", "m.yaml")
    wait_until(flag.exists)

    def areas():
        return {line["area"] for line in project.call("cache", "--json").lines}

    assert project.call("cache", "prune", "--max-size", "0").code == 0
    assert areas() >= {"environments", "checkouts", "repositories"}
    flag.unlink()
    assert project.finish(process).code == 0
    project.call("cache", "prune", "--older-than", "1d")
    assert "environments" in areas()
    project.call("cache", "prune", "--max-size", "0")
    assert areas() == set()


def test_shell_runs_a_command_in_the_cell(project, wheels):
    make_wheel(wheels, "lib", "7")
    project.write("t/marker", "")
    project.matrix({"packages": ["lib"], "env": {"A": "b"}})
    code = "import lib, os, sys; print(lib.__version__, os.environ['A'], os.listdir()); sys.exit(5)"
    ran = project.call("shell", "m.yaml", "--", "python", "-c", code)
    assert (ran.code, ran.stdout) == (5, "7 b ['marker']\n")
    assert project.call("shell", "m.yaml", stdin="echo $A").stdout == "b\n"


def test_pruning_by_age_spares_the_wheel_of_an_environment_that_is_still_used(
    project, wheels, tmp_path
):
    project.use_empty_cache()
    make_wheel(tmp_path / "index", "torch", "2.9.0.dev1")
    index = write_index(tmp_path / "index")
    project.write("t/test_a.py", PASSES)
    project.matrix({"torch": {"version": "nightly", "index": str(index)}})
    assert project.call("lock", "m.yaml").code == project.run().code == 0
    (litter := project.cache / "scratch" / "tmp-of-a-killed-run").mkdir()
    for stamp in (litter, *project.cache.glob("*/.state/*/used")):
        os.utime(stamp, (0, 0))
    assert project.run().code == 0
    project.call("cache", "prune", "--older-than", "30d")
    assert {line["area"] for line in project.call("cache", "--json").lines} == {
        "environments",
        "wheels",
    }
    assert not litter.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"container": {"build_args": {"INDEX": "https://me:open-sesame@example.invalid"}}},
        {"channels": ["https://example.invalid/t/open-sesame/private"]},
    ],
    ids=["build_args", "channels"],
)
def test_a_secret_that_would_have_to_be_stored_is_refused(project, settings):
    project.matrix(settings)
    ran = project.run()
    assert (ran.code, "m.yaml:" in ran.stderr, "sesame" in ran.said) == (2, True, False), ran


def test_a_wheel_cannot_be_named_into_another_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ORCHESTRATOR_CACHE_DIR", str(tmp_path))
    with pytest.raises(SetupError, match="a wheel's name"):
        keep_wheel("https://example.invalid/..%2F..%2Fa-1-py3-none-any.whl", [], Uv(offline=True))
