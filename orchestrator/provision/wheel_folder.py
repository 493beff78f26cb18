"""The folder in which `build` hands wheels to other machines. It has a subfolder for each key."""

import json
import shutil
from pathlib import Path
from typing import Annotated

from orchestrator.errors import SetupError
from orchestrator.model.base import FORMAT_VERSION, Model, matching
from orchestrator.model.lock import Sha256
from orchestrator.provision.source_packages import wheel_entry
from orchestrator.system.files import remove, sha256_of, write_text
from orchestrator.system.secrets import redact
from orchestrator.system.validation import load_stored

_WheelName = Annotated[str, matching(r"\w[\w.+!-]*\.whl", "the name of a wheel")]


class BuildRecord(Model):
    """build.json: the wheels of one source, or why there are none."""

    version: int
    source: str
    wheels: dict[_WheelName, Sha256] = {}
    problem: str = ""


class WheelFolder:
    """Copies wheels out of the cache of one machine, and into that of another."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def record(self, key: str) -> BuildRecord | None:
        file = self.path / key / "build.json"
        return load_stored(BuildRecord, file, "the record of a build") if file.is_file() else None

    def store(self, source: str, key: str, problem: str = "") -> None:
        """The cache's wheels, or else the problem. The record comes last, as proof that it is whole."""
        entry, folder = wheel_entry(key), self.path / key
        remove(folder)
        folder.mkdir(parents=True)
        wheels = [] if problem else sorted(entry.path.glob("*.whl"))
        for file in filter(Path.is_file, (*wheels, entry.state / "build.log")):
            shutil.copyfile(file, folder / file.name)
        record = BuildRecord(
            version=FORMAT_VERSION,
            source=source,
            wheels={wheel.name: sha256_of(wheel) for wheel in wheels},
            problem=redact(problem),
        )
        write_text(folder / "build.json", json.dumps(record.stored(), indent=1) + "\n")

    def load(self, key: str, record: BuildRecord) -> None:
        entry = wheel_entry(key)
        with entry.exclusive():
            if entry.is_ready:
                return
            entry.clear()
            entry.path.mkdir(parents=True)
            for name, sha256 in record.wheels.items():
                given = self.path / key / name
                if not given.is_file() or sha256_of(given) != sha256:
                    entry.clear()
                    raise SetupError(
                        f"{given} is missing, or is not the file that was built",
                        "Fetch the wheels again, or leave --wheels out.",
                    )
                shutil.copyfile(given, entry.path / name)
            entry.mark_ready(record.source)
