"""Opens the environment of a locked cell, whatever its kind."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from orchestrator.model.cell import Cell
from orchestrator.model.environment import Environment
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Notify
from orchestrator.provision.bytecode import compiling_ahead, lacking_bytecode
from orchestrator.provision.compiler_caches import open_compiler_caches
from orchestrator.provision.environment_build import EnvironmentBuild
from orchestrator.provision.kinds import kind_of
from orchestrator.provision.local_launcher import LocalLauncher
from orchestrator.provision.variables import cell_variables, filled
from orchestrator.provision.workspace import Workspace, open_workspace
from orchestrator.system.uv import Uv


@contextmanager
def open_environment(
    cell: Cell, lock: Lock, base: Path, workspace: Workspace, offline: bool, say: Notify
) -> Iterator[Environment]:
    with ExitStack() as held:
        workspace.restore()
        build = EnvironmentBuild(cell, lock, base, workspace, LocalLauncher(), Uv(offline), say)
        launcher, interpreter = kind_of(cell.spec).open(build, held)
        modules = lacking_bytecode(interpreter)
        held.enter_context(compiling_ahead(launcher, interpreter.executable, modules))
        workspace.restore()
        variables = cell_variables(
            cell,
            launcher,
            interpreter.executable,
            lambda text: filled(text, workspace, interpreter),
        )
        compiler_caches = held.enter_context(open_compiler_caches(cell, lock, interpreter))
        yield Environment(launcher, interpreter, variables, compiler_caches)


@contextmanager
def holding_wheels(
    cell: Cell, lock: Lock, base: Path, offline: bool, say: Notify
) -> Iterator[None]:
    """The wheels of the cell's sources are in the cache, and can be installed. It needs no device."""
    with ExitStack() as held:
        workspace = held.enter_context(open_workspace(cell, lock.commits, offline))
        build = EnvironmentBuild(
            cell, lock, base, workspace, LocalLauncher(), Uv(offline), say, is_for_tests=False
        )
        kind_of(cell.spec).open(build, held)
        yield
