"""Takes a locked cell to the point where its tests can start."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import FullDiskError, OrchestratorError, SetupError
from orchestrator.locking.cell_files import CellFiles
from orchestrator.locking.installed import check_pins, held_by
from orchestrator.locking.requirements import wanted_by
from orchestrator.model.cell import WHEEL, WORKSPACE, Cell
from orchestrator.model.environment import Environment, torch_commit
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Notify
from orchestrator.model.suite import Suite
from orchestrator.provision.environments import open_environment
from orchestrator.provision.kinds import kind_of
from orchestrator.provision.variables import filled
from orchestrator.provision.workspace import Workspace, open_workspace
from orchestrator.system.full_disk import check_cache_has_room, naming_full_disk
from orchestrator.system.git import Repository
from orchestrator.system.secrets import revealed
from orchestrator.verdicts.list_reader import tests_listed_in

_XPU_OPS, _XPU_PIN = "torch-xpu-ops", "third_party/xpu.txt"


@dataclass(frozen=True)
class OpenCell:
    """A cell whose environment is built and whose sources are checked out."""

    cell: Cell
    lock: Lock
    workspace: Workspace
    environment: Environment
    notes: list[str]

    def fill(self, text: str) -> str:
        return filled(revealed(text), self.workspace, self.environment.interpreter)

    def suite(self, name: str) -> Suite:
        """With the checkouts as at their commits, `tests_from` read, and placeholders filled in."""
        with naming_full_disk():
            self.workspace.restore()
        self.workspace.mark_used()
        suite, fill = self.cell.suites[name], self.fill

        def variables(env: dict[str, str]) -> dict[str, str]:
            return {name: fill(value) for name, value in env.items()}

        folder = os.path.normpath(fill(suite.dir))
        if not os.path.isdir(folder) and (
            not kind_of(self.cell.spec).own_system or suite.dir.startswith(WORKSPACE)
        ):
            raise SetupError(
                f"there is no folder {suite.dir.removeprefix(WORKSPACE + '/')}",
                "Check the suite's `dir`.",
            )
        listed = tests_listed_in(fill(suite.tests_from), suite) if suite.tests_from else []
        command = (
            fill(suite.command)
            if isinstance(suite.command, str)
            else suite.command and list(map(fill, suite.command))
        )
        return suite.model_copy(
            update={
                "dir": folder,
                "tests": [*suite.tests, *listed],
                "args": list(map(fill, suite.args)),
                "command": command,
                "csv": suite.csv and suite.csv.model_copy(update={"file": fill(suite.csv.file)}),
                "artifacts": list(map(fill, suite.artifacts)),
                "params": {
                    name: {label: list(map(fill, each)) for label, each in values.items()}
                    for name, values in suite.params.items()
                },
                "env": variables(suite.env),
                "files": {
                    file: each.model_copy(update={"env": variables(each.env)})
                    for file, each in suite.files.items()
                },
            }
        )


@contextlib.contextmanager
def open_cell(cell: Cell, lock: Lock, base: Path, offline: bool, say: Notify) -> Iterator[OpenCell]:
    with contextlib.ExitStack() as held:
        with naming_full_disk():
            recall_logins(cell, lock, offline)
            workspace = held.enter_context(open_workspace(cell, lock.commits, offline))
            opening = open_environment(cell, lock, base, workspace, offline, say)
            environment = held.enter_context(opening)
            check_cache_has_room()  # Python would write cut bytecode, and tests would fail on it
        interpreter = environment.interpreter
        if not kind_of(cell.spec).installs_packages:
            check_pins(cell, lock, interpreter, offline)
            platform = lock.platform.model_copy(update={"python": interpreter.minor_version})
            lock = lock.model_copy(update={"packages": held_by(interpreter), "platform": platform})
        _check_wheel_commit(cell, lock, torch_commit(interpreter.torch_version_file))
        yield OpenCell(
            cell,
            lock,
            workspace,
            environment,
            _xpu_ops_notes(cell, lock, interpreter.torch_version_file, offline),
        )
        try:
            check_cache_has_room()
        except FullDiskError as error:
            say(f"warning: tests may have failed because {error}")


def recall_logins(cell: Cell, lock: Lock, offline: bool) -> None:
    """A lock holds none, but the requirement files that it was made from may."""
    if cell.spec.requirements and any(each.url or each.index for each in lock.packages.values()):
        with contextlib.suppress(OrchestratorError):
            wanted_by(cell, CellFiles(cell, lock.commits, offline).read)


def _check_wheel_commit(cell: Cell, lock: Lock, built_from: str | None) -> None:
    for name, source in cell.spec.sources.items():
        if source.is_package and source.build_inputs:  # its wheel may be that of another commit
            continue
        if source.commit_from == WHEEL and not lock.commits[name].startswith(built_from or ""):
            raise SetupError(
                f"torch was built from {built_from}, but the lock has {name} at {lock.commits[name]}",
                "Run `orchestrate lock` again.",
            )


def _xpu_ops_notes(cell: Cell, lock: Lock, version_file: str | None, offline: bool) -> list[str]:
    """With a prebuilt wheel, another torch-xpu-ops changes the tests, and not the kernels."""
    sources, built_from = cell.spec.sources, torch_commit(version_file)
    ops = next(
        (
            name
            for name in sources
            if _XPU_OPS in f"{name} {sources[name].url} {sources[name].path}"
        ),
        None,
    )
    if ops is None or not version_file:
        return []
    around = [
        name for name in sources if cell.source_path(ops).startswith(f"{cell.source_path(name)}/")
    ]
    if any(sources[name].is_package for name in around):
        return []
    pinned, inside = lock.commits[ops], None
    for name in around or [name for name in sources if name == "pytorch"]:
        repository = Repository(sources[name].url, offline)
        with contextlib.suppress(SetupError):
            inside = (
                repository.read(repository.resolve(built_from), _XPU_PIN) if built_from else None
            )
    if inside is None:
        return [
            f"torch is prebuilt, so {ops} {pinned[:12]} provides only the tests, not the kernels"
        ]
    if pinned.startswith(built_with := inside.decode(errors="replace").strip()):
        return []
    return [
        f"{ops} is at {pinned[:12]}, but the torch wheel was built with {built_with[:12]}: this changes only the tests, not the kernels"
    ]
