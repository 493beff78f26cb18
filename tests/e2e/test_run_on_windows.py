"""The whole product on Windows CPython, under Wine."""

import re
import shutil
import subprocess
from collections import Counter

import pytest

from orchestrator.locking.lock_file import read_lock_file
from orchestrator.system import conda
from support.faults import processes_with, wrong_outcomes
from support.packages import make_wheel
from support.project import FAULTS, absent, wait_until
from support.wine import PYTHON, WINE, WindowsProject, running_wine, windows_path, windows_python

pytestmark = pytest.mark.slow

# ctypes turns an access violation into an exception on Windows, and three signals do not exist.
POSIX_FAULTS_ON_WINDOWS = """
    import ctypes, faulthandler, os, signal, types
    ctypes.string_at = lambda address: faulthandler._read_null()
    signal.SIGKILL, signal.SIGALRM = signal.SIGTERM, signal.SIGBREAK
    sleep = ctypes.PyDLL("kernel32").Sleep
    ctypes.PyDLL = lambda name: types.SimpleNamespace(sleep=lambda seconds: sleep(seconds * 1000))
    """
LEAVES_A_DETACHED_GRANDCHILD = """
    import os, subprocess, sys, time, pytest
    START = "import subprocess, sys; subprocess.Popen(sys.argv[1:], creationflags=subprocess.DETACHED_PROCESS)"
    @pytest.mark.parametrize("n", range(3))
    def test_it(n):
        open("log", "a").write(f"{n} ")
        if n == 1 and not os.path.exists("waiting"):
            sleeps = "import time; open('waiting', 'w').close(); time.sleep(600)"
            subprocess.run([sys.executable, "-c", START, sys.executable, "-c", sleeps, os.environ["MARK"]])
            time.sleep(600)
    """


@pytest.fixture(scope="module")
def wine(pytestconfig, tmp_path_factory):
    if lacking := [name for name in ("wine", "wineserver", "ld") if not shutil.which(name)]:
        absent(f"{' and '.join(lacking)} must be installed")
    python = windows_python(pytestconfig.cache.mkdir("windows"))
    folder = tmp_path_factory.mktemp("windows")
    with running_wine(folder, python) as variables:
        yield folder / "cache", python, variables


@pytest.fixture
def windows(project, wine):
    """The same folder as `project`, which stays on Linux."""
    return WindowsProject(project.path, *wine)


@pytest.fixture
def its_python(windows):
    return {"kind": "existing", "interpreter": windows_path(windows.python)}


def test_every_fault_gets_the_outcome_in_its_name(windows, its_python):
    windows.write("shims/posix_faults.py", POSIX_FAULTS_ON_WINDOWS)
    windows.matrix(
        its_python | {"env": {"PYTHONPATH": windows_path(windows.path / "shims")}},
        {"dir": windows_path(FAULTS), "timeout": 8, "preload": ["posix_faults"]},
    )
    ran = windows.run("--workers", "3")
    assert (ran.code, len(ran.by_id()), wrong_outcomes(ran.results)) == (1, 35, {})
    messages = ran.by_name("message")
    assert "0xC0000005 (access violation)" in messages["test_crashed__segfault"]
    for name in ("test_crashed__segfault", "test_timeout__holds_the_gil_and_ignores_signals"):
        assert f"in {name}" in messages[name]
    assert ran.record["hosts"]["e"]["os"] == "windows"


def test_a_killed_run_leaves_no_process_and_resumes_without_repeating(
    windows, its_python, tmp_path
):
    windows.write("t/test_a.py", LEAVES_A_DETACHED_GRANDCHILD)
    windows.matrix(its_python | {"env": {"MARK": tmp_path.name}})
    process = windows.start("run", "m.yaml", "--out", "out", "--workers", "1")
    wait_until((windows.path / "t" / "waiting").exists, 300)
    wait_until(
        lambda: 'test_it[0]","outcome' in (windows.path / "out/journal/e/s.jsonl").read_text()
    )
    assert processes_with(tmp_path.name)
    process.kill()
    windows.finish(process)
    wait_until(lambda: not processes_with(tmp_path.name))
    resumed = windows.resume("out")
    assert (resumed.code, len(resumed.by_id())) == (0, 3), resumed
    assert Counter((windows.path / "t" / "log").read_text().split()) == Counter("0112")


def test_a_killed_run_leaves_no_process_of_an_activation_script(windows, its_python, tmp_path):
    windows.write("sleeps.py", "import time; open('waiting', 'w').close(); time.sleep(600)")
    line = f'@"{its_python["interpreter"]}" sleeps.py {tmp_path.name}\r\n'
    windows.write("env.bat", line.encode())
    windows.matrix(its_python | {"activate": "env.bat"}, {"dir": "."})
    process = windows.start("run", "m.yaml")
    wait_until((windows.path / "waiting").exists, 300)
    assert processes_with(tmp_path.name)
    process.kill()
    windows.finish(process)
    wait_until(lambda: not processes_with(tmp_path.name))


def test_more_tests_and_longer_names_than_a_command_line_or_a_path_holds(windows, its_python):
    file = "/".join(["d" * 60] * 5) + "/test_a.py"
    windows.write(
        f"t/{file}",
        "import pytest\n@pytest.mark.parametrize('n', range(300))\ndef test_it(n): pass",
    )
    chosen = [f"{file}::test_it[{n}]" for n in range(0, 300, 2)]
    assert len(" ".join(chosen)) > 32_767
    windows.matrix(
        its_python, {"tests": [id.replace("/", "\\") for id in chosen]}, axes={"env.A": ["a:b"]}
    )
    ran = windows.run("--workers", "1")
    assert (ran.code, sorted(ran.by_id())) == (0, sorted(chosen)), ran
    assert (ran.folder / "junit" / "e+A=a%3Ab.xml").exists()


def test_a_batch_file_sets_variables_or_fails_its_cell(windows, its_python):
    folder = "Program Files (x86)/A & B"
    windows.write(
        f"{folder}/good.bat",
        b'@echo noise\r\n@set "Tool=a (b)"\r\n@set "PATH=C:\\extra;%PATH%"\r\n',
    )
    windows.write(f"{folder}/bad.bat", b"@echo no licence\r\n@exit /b 4\r\n")
    command = "python -c \"import os; assert os.environ['TOOL'] == 'a (b)' and 'extra;' in os.environ['PATH']\""
    environments = {
        name: its_python | {"activate": [f"{folder}/{name}.bat"]} for name in ("good", "bad")
    }
    command += " && python -c \"print('name,{dtype}'); print('s,2.5')\" > {out}/r.csv"
    report = {"params": {"dtype": ["fp16"]}, "csv": {"file": "{out}/r.csv"}}
    suite = {"dir": ".", "runner": "command", "command": command, **report}
    windows.matrix(suite=suite, environments=environments)
    ran = windows.run()
    assert (ran.code, list(ran.by_id("outcome", "good").values())) == (3, ["passed"]), ran
    assert ran.by_id("metrics", "good") == {"s[fp16]": {"fp16": 2.5}}
    assert len([path for path in (ran.folder / "artifacts").rglob("*") if path.is_file()]) == 1
    assert re.search(r"bad.bat failed with status \d:\nno licence", ran.record["problems"]["bad"])


def test_a_venv_and_a_conda_environment_are_built_from_a_lock_made_on_linux(
    project, windows, wine, wheels, base_wheels, monkeypatch
):
    make_wheel(wheels, "colorama", "0.4.6")
    for system in ("win_amd64", "linux_x86_64"):
        make_wheel(
            wheels,
            "lib",
            "1",
            {"lib/__init__.py": f"SYSTEM = {system!r}"},
            tag=f"py3-none-{system}",
        )
    project.write(
        "t/test_a.py",
        """
        import os, shutil, ssl, sys, lib
        def test_it():
            assert lib.SYSTEM == "win_amd64"
            assert os.path.samefile(shutil.which("python"), sys.executable)
            assert os.path.samefile(sys.prefix, os.environ.get("CONDA_PREFIX") or os.environ["VIRTUAL_ENV"])
        """,
    )
    environments = {
        kind: {"kind": kind, "os": "windows", "python": PYTHON, "packages": ["lib"]}
        for kind in ("venv", "conda")
    }
    project.matrix(environments=environments)
    assert (locked := project.call("lock", "m.yaml")).code == 0, locked
    # Fetched on Linux too, so that Wine needs neither a network nor this host's certificates.
    monkeypatch.setenv("ORCHESTRATOR_CACHE_DIR", str(wine[0]))
    [entry] = read_lock_file(project.path / "m.lock").cells["conda"].values()
    conda.install(entry.lock.conda, project.path.parent / "fetched", project.path, offline=False)
    links = " ".join(f"file:///Z:{folder}" for folder in (wheels, base_wheels))
    ran = windows.run(
        "--offline", env={"PIP_CONFIG_FILE": "nul", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": links}
    )
    assert (ran.code, [each["outcome"] for each in ran.results]) == (0, ["passed"] * 2), ran


def test_the_cmd_steps_of_an_issue_fail_as_the_run_did(windows, its_python):
    windows.write(
        "t/test_a.py",
        """
        import os, pytest
        @pytest.mark.parametrize("word", ["50% a&b ^ <c> !d!"])
        def test_bad(word):
            raise ValueError(os.environ["WHY"], os.environ["FROM_SCRIPT"])
        """,
    )
    windows.write("set up.bat", "@set FROM_SCRIPT=called\r\n")
    windows.matrix(its_python | {"env": {"WHY": "100% a&b|c"}, "activate": ["set up.bat"]})
    said = "ValueError: ('100% a&b|c', 'called')"
    assert list(windows.run().by_id("message").values()) == [said]
    script = re.search(r"(?s)\n(`{3,})bat\n(.*?)\n\1\n", windows.call("issue", "run1").stdout)[2]
    steps = windows.write("an empty one/steps.bat", script.replace("\n", "\r\n").encode())
    plain = subprocess.run(
        [*WINE, "cmd", "/c", steps.name],
        cwd=steps.parent,
        env=windows.variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    assert (plain.returncode, said in plain.stdout) == (1, True), plain.stdout + plain.stderr
