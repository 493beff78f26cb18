"""The state of a bisection, kept beside its steps so that it can go on after an interruption."""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from orchestrator.errors import InputError
from orchestrator.model.attempt import Cause, ReasonCode
from orchestrator.model.base import FORMAT_VERSION, Model, digest
from orchestrator.model.lock import Lock
from orchestrator.system.cache import try_lock
from orchestrator.system.files import write_text
from orchestrator.system.validation import load_stored

# `history` passes over hidden folders, and steps are no part of a project's history.
_HOME = Path("runs", ".bisect")
_FILE = "bisect.json"


class Step(Model):
    """How the test did with one lock."""

    result: Literal["passed", "failed", "unloadable", "absent", "unbuildable"]
    """`unloadable`: the test's file failed before the test could start."""
    message: str = ""
    cause: Cause | None = None
    reason_code: ReasonCode | None = None
    lock: Lock | None = None
    run: str | None = None
    """Its last run folder, inside the bisection's."""
    values: list[float] = []
    """With `--metric`: the number of each try."""


class BisectRecord(Model):
    """bisect.json: the question, and the steps taken so far."""

    version: int
    question: str
    has_ended: bool = False
    lock: Lock | None = None
    lists: dict[str, list[str]] = {}
    """Commits and versions, as branches and indexes had them at first."""
    steps: dict[str, Step] = {}


class BisectState:
    """The folder of a bisection. Each change to its record is written at once."""

    def __init__(self, path: Path, record: BisectRecord) -> None:
        self.path, self.record = path, record

    def write(self, **changes: Any) -> None:
        self.record = self.record.model_copy(update=changes)
        write_text(self.path / _FILE, json.dumps(self.record.stored(), indent=1) + "\n")

    def listed(self, key: str, make: Callable[[], list[str]]) -> list[str]:
        if key not in self.record.lists:
            made = make()
            self.write(lists=self.record.lists | {key: made})
        return self.record.lists[key]


@contextlib.contextmanager
def open_state(question: object, out: Path | None) -> Iterator[BisectState]:
    """That of the same question, unless it has ended: what was not pinned may have changed since."""
    fresh = BisectRecord(version=FORMAT_VERSION, question=digest(question))
    usual = (_HOME / f"{fresh.question[:8]}-{number}" for number in itertools.count(1))
    for path in [out] if out else usual:
        file = path / _FILE
        record = (
            load_stored(BisectRecord, file, "the record of a bisection") if file.exists() else fresh
        )
        if record.question == fresh.question and not record.has_ended:
            break
    else:
        raise InputError(f"{out} already contains a bisection", "Choose another --out.")
    if record is fresh and path.exists() and (path.is_file() or any(path.glob("[!.]*"))):
        raise InputError(f"{path} is not an empty folder", "Choose another --out.")
    if (lock := try_lock(path / ".lock")) is None:
        raise InputError(
            f"the bisection in {path} is still running",
            "Wait for it to finish, or stop it with Ctrl-C.",
        )
    try:
        state = BisectState(path, record)
        state.write()
        yield state
    finally:
        lock.release()
