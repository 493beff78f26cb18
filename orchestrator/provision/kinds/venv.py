"""`kind: venv`: a virtual environment in the cache."""

from contextlib import ExitStack

from orchestrator.model.cell import EnvironmentSpec
from orchestrator.model.environment import Interpreter, Launcher
from orchestrator.model.lock import Lock
from orchestrator.provision.environment_build import EnvironmentBuild
from orchestrator.provision.interpreters import base_python
from orchestrator.provision.kinds.base import EnvironmentKind
from orchestrator.system.shell_script import Bash


class VenvKind(EnvironmentKind):
    """Made from a Python of this host, or else from one of conda's."""

    def python_pin(self, lock: Lock) -> str | None:
        return lock.platform.python

    def open(self, build: EnvironmentBuild, held: ExitStack) -> tuple[Launcher, Interpreter]:
        python = base_python(
            build.lock.platform, build.cell.spec, build.base, build.uv, held, build.say
        )
        return build.launcher, build.ensure(
            held, lambda prefix: build.make_venv(prefix, python), python
        )

    def shell_steps(self, shell: Bash, spec: EnvironmentSpec, lock: Lock) -> list[str]:
        return shell.venv(lock.platform.python)


KIND = VenvKind()
