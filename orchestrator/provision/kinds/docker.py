"""`kind: container`: a venv on top of an image's Python, run in Docker.

Docker's modules are imported where they are used: they are slow to load, and need POSIX.
"""

import os
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.model.cell import Cell, EnvironmentSpec
from orchestrator.model.environment import Interpreter, Launcher, TargetPlatform
from orchestrator.model.lock import Lock, Platform
from orchestrator.model.ports import Notify
from orchestrator.provision.environment_build import EnvironmentBuild
from orchestrator.provision.interpreters import check_python, describe
from orchestrator.provision.kinds.base import EnvironmentKind
from orchestrator.system import this_machine
from orchestrator.system.cache import Memo
from orchestrator.system.files import write_text
from orchestrator.system.shell_script import Bash
from orchestrator.system.uv import Uv


class DockerKind(EnvironmentKind):
    """One container installs the packages, and another, with the devices, runs the tests."""

    keys = ("interpreter", "image", "dockerfile")
    brings_python = True
    own_system = "linux"

    def mistake_in(self, spec: EnvironmentSpec) -> str | None:
        if bool(spec.image) == bool(spec.dockerfile):
            return "`kind: container` needs either `image` or `dockerfile`"
        return None

    def host_problems(self, cell: Cell) -> list[str]:
        from orchestrator.provision.docker_container import check_host_paths
        from orchestrator.provision.docker_engine import Engine

        check_host_paths(cell)
        Engine(offline=True, say=print)
        return []

    def target_platform(
        self, cell: Cell, wanted: Platform, image: str | None, offline: bool, say: Notify
    ) -> TargetPlatform:
        image, interpreter = _image_interpreter(cell, image, offline, say)
        arch = this_machine.normal_arch(interpreter.machine)
        found = Platform(os="linux", arch=arch, python=interpreter.minor_version)
        return TargetPlatform(found, interpreter, image)

    def open(self, build: EnvironmentBuild, held: ExitStack) -> tuple[Launcher, Interpreter]:
        from orchestrator.provision.docker_container import check_host_paths, start_container
        from orchestrator.provision.docker_engine import Engine

        cell, offline = build.cell, build.uv.offline
        check_host_paths(cell, build.is_for_tests)
        image, in_image = _image_interpreter(cell, build.lock.image, offline, build.say)
        engine, folders = Engine(offline, build.say), _local_folders(cell, build.base)
        wheels = [build.base / each.url for each in build.lock.packages.values() if each.url]
        inputs = [
            *build.uv.local_paths(),
            *(Path(os.path.abspath(w)) for w in wheels if os.path.isfile(w)),
        ]
        shared = dict.fromkeys(inputs, True) | folders
        with start_container(engine, image, cell, shared, for_tests=False) as builder:
            inside = replace(build, launcher=builder, uv=Uv(offline, builder), glibc=in_image.glibc)

            def create(prefix: Path) -> None:
                engine.remove_orphans()  # the build of a run that died while this one waited for it
                _make_venv(inside, in_image, prefix)

            interpreter = inside.ensure(held, create, in_image.executable)
        if not build.is_for_tests:
            return build.launcher, interpreter
        for_tests = start_container(engine, image, cell, folders, for_tests=True)
        return held.enter_context(for_tests), interpreter

    def shell_steps(self, shell: Bash, spec: EnvironmentSpec, lock: Lock) -> list[str]:
        python = spec.interpreter or "python3"
        venv = shell.run(python, "-m", "venv", "--system-site-packages", "env")
        return [venv, ". env/bin/activate"]


def _make_venv(build: EnvironmentBuild, in_image: Interpreter, prefix: Path) -> None:
    build.make_venv(prefix, in_image.executable, "--system-site-packages")
    # The image's Python may itself be a venv, which that flag does not reach.
    line = f"import site; site.addsitedir({in_image.site_packages!r})\n"
    write_text(next(prefix.glob("lib/*/site-packages")) / "image.pth", line)


def _image_interpreter(
    cell: Cell, image: str | None, offline: bool, say: Notify
) -> tuple[str, Interpreter]:
    """The image's lasting name, and its Python. Without `image`, the matrix's is looked up."""
    if sys.platform != "linux":
        raise SetupError(
            "a container cell can be locked and run only on Linux",
            "Use --cell to select only the other cells.",
        )
    from orchestrator.provision.docker_container import start_container
    from orchestrator.provision.docker_engine import Engine

    engine, spec = Engine(offline, say), cell.spec
    engine.remove_orphans()
    image = engine.provide(image, spec) if image else engine.pinned_image(spec)
    names = (
        [spec.interpreter]
        if spec.interpreter
        else [f"python{spec.python or 3}", "python3", "python"]
    )
    memo = Memo("images", [(engine.inspect(image) or {}).get("Id"), names])
    if memo.read() is None:
        with start_container(engine, image, cell, {}, for_tests=False) as launcher:
            for name in names:
                if launcher.run([name, "--version"], launcher.base_variables()).code == 0:
                    memo.write(vars(describe(launcher, name)))
                    break
    if (found := memo.read()) is None:
        raise SetupError(
            f"the image has no {names[-1]}", "Install Python in the image, or set `interpreter`."
        )
    check_python(Interpreter(**found), spec, "the image")
    return image, Interpreter(**found)


def _local_folders(cell: Cell, base: Path) -> dict[Path, bool]:
    """Suites and scripts on this machine that a container must see, with the matrix's folder."""
    folders = [Path(suite.dir) for suite in cell.suites.values() if not suite.dir.startswith("{")]
    folders += [base for script in cell.spec.activate if Path(script).is_relative_to(base)]
    shared = {
        base if folder.is_relative_to(base) else folder for folder in folders if folder.is_dir()
    }
    return {folder: not os.access(folder, os.W_OK) for folder in shared if folder != folder.parent}


KIND = DockerKind()
