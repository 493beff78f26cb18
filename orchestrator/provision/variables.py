"""All the variables that a cell's tests see."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from orchestrator.model.cell import SITE_PACKAGES, Cell
from orchestrator.model.environment import Interpreter, Launcher
from orchestrator.provision.activation import activated, conda_activated
from orchestrator.provision.local_launcher import LocalLauncher
from orchestrator.provision.workspace import Workspace
from orchestrator.system.cache import bytecode_dir
from orchestrator.system.device_variables import (
    device_settings,
    inherited_paths,
    inner_masks_of,
    mask_of,
)
from orchestrator.system.secrets import keep_passed, revealed

_CONDA_ON_WINDOWS = ("Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin")


def passed_variables(cell: Cell) -> dict[str, str]:
    return keep_passed(cell.spec.pass_env)


def cell_variables(
    cell: Cell, launcher: Launcher, python: str, fill: Callable[[str], str]
) -> dict[str, str]:
    spec, backend, folder = cell.spec, cell.backend, Path(python).parent
    own = backend.env | backend.fallback_variables(spec.fallback)
    own = {name: revealed(value) for name, value in own.items()}
    own |= {name: fill(revealed(value)) for name, value in spec.env.items()}
    own |= {name: fill(revealed(value)) for name, value in device_settings(cell).items()}
    if backend.mask and inner_masks_of(cell):  # they have lost their positions
        own[backend.mask] = ",".join(mask_of(cell) or ())
    if sys.platform == "win32":
        own = {name.upper(): value for name, value in own.items()}
    # Outside the environment and the checkout: neither is written to, and both stay warm.
    variables = launcher.base_variables() | {"PYTHONPYCACHEPREFIX": str(bytecode_dir())}
    if isinstance(launcher, LocalLauncher):
        variables |= inherited_paths(backend)
    variables |= passed_variables(cell) | own
    prefix = folder if (folder / "conda-meta").is_dir() else folder.parent
    is_conda = (prefix / "conda-meta").is_dir()
    front = [str(folder)]
    if is_conda and sys.platform == "win32":
        front += [str(prefix / each) for each in _CONDA_ON_WINDOWS]
    variables["PATH"] = _in_front(front, variables.get("PATH", ""))
    if is_conda:
        variables = conda_activated(launcher, python, prefix, variables)
    elif (prefix / "pyvenv.cfg").exists():
        variables["VIRTUAL_ENV"] = str(prefix)
    for script in spec.activate:
        variables = activated(launcher, python, fill(script), variables)
    # Scripts extend PATH and may bring another Python. For all else, the matrix has the last word.
    variables |= {name: value for name, value in own.items() if not name.endswith("PATH")}
    variables["PATH"] = _in_front(front[:1], variables.get("PATH", ""))
    return variables


def filled(text: str, workspace: Workspace, interpreter: Interpreter) -> str:
    return workspace.fill(text).replace(SITE_PACKAGES, interpreter.site_packages.replace("\\", "/"))


def _in_front(folders: list[str], path: str) -> str:
    return os.pathsep.join(dict.fromkeys([*folders, *filter(None, path.split(os.pathsep))]))
