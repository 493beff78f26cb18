"""Opens the environment of a locked cell, whatever its kind."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.model.cell import SITE_PACKAGES, Cell
from orchestrator.model.environment import Environment, Interpreter, Launcher
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Notify
from orchestrator.provision.bytecode import compiling_ahead, lacking_bytecode
from orchestrator.provision.environment_build import EnvironmentBuild
from orchestrator.provision.interpreters import check_python, describe, existing_python
from orchestrator.provision.local_launcher import LocalLauncher
from orchestrator.provision.variables import cell_variables
from orchestrator.provision.workspace import Workspace
from orchestrator.system.cache import Memo
from orchestrator.system.uv import Uv


def existing_interpreter(cell: Cell, fill: Callable[[str], str] | None = None) -> Interpreter:
    """Described as its tests will see it: an activation script may add to PYTHONPATH."""
    launcher, python = LocalLauncher(), existing_python(cell.spec)
    if fill is None:  # before there is a checkout
        scripts = [script for script in cell.spec.activate if not script.startswith("{")]
        cell = cell.model_copy(update={"spec": cell.spec.model_copy(update={"activate": scripts})})
    interpreter = describe(launcher, python, cell_variables(cell, launcher, python, fill or str))
    check_python(interpreter, cell.spec, python)
    return interpreter


def image_interpreter(
    cell: Cell, image: str | None, offline: bool, say: Notify
) -> tuple[str, Interpreter]:
    """The image's lasting name, and its Python. Without `image`, the matrix's is looked up."""
    if sys.platform != "linux":
        raise SetupError("a container cell is locked and run on Linux", "Leave it out with --cell.")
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
            f"the image has no {names[-1]}", "Install Python in it, or set `interpreter`."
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


@contextmanager
def open_environment(
    cell: Cell, lock: Lock, base: Path, workspace: Workspace, offline: bool, say: Notify
) -> Iterator[Environment]:
    launcher: Launcher = LocalLauncher()
    with ExitStack() as held:
        workspace.restore()
        build = EnvironmentBuild(cell, lock, base, workspace, launcher, Uv(offline), None, say)
        if cell.spec.kind == "existing":
            interpreter = existing_interpreter(cell, workspace.fill)
        elif cell.spec.kind == "container":
            launcher, interpreter = _in_container(build, held)
        else:
            interpreter = build.ensure(held)
        modules = lacking_bytecode(interpreter)
        held.enter_context(compiling_ahead(launcher, interpreter.executable, modules))
        workspace.restore()
        variables = cell_variables(
            cell,
            launcher,
            interpreter.executable,
            lambda text: filled(text, workspace, interpreter),
        )
        yield Environment(launcher, interpreter, variables)


def _in_container(build: EnvironmentBuild, held: ExitStack) -> tuple[Launcher, Interpreter]:
    from orchestrator.provision.docker_container import check_host_paths, start_container
    from orchestrator.provision.docker_engine import Engine

    cell, offline = build.cell, build.uv.offline
    check_host_paths(cell)
    image, in_image = image_interpreter(cell, build.lock.image, offline, build.say)
    engine, folders = Engine(offline, build.say), _local_folders(cell, build.base)
    wheels = [build.base / each.url for each in build.lock.packages.values() if each.url]
    inputs = [
        *build.uv.local_paths(),
        *(Path(os.path.abspath(w)) for w in wheels if os.path.isfile(w)),
    ]
    with start_container(
        engine, image, cell, dict.fromkeys(inputs, True) | folders, False
    ) as builder:
        inside = replace(build, launcher=builder, uv=Uv(offline, builder), in_image=in_image)
        interpreter = inside.ensure(held)
    return held.enter_context(start_container(engine, image, cell, folders, True)), interpreter


def filled(text: str, workspace: Workspace, interpreter: Interpreter) -> str:
    return workspace.fill(text).replace(SITE_PACKAGES, interpreter.site_packages.replace("\\", "/"))
