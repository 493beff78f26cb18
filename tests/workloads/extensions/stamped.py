"""`kind: stamped`: a venv that holds a file with its cell's name."""

import sys
from contextlib import ExitStack
from pathlib import Path

from orchestrator.model.cell import EnvironmentSpec
from orchestrator.model.environment import Interpreter, Launcher
from orchestrator.model.lock import Lock
from orchestrator.provision.environment_build import EnvironmentBuild
from orchestrator.provision.kinds.base import EnvironmentKind
from orchestrator.system.shell_script import Bash


class StampedKind(EnvironmentKind):
    """Has only the orchestrator's own Python."""

    def mistake_in(self, spec: EnvironmentSpec) -> str | None:
        return "`kind: stamped` takes no `python`" if spec.python else None

    def open(self, build: EnvironmentBuild, held: ExitStack) -> tuple[Launcher, Interpreter]:
        def create(prefix: Path) -> None:
            build.make_venv(prefix, sys.executable)
            (prefix / "stamp").write_text(build.cell.name)

        return build.launcher, build.ensure(held, create, sys.executable)

    def shell_steps(self, shell: Bash, spec: EnvironmentSpec, lock: Lock) -> list[str]:
        return [*shell.venv(lock.platform.python), "echo by hand > env/stamp"]


KIND = StampedKind()
