"""The run folder. It names nothing outside itself that is needed to read it."""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from orchestrator.errors import InputError
from orchestrator.execution.runners import keeps_files
from orchestrator.model.run import RunRecord
from orchestrator.runs.journal import storage_error
from orchestrator.system.artifacts import ARTIFACTS
from orchestrator.system.cache import try_lock
from orchestrator.system.drafts import remove_abandoned_drafts
from orchestrator.system.files import file_name, remove, write_text
from orchestrator.system.public_records import public_run
from orchestrator.system.secrets import redact
from orchestrator.system.validation import load_stored

BASE_RUN = "base"
"""The run folder in which `--compare-base` has run the new failures."""
_CONTENTS = (
    *("run.json", "journal", "expectations", "baseline", "base-results"),
    *("results.jsonl", "junit", "logs", "summary.md", "report.html"),
)


def _further_contents(record: RunRecord) -> list[str]:
    """Other runs leave a folder of this name alone."""
    suites = (suite for cell in record.cells.values() for suite in cell.suites.values())
    return [BASE_RUN] * bool(record.base) + [ARTIFACTS] * any(map(keeps_files, suites))


class RunFolder:
    """The paths of a run's files, and its record."""

    def __init__(self, path: Path, record: RunRecord) -> None:
        self.path, self.record = path, record
        self.stamp: Callable[[RunRecord], RunRecord] = lambda record: record
        """Applied each time that the record is saved, since a run can be killed at any time."""
        self._lock = threading.Lock()

    @classmethod
    def create(cls, out: Path | None, record: RunRecord) -> "RunFolder":
        path = place_for_run(out, Path(record.matrix).stem, *_further_contents(record))
        folder = cls(path, public_run(record))
        folder.update()
        return folder

    @classmethod
    def open(cls, path: Path) -> "RunFolder":
        path = path.parent if path.name == "run.json" else path
        if not (path / "run.json").is_file():
            raise InputError(
                f"{path} is not a run folder: it has no run.json",
                "Run folders are in runs/, unless the run was started with --out.",
            )
        record = load_stored(RunRecord, path / "run.json", "the record of a run")
        return cls(path, public_run(record))

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        if (lock := try_lock(self.path / ".lock")) is None:
            raise InputError(
                f"{self.path} is still running", "Wait for it to finish, or stop it with Ctrl-C."
            )
        try:
            remove_abandoned_drafts(self.path)
            for name in (*_CONTENTS, "durations"):
                remove_abandoned_drafts(self.path / name, is_deep=True)
            yield
        finally:
            lock.release()

    def update(self, **changes: Any) -> None:
        with self._lock:
            self.record = self.record.model_copy(update=changes)
            self._save()

    def set_for_cell(self, cell: str, **values: Any) -> None:
        """Sets one cell's entry in `locks`, `hosts`, `problems` or the like. None removes it."""
        with self._lock:
            for key, value in values.items():
                entries = {
                    name: each for name, each in getattr(self.record, key).items() if name != cell
                }
                value = redact(value) if isinstance(value, str) else value
                entries |= {} if value is None else {cell: value}
                self.record = self.record.model_copy(update={key: entries})
            self._save()

    def _save(self) -> None:
        self.record = self.stamp(self.record)
        try:
            write_text(self.path / "run.json", json.dumps(self.record.stored(), indent=1) + "\n")
        except OSError as error:
            raise storage_error(self.path / "run.json", error) from None

    def discard(self) -> None:
        """Makes room for another run."""
        for name in (*_CONTENTS, *_further_contents(self.record)):
            remove(self.path / name)

    def jobs(self) -> list[tuple[str, str]]:
        return [(name, suite) for name, cell in self.record.cells.items() for suite in cell.suites]

    def job_file(self, area: str, cell: str, suite: str, suffix: str) -> Path:
        return self.path / area / file_name(cell) / f"{file_name(suite)}{suffix}"

    def journal(self, cell: str, suite: str) -> Path:
        return self.job_file("journal", cell, suite, ".jsonl")

    def expectations(self, cell: str, suite: str) -> Path:
        return self.job_file("expectations", cell, suite, ".json")


def place_for_run(out: Path | None, name: str, *also_written: str) -> Path:
    try:
        return _free_folder(out, also_written) if out else _new_folder(name)
    except OSError as error:
        raise InputError(
            f"{out or 'runs'}: cannot be created: {error.strerror}", "Choose another --out."
        ) from None


def _free_folder(path: Path, also_written: tuple[str, ...]) -> Path:
    path.mkdir(parents=True, exist_ok=True)
    if (path / "run.json").exists() or (path / "journal").exists():
        raise InputError(
            f"{path} already contains a run",
            f"Choose another --out. If that run is unfinished, you can finish it with `orchestrate resume {path}`.",
        )
    refuse_writing_over(path, *also_written)
    return path


def refuse_writing_over(path: Path, *also_written: str) -> None:
    for name in (*_CONTENTS, *also_written):
        if (path / name).exists():
            raise InputError(f"the run would overwrite {path / name}", "Choose another --out.")


def _new_folder(matrix: str) -> Path:
    stem, copy = f"{time.strftime('%Y%m%d-%H%M%S')}-{file_name(matrix)}", 1
    while True:
        with contextlib.suppress(FileExistsError):
            (path := Path("runs", stem if copy == 1 else f"{stem}-{copy}")).mkdir(parents=True)
            return path
        copy += 1
