"""`kind: conda`: a conda environment in the cache."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from orchestrator.model.cell import EnvironmentSpec
from orchestrator.model.environment import Interpreter, Launcher
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Resolutions
from orchestrator.provision.environment_build import EnvironmentBuild
from orchestrator.provision.kinds.base import EnvironmentKind
from orchestrator.system import conda
from orchestrator.system.shell_script import Bash


class CondaKind(EnvironmentKind):
    """Python and `conda_packages` come from conda's channels, and the other packages from uv."""

    keys = ("conda_packages",)

    def lock_inputs(
        self, spec: EnvironmentSpec, place: Callable[[str], object]
    ) -> dict[str, object]:
        return {"conda_packages": [spec.conda_packages, list(map(place, spec.channels))]}

    def complete_lock(self, lock: Lock, spec: EnvironmentSpec, resolutions: Resolutions) -> Lock:
        platform, base, offline = lock.platform, resolutions.base, resolutions.offline
        specs = [f"python={spec.python or platform.python}", *spec.conda_packages]
        solved = resolutions.once(
            ["conda", specs, spec.channels, str(platform)],
            lambda: conda.solve(specs, spec.channels, platform, base, offline),
        )
        return lock.model_copy(update={"conda": solved})

    def open(self, build: EnvironmentBuild, held: ExitStack) -> tuple[Launcher, Interpreter]:
        def create(prefix: Path) -> None:
            conda.install(build.lock.conda, prefix, build.base, build.uv.offline)

        return build.launcher, build.ensure(held, create)

    def shell_steps(self, shell: Bash, spec: EnvironmentSpec, lock: Lock) -> list[str]:
        channels = [word for channel in spec.channels for word in ("-c", channel)]
        named = {"python", *(re.split(r"[^\w.-]", each)[0] for each in spec.conda_packages)}
        pins = [f"{n}={each.record['version']}" for n, each in lock.conda.items() if n in named]
        create = shell.run("conda", "create", "-y", "-p", "./env", *channels, *pins, "pip")
        return [f"call {create}" if shell.is_cmd else create, *shell.conda()]


KIND = CondaKind()
