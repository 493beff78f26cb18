"""NAME.lock: the locks of a matrix, by cell and platform, with what each was made from."""

import json
import os
import re
from datetime import date
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.execution.runners import runner_of
from orchestrator.locking.requirements import wanted_by
from orchestrator.model.base import FORMAT_VERSION, Model, digest
from orchestrator.model.cell import NIGHTLY, WORKSPACE, Cell, is_wheel
from orchestrator.model.lock import Lock
from orchestrator.model.overrides import PinOverrides
from orchestrator.provision.kinds import kind_of
from orchestrator.system.docker_context import image_tag
from orchestrator.system.files import read_text, write_text
from orchestrator.system.locations import local_path, portable
from orchestrator.system.public_records import public_lock
from orchestrator.system.secrets import with_variables
from orchestrator.system.validation import load_stored
from orchestrator.system.wheels import wheel_hash

OLD_AFTER_DAYS = 7


class LockEntry(Model):
    """The lock of one cell for one platform, with what it was made from."""

    made: date
    inputs: dict[str, str]
    """A digest for each key that the lock depends on, so that a change can be named."""
    lock: Lock
    overridden: Lock | None = None
    """With the file's `overrides`."""
    base: Lock | None = None
    """With their `base_commits`. Only a plan that compares with its base has it."""

    def without_overrides(self) -> "LockEntry":
        return self.model_copy(update={"overridden": None, "base": None})


class LockFile(Model):
    """The locks of a matrix, by cell and platform."""

    version: int
    cells: dict[str, dict[str, LockEntry]] = {}
    overrides: PinOverrides = PinOverrides()
    """Those that a plan was made with. Each of its jobs takes them from here."""


def read_lock_file(path: Path) -> LockFile:
    stored = load_stored(LockFile, path, "a lock file")
    for entries in stored.cells.values():  # the first release recorded some secrets
        for platform, entry in entries.items():
            entries[platform] = entry.model_copy(update={"lock": public_lock(entry.lock)})
    return stored


def write_lock_file(
    path: Path, cells: dict[str, dict[str, LockEntry]], overrides: PinOverrides | None = None
) -> None:
    if not overrides:  # the entries may be those of an earlier plan
        overrides = PinOverrides()
        cells = {
            cell: {platform: entry.without_overrides() for platform, entry in entries.items()}
            for cell, entries in cells.items()
        }
    stored = LockFile(version=FORMAT_VERSION, cells=cells, overrides=overrides).stored()
    write_text(path, json.dumps(stored, indent=1) + "\n")


def inputs_of(cell: Cell, base: Path) -> dict[str, str]:
    """Variables, suites and patches are not inputs: changing them keeps the lock."""
    spec = cell.spec

    def place(location: str | None) -> object:
        path = local_path(location) if location and is_wheel(location) else None
        content = wheel_hash(path) if path and path.is_file() else None
        # As it was written, so that a lock fits whether or not its variables are set.
        return location and [portable(with_variables(location), base), content]

    def requirements() -> object:
        local = [path for path in spec.requirements if not path.startswith(WORKSPACE)]
        texts: list[list[str]] = []

        def read(path: str) -> str:
            text = read_text(Path(path)) if os.path.isfile(path) else ""
            texts.append(re.sub(r"(?m)(^|\s)#.*|(?<=//)[^/\s]+@", "", text).split())
            return text

        wanted_by(
            cell.model_copy(update={"spec": spec.model_copy(update={"requirements": local})}), read
        )
        return [[portable(path, base) for path in spec.requirements], texts, spec.exclude_packages]

    torch = spec.torch
    inputs: dict[str, object] = {
        "kind": spec.kind,
        "python": spec.python,
        "torch": torch and [torch.version, place(torch.index), place(torch.wheel)],
        "triton": place(spec.triton),
        "packages": [place(package) for package in spec.packages],
        "requirements": spec.requirements and requirements(),
        "runner": any(runner_of(suite).requirements for suite in cell.suites.values()),
        **kind_of(spec).lock_inputs(spec, place),
        "image": spec.image,
        "dockerfile": spec.dockerfile
        and image_tag(Path(spec.dockerfile), spec.container.build_args),
    }
    for name, source in spec.sources.items():
        pin = [place(source.url), source.commit, source.commit_from, source.is_package]
        inputs[f"sources.{name}"] = pin
    return {key: digest(value) for key, value in inputs.items() if value}


def floating_pins(cell: Cell, lock: Lock) -> list[str]:
    """Pins that mean something else as time goes by."""
    torch = cell.spec.torch
    floating = ["torch"] if torch and torch.version == NIGHTLY else []
    return floating + [
        f"sources.{name}"
        for name, source in cell.spec.sources.items()
        if not source.commit_from
        and not lock.commits[name].startswith((source.commit or "-").lower())
        and not re.fullmatch(r"v?\d+(\.\d+)+\S*", source.commit or "")
    ]


def entry_for(locks: LockFile, path: Path, cell: Cell, base: Path, platform: str) -> LockEntry:
    """`platform` may lack the Python version, where an image or an interpreter decides it."""
    renew = "Run `orchestrate lock` on the matrix, or use --update to run without the lock."
    entries = locks.cells.get(cell.name)
    if not entries:
        raise InputError(f"{path} has no lock for the cell {cell.name}", renew)
    inputs = inputs_of(cell, base)
    fitting = [entry for key, entry in entries.items() if f"{key}-".startswith(f"{platform}-")]
    entry = (fitting or list(entries.values()))[0]
    if changed := sorted(
        key for key in inputs | entry.inputs if inputs.get(key) != entry.inputs.get(key)
    ):
        raise InputError(
            f"{path} is out of date: `{'`, `'.join(changed)}` of {cell.name} changed", renew
        )
    if not fitting:
        raise InputError(
            f"{path} locks {cell.name} for {', '.join(entries)}, not for {platform}", renew
        )
    if entry.lock.commits.keys() != cell.spec.sources.keys():
        raise InputError(
            f"{path} is damaged: the commit of a source of {cell.name} is missing", renew
        )
    return entry


def age_warning(entry: LockEntry, cell: Cell) -> str | None:
    days = (date.today() - entry.made).days
    if days >= OLD_AFTER_DAYS and (floating := floating_pins(cell, entry.lock)):
        return (
            f"the lock of {', '.join(floating)} is {days} days old; run `orchestrate lock`"
            " to update it"
        )
    return None
