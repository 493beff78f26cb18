"""Real Windows CPython under Wine, with the orchestrator's own dependencies for Windows."""

import contextlib
import os
import shutil
import subprocess
import sys
from importlib import metadata
from unittest import mock

from packaging.requirements import Requirement

from orchestrator.model.lock import Platform
from orchestrator.system import conda
from orchestrator.system.uv import Uv, checked
from support.project import ROOT, Project

PYTHON = "3.11"
# Debian's Wine has no preloader. Once in thousands of starts, a heap at a random address lies where
# Wine must map Windows' shared data, and the process dies with WinError 1359.
WINE = ["setarch", "--addr-no-randomize", "wine"]


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def windows_python(folder):
    """conda-forge's CPython, with this environment's versions of what the orchestrator needs."""
    with mock.patch.dict(os.environ, ORCHESTRATOR_CACHE_DIR=str(folder / "cache")):
        if not (ready := folder / "ready").exists():
            _install_python(folder / "python")
            ready.touch()
        _install_needs(folder / "python" / "Lib" / "site-packages")
    return folder / "python" / "python.exe"


def _install_python(prefix):
    shutil.rmtree(prefix, ignore_errors=True)
    platform = Platform(os="windows", arch="x86_64", python=PYTHON)
    packages = conda.solve([f"python={PYTHON}"], ["conda-forge"], platform, prefix, offline=False)
    conda.install(packages, prefix, prefix, offline=False)
    shutil.rmtree(prefix / "conda-meta")  # so that no run spends time on activating it


def _install_needs(packages):
    needs = map(Requirement, ["pytest", *metadata.requires("torch-test-orchestrator")])
    pins = [f"{each.name}=={metadata.version(each.name)}" for each in needs if not each.marker]
    target = ["--target", packages, "--python-platform", "windows", "--python-version", PYTHON]
    done = Uv(offline=False).call(["pip", "install", "--python", sys.executable, *target, *pins])
    checked(done, "the packages for Windows cannot be installed")
    (packages / "orchestrator.pth").write_text(windows_path(ROOT), encoding="utf-8")


def _add_random_numbers(system):
    """Rust programs, such as pydantic and uv, import a function that Wine 8 has under another name."""
    if not (library := system / "bcryptprimitives.dll").exists():
        (exports := library.with_suffix(".def")).write_text(
            f"LIBRARY {library.name}\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
        )
        subprocess.run(
            ["ld", "-m", "i386pep", "--shared", "-e", "0", "-o", library, exports], check=True
        )


@contextlib.contextmanager
def running_wine(folder, python):
    """The variables for `wine`. Its server ends with the block, and every Windows process with it."""
    variables = {
        "WINEPREFIX": str(folder / "wine"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree=;mshtml=;winedbg.exe=",
        "WINEPATH": f"{windows_path(python.parent)};{windows_path(python.parent / 'Library/bin')}",
        "LANG": "C.UTF-8",
    }
    (folder / "wine").mkdir(exist_ok=True)
    quietly = {
        "env": os.environ | variables,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }
    subprocess.run(["wineserver", "--persistent"], check=True, **quietly)
    try:
        subprocess.run([*WINE, "wineboot", "--init"], check=True, **quietly)
        _add_random_numbers(folder / "wine" / "drive_c" / "windows" / "system32")
        yield variables
    finally:
        subprocess.run(["wineserver", "--kill"], **quietly)
        subprocess.run(["wineserver", "--wait"], **quietly)


class WindowsProject(Project):
    """The whole `orchestrate` command runs as a Windows program."""

    def __init__(self, path, cache, python, wine):
        super().__init__(path, cache)
        self.python = python
        ours = ("PIP_", "UV_", "PYTHON")
        self.variables = {n: v for n, v in self.variables.items() if not n.startswith(ours)} | wine
        self.variables |= {"PYTHONUTF8": "1", "PYTHONPYCACHEPREFIX": windows_path(cache / "own")}
        for name in ("ORCHESTRATOR_CACHE_DIR", "ORCHESTRATOR_LEASE_DIR"):
            self.variables[name] = windows_path(self.variables[name])

    def start(self, *arguments, env=None):
        return subprocess.Popen(
            [*WINE, self.python, "-m", "orchestrator", *map(str, arguments)],
            cwd=self.path,
            env=self.variables | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
