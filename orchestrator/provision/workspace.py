"""A cell's checkouts, nested as the matrix says, and put back to their commits before each use."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.model.base import digest
from orchestrator.model.cell import WORKSPACE, Cell
from orchestrator.system.cache import CacheEntry, free_copy
from orchestrator.system.files import read_limited, remove
from orchestrator.system.git import Repository, checked_git, git, sparse_patterns

_LINK_TO_SUBMODULE = "160000"


class Workspace:
    """The folder that holds a cell's checkouts."""

    def __init__(
        self, cell: Cell, commits: Mapping[str, str], entry: CacheEntry, offline: bool
    ) -> None:
        self._cell, self._commits, self._entry, self._offline = cell, commits, entry, offline
        self.root = entry.path
        self._names = sorted(cell.spec.sources, key=lambda name: cell.source_path(name).count("/"))
        self._is_clean = False

    def fill(self, text: str) -> str:
        return text.replace(WORKSPACE, self.root.as_posix())

    def mark_used(self) -> None:
        self._is_clean = False

    def restore(self) -> None:
        if self._is_clean or not self._names:
            return
        for name in self._names:
            self._repository(name).fetch(self._commits[name])
        try:
            self._check_out()
        except (SetupError, OSError):  # a test left something that git cannot remove
            self._entry.clear()
            for index in self._entry.state.glob("index-*"):
                index.unlink()
            self._check_out()
        for name in self._names:
            self._patch(name)
        self._entry.mark_ready(
            ", ".join(f"{name} {self._commits[name][:8]}" for name in self._names)
        )
        self._is_clean = True

    def _repository(self, name: str) -> Repository:
        return Repository(self._cell.spec.sources[name].url, self._offline)

    def _check_out(self) -> None:
        paths = [self._cell.source_path(name) for name in self._names]
        self.root.mkdir(parents=True, exist_ok=True)
        _empty(self.root, keep=paths)
        for name, path in zip(self._names, paths, strict=True):
            nested = [other[len(path) + 1 :] for other in paths if other.startswith(f"{path}/")]
            self._reset(name, self.root / path, nested)

    def _reset(self, name: str, folder: Path, nested: list[str]) -> None:
        source, commit = self._cell.spec.sources[name], self._commits[name]
        folder.mkdir(parents=True, exist_ok=True)
        if folder.resolve() != folder:
            raise SetupError(f"the path of the source '{name}' goes through a symbolic link")
        # .git is made anew too, since a test may have committed, or changed the settings.
        control, index = folder / ".git", self._entry.state / f"index-{digest(name)}"
        remove(control)
        url = source.url.replace("\\", "/").replace('"', '\\"')
        files = {
            "HEAD": commit,
            "shallow": commit,
            "objects/info/alternates": self._repository(name).objects.as_posix(),
            "info/sparse-checkout": "\n".join(sparse_patterns(source.sparse)),
            "refs/.keep": "",
            "config": f"[core]\nrepositoryformatversion = 0\nsparseCheckout = {bool(source.sparse)}\n"
            f"filemode = {os.name == 'posix'}\nsymlinks = {os.name == 'posix'}\n"
            f'[remote "origin"]\nurl = "{url}"',
        }
        for file, text in files.items():
            (control / file).parent.mkdir(parents=True, exist_ok=True)
            (control / file).write_bytes(f"{text}\n".encode())
        (control / "refs" / ".keep").unlink()
        if index.exists():
            shutil.copy2(index, control / "index")  # tells git which files it need not read
        checked_git(folder, "read-tree", "--reset", "-u", commit)
        checked_git(folder, "clean", "-ffdxq", *(f"--exclude=/{path}" for path in nested))
        for line in checked_git(folder, "ls-files", "-t", "--stage", "-z").split("\0"):
            # git cleans neither the folder of a submodule nor a file outside the sparse set.
            if line.startswith("S ") or line[2:].startswith(_LINK_TO_SUBMODULE):
                path = line.partition("\t")[2]
                if line[2:].startswith(_LINK_TO_SUBMODULE) and (folder / path).is_dir():
                    _empty(
                        folder / path,
                        [os.path.relpath(each, path).replace(os.sep, "/") for each in nested],
                    )
                elif os.path.lexists(f"{folder}/{path}"):
                    remove(folder / path)
        shutil.copy2(control / "index", index)

    def _patch(self, name: str) -> None:
        folder = self.root / self._cell.source_path(name)
        for patch in self._cell.spec.sources[name].patches:
            if not os.path.isfile(self.fill(patch)):
                raise SetupError(f"there is no patch {patch}")
            content = read_limited(Path(self.fill(patch)), 100).removeprefix(b"\xef\xbb\xbf")
            if content.partition(b"\n")[0].endswith(b"\r"):  # saved with Windows' line ends
                content = content.replace(b"\r\n", b"\n")
            applied = git(
                folder, "apply", "--whitespace=nowarn", stdin=content.removesuffix(b"\n") + b"\n"
            )
            if applied.code:
                raise SetupError(
                    f"{patch} does not apply to {name} at {self._commits[name][:12]}:\n{applied.complaint}",
                    "Update the patch for that commit, or remove it from `patches`.",
                )


def _empty(folder: Path, keep: list[str]) -> None:
    if "." in keep:
        return
    for child in folder.iterdir():
        below = [path[len(child.name) + 1 :] for path in keep if path.startswith(f"{child.name}/")]
        if child.is_symlink() or not child.is_dir() or not (below or child.name in keep):
            remove(child)
        elif child.name not in keep:
            _empty(child, below)


def source_identity(cell: Cell, commits: Mapping[str, str], name: str) -> list[object]:
    source = cell.spec.sources[name]
    patches = [
        digest(Path(patch).read_bytes().hex()) if os.path.isfile(patch) else patch
        for patch in source.patches
    ]
    return [cell.source_path(name), commits[name], source.sparse, patches]


@contextlib.contextmanager
def open_workspace(cell: Cell, commits: Mapping[str, str], offline: bool) -> Iterator[Workspace]:
    """Cells and runs that overlap each get a copy of their own."""
    key = digest([source_identity(cell, commits, name) for name in sorted(cell.spec.sources)])
    with contextlib.ExitStack() as held:
        entry = CacheEntry("checkouts", f"{key[:12]}-0")
        if cell.spec.sources:
            entry = held.enter_context(free_copy("checkouts", key[:12]))
        for source in cell.spec.sources.values():
            held.enter_context(Repository(source.url).entry.shared())
        yield Workspace(cell, commits, entry, offline)
