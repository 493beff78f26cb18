"""Puts a reproducer's small local files inside it, and takes them out again."""

import base64
import os
import re
from collections.abc import Iterator
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.model.ids import split_id
from orchestrator.model.reproducer import PACKED, PackedFile, Reproducer
from orchestrator.reproduce.local_paths import PathRole, with_paths
from orchestrator.system.secrets import redact
from orchestrator.system.text import first_names

MAX_BYTES = 1_000_000
_MAX_LOOKED_AT = 5000
_SETTINGS = ("conftest.py", "pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_MARKS_OF_OTHER_FOLDERS = ("run.json", "pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", PACKED)
_INCLUDE = re.compile(rb"(?m)^\s*(?:-r|-c|--requirement|--constraint)[ =]*([^\s#]+)")


def packed(reproducer: Reproducer, matrix: Path, room: int = MAX_BYTES) -> Reproducer:
    """What the tests need most goes in first. What does not fit is named in `needs`."""
    paths: dict[Path, PathRole] = {}

    def note(path: str, role: PathRole) -> str:
        paths.setdefault(Path(path), role)
        return path

    with_paths(reproducer, matrix.parent, note)
    packer = _Packer(matrix, room)
    travelling = [path for path, role in paths.items() if packer.take(path, role, reproducer)]
    for folder in (path if path.is_dir() else path.parent for path in packer.folders):
        packer.take_rest(folder)
    needs = [*reproducer.needs, *(str(path) for path in paths if path not in travelling)]
    if packer.left_out:
        needs.append(f"{first_names(packer.left_out, 10)}, if the tests read them")
    needs += [f"the variable {name}" for name in reproducer.environment.pass_env]
    needs = list(dict.fromkeys(needs))
    if not packer.files:
        return with_paths(reproducer, matrix.parent, note).model_copy(update={"needs": needs})
    # The folder above a suite is kept, since a suite may be a package and be imported by name.
    top = Path(os.path.commonpath([path.parent for path in (*packer.files, *travelling)]))

    def inside(path: str, role: PathRole) -> str:
        return (
            f"{PACKED}/{Path(path).relative_to(top).as_posix()}"
            if Path(path) in travelling
            else path
        )

    files = {path.relative_to(top).as_posix(): file for path, file in sorted(packer.files.items())}
    changed = with_paths(reproducer, matrix.parent, inside)
    return changed.model_copy(update={"files": files, "needs": needs})


class _Packer:
    def __init__(self, matrix: Path, room: int) -> None:
        self._matrix, self._room = matrix, room
        self.files: dict[Path, PackedFile] = {}
        self.folders: list[Path] = []
        self.left_out: list[str] = []

    def take(self, path: Path, role: PathRole, reproducer: Reproducer) -> bool:
        if role == "fixed" or (role == "script" and not path.is_relative_to(self._matrix.parent)):
            return False
        if role == "folder":
            named = [split_id(test)[0] for test in (*reproducer.tests, *reproducer.suite.tests)]
            tests = [Path(os.path.normpath(path / file)) for file in named]
            tests = [test for test in tests if test.is_file()]
            top = Path(os.path.commonpath([path, self._matrix.parent]))
            above = {each for test in tests for each in test.parents if each.is_relative_to(top)}
            settings = [folder / name for folder in sorted(above) for name in _SETTINGS]
            is_taken = path.is_dir() and self._add([*tests, *filter(Path.is_file, settings)])
        else:
            is_taken = self._add(_with_includes(path))
        if is_taken and role in ("folder", "context"):
            self.folders.append(path)
        return is_taken

    def take_rest(self, folder: Path) -> None:
        """Helpers, then data, and last the tests that are probably not imported."""

        def rank(file: Path) -> tuple[bool, bool, int]:
            is_code = file.suffix == ".py"
            return is_code and file.name.startswith("test_"), not is_code, file.stat().st_size

        for file in sorted(self._walk(folder), key=rank):
            if not self._add([file]):
                self.left_out.append(file.relative_to(folder).as_posix())

    def _walk(self, folder: Path) -> Iterator[Path]:
        own, seen = (self._matrix, self._matrix.with_suffix(".lock")), 0
        for parent, folders, names in os.walk(folder):
            folders[:] = [
                name
                for name in sorted(folders)
                if not name.startswith((".", "__pycache__"))
                and not any(Path(parent, name, mark).exists() for mark in _MARKS_OF_OTHER_FOLDERS)
            ]
            files = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
            yield from (file for file in files if file not in own and file.is_file())
            if (seen := seen + len(names)) > _MAX_LOOKED_AT:
                self.left_out.append(f"the rest of {folder}")
                return

    def _add(self, paths: list[Path]) -> bool:
        """All of them or none."""
        paths = [path for path in dict.fromkeys(paths) if path not in self.files]
        try:
            size = sum(path.stat().st_size for path in paths)
            files = {path: _read(path) for path in paths} if size <= self._room else None
        except OSError:
            return False
        if files is None or any(":" in path.name or _is_secret(files[path]) for path in paths):
            return False
        self.files |= files
        self._room -= size
        return True


def _with_includes(path: Path) -> list[Path]:
    files = [path]
    for file in files:
        if file.suffix in (".txt", ".in") and file.is_file():
            names = map(os.fsdecode, _INCLUDE.findall(file.read_bytes()))
            included = (Path(os.path.normpath(file.parent / name)) for name in names)
            files += [each for each in included if each not in files and each.is_file()]
    return files


def _read(path: Path) -> PackedFile:
    content, executable = path.read_bytes(), bool(path.stat().st_mode & 0o100) and os.name != "nt"
    try:
        return PackedFile(text=content.decode(), executable=executable)
    except UnicodeDecodeError:
        return PackedFile(binary=base64.b64encode(content).decode(), executable=executable)


def _is_secret(file: PackedFile) -> bool:
    text = file.content.decode(errors="replace")
    return redact(text) != text or "PRIVATE KEY-----" in text


def unpack(reproducer: Reproducer, folder: Path) -> None:
    if not reproducer.files:
        return
    top = folder / PACKED
    if top.exists():
        raise InputError(
            f"cannot unpack the reproducer's files: {top} already exists",
            "Remove it, or choose another folder.",
        )
    files = dict(reproducer.files)
    # pytest looks upwards for its settings, and must not find those of whatever lies around it.
    if not any(name in files for name in _SETTINGS[1:]):
        files["pytest.ini"] = PackedFile()
    for name, file in files.items():
        try:
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_bytes(file.content)
        except OSError as error:
            raise InputError(f"{name} cannot be unpacked: {error.strerror}") from None
        (top / name).chmod(0o755 if file.executable else 0o644)
    if reproducer.suite.dir.startswith(f"{PACKED}/") and ".." not in reproducer.suite.dir:
        (folder / reproducer.suite.dir).mkdir(parents=True, exist_ok=True)
