"""An `existing` environment's pins are checked, and what it holds is recorded."""

from collections.abc import Mapping

from packaging.specifiers import SpecifierSet

from orchestrator.errors import SetupError
from orchestrator.locking.cell_files import CellFiles
from orchestrator.locking.requirements import WantedPackages, wanted_by, wheel_identity
from orchestrator.model.cell import Cell
from orchestrator.model.environment import Interpreter
from orchestrator.model.lock import Lock, Package


def held_by(interpreter: Interpreter) -> dict[str, Package]:
    return {
        name: Package(version=version) for name, version in sorted(interpreter.packages.items())
    }


def check_pins(cell: Cell, lock: Lock, interpreter: Interpreter, offline: bool) -> None:
    wanted = wanted_by(cell, CellFiles(cell, lock.commits, offline).read)
    problems = _unmet(wanted, interpreter.packages, interpreter.version)
    if problems:
        raise SetupError(
            f"{interpreter.executable} does not have the packages that the matrix pins:\n"
            + "\n".join(problems),
            "The orchestrator installs nothing into an `existing` environment. Install the"
            " packages there yourself, or change the pins.",
        )


def _unmet(wanted: WantedPackages, held: Mapping[str, str], python: str) -> list[str]:
    markers = {"python_version": python.rpartition(".")[0], "python_full_version": python}
    problems = []
    for requirement in wanted.requirements:
        if requirement.marker and not requirement.marker.evaluate(markers):
            continue
        name, specifier = requirement.name, requirement.specifier
        if name in wanted.wheels:
            specifier = SpecifierSet(f"=={wheel_identity(wanted.wheels[name])[1]}")
        found = held.get(name)
        if found is None or (specifier and not specifier.contains(found, prereleases=True)):
            problems.append(
                f"  {name}: wanted {specifier or 'any version'}, found {found or 'none'}"
            )
    return problems
