"""`kind: existing`: an interpreter that somebody else has set up."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.model.cell import WHEEL, Cell, EnvironmentSpec
from orchestrator.model.environment import Interpreter, Launcher, TargetPlatform
from orchestrator.model.lock import Lock, Platform
from orchestrator.model.ports import Notify
from orchestrator.provision.environment_build import EnvironmentBuild
from orchestrator.provision.interpreters import check_python, describe, python_in
from orchestrator.provision.kinds.base import EnvironmentKind
from orchestrator.provision.local_launcher import LocalLauncher
from orchestrator.provision.variables import cell_variables
from orchestrator.system import this_machine
from orchestrator.system.shell_script import Bash


class ExistingKind(EnvironmentKind):
    """Nothing is installed into it. It is checked against the matrix's pins."""

    keys = ("interpreter",)
    installs_packages = False
    brings_python = True

    def mistake_in(self, spec: EnvironmentSpec) -> str | None:
        if not spec.interpreter:
            return "`kind: existing` needs `interpreter`"
        if spec.builds_sources:
            return (
                "a source cannot have `install` or `build`, because nothing is installed into"
                " an `existing` environment"
            )
        return None

    def host_problems(self, cell: Cell) -> list[str]:
        if not (problems := super().host_problems(cell)):
            _interpreter_of(cell)
        return problems

    def can_be_opened_here(self, spec: EnvironmentSpec) -> bool:
        return bool(shutil.which(spec.interpreter or ""))

    def target_platform(
        self, cell: Cell, wanted: Platform, image: str | None, offline: bool, say: Notify
    ) -> TargetPlatform:
        if (wanted.os, wanted.arch) != (this_machine.OS, this_machine.ARCH):
            return TargetPlatform(wanted)
        try:
            interpreter = _interpreter_of(cell)
        except SetupError:
            if any(source.commit_from == WHEEL for source in cell.spec.sources.values()):
                raise
            return TargetPlatform(wanted)  # it may lie on another machine, and is checked there
        found = wanted.model_copy(update={"python": interpreter.minor_version})
        return TargetPlatform(found, interpreter)

    def open(self, build: EnvironmentBuild, held: ExitStack) -> tuple[Launcher, Interpreter]:
        return build.launcher, _interpreter_of(build.cell, build.workspace.fill)

    def shell_steps(self, shell: Bash, spec: EnvironmentSpec, lock: Lock) -> list[str]:
        return []


def _interpreter_of(cell: Cell, fill: Callable[[str], str] | None = None) -> Interpreter:
    """Described as its tests will see it: an activation script may add to PYTHONPATH."""
    launcher, python = LocalLauncher(), _python_of(cell.spec)
    if fill is None:  # before there is a checkout
        scripts = [script for script in cell.spec.activate if not script.startswith("{")]
        cell = cell.model_copy(update={"spec": cell.spec.model_copy(update={"activate": scripts})})
    interpreter = describe(launcher, python, cell_variables(cell, launcher, python, fill or str))
    check_python(interpreter, cell.spec, python)
    return interpreter


def _python_of(spec: EnvironmentSpec) -> str:
    given = spec.interpreter or ""
    if os.path.isdir(given):
        given = python_in(Path(given))
    if found := shutil.which(given):
        return os.path.abspath(found)
    raise SetupError(f"there is no interpreter {given}", "Check the environment's `interpreter`.")


KIND = ExistingKind()
