"""git, and the shared cache of shallow fetches."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from orchestrator.errors import NetworkError, SetupError
from orchestrator.model.base import digest
from orchestrator.model.cell import is_url
from orchestrator.model.environment import Completed
from orchestrator.system import network
from orchestrator.system.cache import CacheEntry
from orchestrator.system.processes import NOT_FOUND, run_program
from orchestrator.system.secrets import with_credentials

_SETTINGS = {
    "core.longpaths": "true",
    "core.autocrlf": "false",
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "gc.auto": "0",
    "maintenance.auto": "false",
    "protocol.ext.allow": "never",
    "http.lowSpeedLimit": "100",
    "http.lowSpeedTime": "120",
    "safe.bareRepository": "all",
}
# Set when we are called from a git hook, and they would redirect every command.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
_FULL_HASH = re.compile(r"[0-9a-f]{40}")
_SHORT_HASH = re.compile(r"[0-9a-fA-F]{4,40}")


def is_remote(url: str) -> bool:
    return is_url(url) or bool(re.match(r"[\w.-]+@[\w.-]+:|[\w-]+\.[\w.-]+:", url))


def git(
    folder: Path, *arguments: str, settings: Mapping[str, str] | None = None, stdin: bytes = b""
) -> Completed:
    variables = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    variables |= {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", "GIT_LFS_SKIP_SMUDGE": "1"}
    # In variables, so that a URL's credentials are neither stored nor on a command line.
    count = int(variables.get("GIT_CONFIG_COUNT") or 0)
    for key, value in (_SETTINGS | dict(settings or {})).items():
        variables |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
        count += 1
    variables["GIT_CONFIG_COUNT"] = str(count)
    completed = run_program(["git", "-C", folder, *arguments], variables, stdin=stdin)
    if completed.code == NOT_FOUND:
        raise SetupError(completed.complaint, "Install git 2.31 or later.")
    return completed


def checked_git(folder: Path, *arguments: str) -> str:
    if (completed := git(folder, *arguments)).code:
        raise SetupError(f"git {arguments[0]} failed in {folder}:\n{completed.complaint}")
    return completed.text


class Repository:
    """One URL's commits, each fetched without its history."""

    def __init__(self, url: str, offline: bool = False) -> None:
        self.url = url
        self.entry = CacheEntry("repositories", digest(url))
        self._offline = offline and is_remote(url)
        self._remote = {"remote.origin.url": with_credentials(url)}

    @property
    def objects(self) -> Path:
        return self.entry.path / "trees" / "objects"

    def resolve(self, revision: str | None) -> str:
        """The full commit of a hash, a tag or a branch. None is the default branch."""
        if revision and _FULL_HASH.fullmatch(revision.lower()):
            self.fetch(revision.lower())
            return revision.lower()
        is_hash = bool(revision and _SHORT_HASH.fullmatch(revision))
        with self.entry.exclusive():
            if revision and is_hash and len(revision) >= 7 and (commit := self._fetched(revision)):
                return commit
            name = revision or "HEAD"
            listing = self._ask(self._store("trees"), "ls-remote", "origin", name, name + "^{}")
            refs = {line.split()[1]: line.split()[0] for line in listing.text.splitlines()}
            for ref in (f"refs/tags/{name}", f"refs/heads/{name}", name, f"refs/{name}"):
                if commit := refs.get(ref + "^{}") or refs.get(ref):
                    return commit
            if is_hash:
                found = git(
                    self._history(),
                    "rev-parse",
                    "--verify",
                    name + "^{commit}",
                    settings=self._remote,
                )
                if found.code == 0:
                    return found.text.strip()
                if b"ambiguous" in found.stderr:
                    raise SetupError(
                        f"'{name}' is ambiguous in {self.url}",
                        "Give more digits of the commit hash.",
                    )
        raise self._unknown(name)

    def fetch(self, commit: str) -> None:
        with self.entry.exclusive():
            if self._fetched(commit):
                return
            store, ref = self._store("trees"), f"refs/kept/{commit}"
            try:
                self._ask(store, "fetch", "--depth=1", "--no-tags", "origin", f"{commit}:{ref}")
            except NetworkError:
                raise
            except SetupError as error:
                if re.search("not our ref|couldn't find remote ref|bad object", error.cause):
                    raise self._unknown(commit) from None
                if not re.search("unadvertised|does not support shallow", error.cause):
                    raise
                # An old server hands out only its branches.
                deep = ["--unshallow"] if (store / "shallow").exists() else []
                self._ask(store, "fetch", *deep, "origin", "+refs/*:refs/all/*")
                if git(store, "update-ref", ref, commit).code:
                    raise self._unknown(commit) from None
            if git(store, "cat-file", "-t", commit).text.strip() != "commit":
                git(store, "update-ref", "-d", ref)
                raise self._unknown(commit)

    def read(self, commit: str, path: str) -> bytes | None:
        self.fetch(commit)
        shown = git(self.objects.parent, "cat-file", "blob", f"{commit}:{path}")
        return None if shown.code else shown.stdout

    def files(self, commit: str, holding: str | None = None) -> list[str]:
        """All paths of a commit, or the Python files with a line that matches `holding`."""
        self.fetch(commit)
        ask = (
            ("grep", "-lzE", "-e", holding, commit, "--", "*.py")
            if holding
            else ("ls-tree", "-rz", "--name-only", commit)
        )
        paths = git(self.objects.parent, *ask).text.split("\0")
        return [path.removeprefix(f"{commit}:") for path in paths if path]

    def tree(self, commit: str) -> dict[str, str]:
        """The mode and the hash of each file and submodule of a commit, by its path."""
        self.fetch(commit)
        lines = checked_git(self.objects.parent, "ls-tree", "-rz", commit).split("\0")
        return {path: entry for entry, _, path in (line.partition("\t") for line in lines) if path}

    def is_held_by(self, commit: str, counts: Callable[[str], bool]) -> bool:
        """Whether a ref that `counts` holds it. GitHub serves every fork's commits under this URL too."""
        with self.entry.exclusive():
            store, listing = self._history(), ("for-each-ref", "--format=%(refname)")
            refs = list(filter(counts, checked_git(store, *listing).splitlines()))
            holding = (*listing, "--count=1", f"--contains={commit}", *refs)
            return bool(refs and git(store, *holding, settings=self._remote).text)

    def _fetched(self, prefix: str) -> str | None:
        # A ref is written last, so it proves that the fetch was whole.
        if not self.entry.is_ready:
            return None
        refs = (self.entry.path / "trees" / "refs" / "kept").glob(f"{prefix.lower()}*")
        kept = [ref.name for ref in refs if _FULL_HASH.fullmatch(ref.name)]
        return kept[0] if len(kept) == 1 else None

    def _store(self, name: str) -> Path:
        store = self.entry.path / name
        if not (store / "HEAD").exists() or not self.entry.is_ready:
            store.mkdir(parents=True, exist_ok=True)
            init = ("init", "--quiet", "--bare", "--template=")
            git(store, *init, settings={"init.defaultRefFormat": "files"})
            self.entry.mark_ready(self.url)
        # Under our own lock, git's can only be those of a fetch that was killed.
        for stale in (*store.glob("*.lock"), *store.glob("refs/**/*.lock")):
            stale.unlink()
        return store

    def _history(self) -> Path:
        """Every commit, without any files."""
        store = self._store("history")
        refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        self._ask(store, "fetch", "--filter=tree:0", "origin", *refs)
        return store

    def _ask(self, store: Path, *arguments: str) -> Completed:
        if self._offline:
            raise NetworkError(f"{self.url} is needed", "Run once without --offline.")

        def attempt() -> Completed:
            completed = git(store, *arguments, settings=self._remote)
            (store / "FETCH_HEAD").unlink(missing_ok=True)  # its URL may have a secret in the path
            if completed.code:
                advice = "Check the source's `url`, and your access to it."
                raise network.failure(f"cannot fetch {self.url}", completed.complaint, advice)
            return completed

        return network.with_retries(attempt)

    def _unknown(self, revision: str) -> SetupError:
        return SetupError(
            f"{self.url} has no commit, tag or branch '{revision}'",
            "Check the source's `commit`, and that it was pushed.",
        )


def sparse_patterns(paths: Sequence[str]) -> list[str]:
    """The paths, and the files of each folder above them, where conftest.py and settings lie."""
    above = {
        "/".join(path.split("/")[:depth]) for path in paths for depth in range(path.count("/") + 1)
    }
    patterns = []
    for folder in sorted(above):
        if not any(f"{folder}/".startswith(f"{path}/") for path in paths):
            stem = f"/{folder}/" if folder else "/"
            patterns += [stem if folder else "/*", f"!{stem}*/"]
    return [*patterns, *(f"/{path}" for path in paths)]
