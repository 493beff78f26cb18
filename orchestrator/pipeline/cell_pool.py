"""Sets the cells of a run up when their jobs need them, and closes them after their last job."""

import contextlib
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.errors import Interrupted, OrchestratorError, SetupError, StorageError
from orchestrator.hardware.host import HostProbe
from orchestrator.locking.locker import Locker
from orchestrator.model.cell import Cell
from orchestrator.model.ports import Say
from orchestrator.pipeline.cell_setup import OpenCell, open_cell
from orchestrator.pipeline.locks import resolve_afresh
from orchestrator.runs.folder import RunFolder


@dataclass
class _Copies:
    """Suites that overlap each get checkouts of their own, so a cell may be open several times."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    held: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    free: list[OpenCell] = field(default_factory=list)
    is_set_up: bool = False
    is_unusable: bool = False


class CellPool:
    """Lends open cells to jobs, from any thread."""

    def __init__(
        self, folder: RunFolder, cells_of_jobs: Sequence[str], probe: HostProbe, say: Say
    ) -> None:
        self._folder, self._probe, self._say = folder, probe, say
        self._options, self._base = folder.record.options, Path(folder.record.matrix).parent
        self._locker = Locker(self._base, self._options.offline)
        self._jobs_left = Counter(cells_of_jobs)
        self._copies = {name: _Copies() for name in self._jobs_left}

    def prepare(self, name: str) -> None:
        """Builds a cell's environment before its first job asks for it."""
        copies = self._copies[name]
        with copies.lock:
            if not (copies.is_set_up or copies.is_unusable):
                self._add_copy(name, copies)

    @contextlib.contextmanager
    def borrowed(self, name: str) -> Iterator[OpenCell | None]:
        """For one job. None if the cell cannot be set up, which the run's record then says."""
        copies, opened = self._copies[name], None
        with copies.lock:
            if not copies.free and not copies.is_unusable:
                self._add_copy(name, copies)
            if copies.free:
                is_shared = not copies.free[0].cell.spec.sources
                opened = copies.free[0] if is_shared else copies.free.pop(0)
        try:
            yield opened
        finally:
            with copies.lock:
                copies.free += [opened] if opened and opened.cell.spec.sources else []
                self._jobs_left[name] -= 1
                if not self._jobs_left[name]:
                    self._close(name, copies)

    def close(self) -> None:
        for name, copies in self._copies.items():
            with copies.lock:
                self._close(name, copies)

    def _close(self, name: str, copies: _Copies) -> None:
        copies.free, copies.is_unusable = [], True
        self._guarded(name, copies.held.close)

    def _add_copy(self, name: str, copies: _Copies) -> None:
        copies.is_unusable = not self._guarded(name, lambda: self._open(name, copies))

    def _guarded(self, name: str, step: Callable[[], None]) -> bool:
        try:
            step()
        except Interrupted:
            return False  # a journal that was never opened reads as not started
        except StorageError:
            raise
        except (OrchestratorError, OSError) as error:
            self._say(name, f"cannot be set up: {error}")
            self._folder.set_for_cell(name, problems=str(error))
            return False
        return True

    def _open(self, name: str, copies: _Copies) -> None:
        folder, cell, notes = self._folder, self._folder.record.cell_as_run(name), []
        if not copies.is_set_up:
            notes = self._check_host(cell)
            lock = folder.record.locks.get(name) or resolve_afresh(cell, self._locker, self._say)
            folder.set_for_cell(name, locks=lock)
        opening = open_cell(
            cell,
            folder.record.locks[name],
            self._base,
            self._options.offline,
            lambda text: self._say(name, text),
        )
        opened = copies.held.enter_context(opening)
        if not copies.is_set_up:
            for note in (notes := notes + opened.notes):
                self._say(name, note)
            is_built = cell.spec.builds_sources
            torch = opened.environment.interpreter.packages.get("torch") if is_built else None
            folder.set_for_cell(
                name,
                locks=opened.lock,
                built_torch=None if torch == opened.lock.versions().get("torch") else torch,
                problems=None,
                notes=notes or None,
            )
        copies.is_set_up = True
        copies.free.append(opened)

    def _check_host(self, cell: Cell) -> list[str]:
        host, mismatches = self._probe.inspect(cell)
        self._folder.set_for_cell(cell.name, hosts=host)
        if mismatches and not self._options.ignore_host:
            raise SetupError(
                f"this host does not match the cell: {'; '.join(mismatches)}",
                "Leave such cells out with --runnable, or run them anyway with --ignore-host.",
            )
        return [f"this cell ran with --ignore-host: {mismatch}" for mismatch in mismatches]
