"""Every decision about whose code may run. In a stranger's reproducer, whatever is not known here counts."""

import contextlib
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from packaging.requirements import Requirement

from orchestrator.errors import InputError, SetupError
from orchestrator.execution.runners import runner_of
from orchestrator.model.cell import SITE_PACKAGES, WORKSPACE, is_wheel
from orchestrator.model.ids import WHOLE_SUITE, split_id
from orchestrator.model.lock import Lock
from orchestrator.model.reproducer import Reproducer
from orchestrator.reproduce import ecosystem
from orchestrator.reproduce.ecosystem import is_own_repository
from orchestrator.reproduce.overrides import UNSET, Overrides, as_locked
from orchestrator.system.git import Repository
from orchestrator.system.text import first_lines, one_line
from orchestrator.system.validation import validate

Ask = Callable[[str], bool]
_REPORT_ENDINGS = (".md", ".markdown", ".txt", ".log")
# A flag consents to a value in one of these roles.
_WHEEL, _INDEX, _PACKAGE = "the wheel", "the index", "the package"
_REPOSITORY, _VARIABLE = "the repository", "the variable"


class Concern(NamedTuple):
    """A value that could run code, and the role in which it does."""

    what: str
    value: str


def is_users_own(name: str | None, is_saved_reproducer: bool) -> bool:
    """A reproducer's own file is trusted as a matrix is. `name` is None for standard input.

    Whatever else is a stranger's text, who can write a report that is nothing but a reproducer.
    """
    if name is None or name.startswith("/dev/") or not os.path.isfile(name):
        return False
    return is_saved_reproducer and not name.lower().endswith(_REPORT_ENDINGS)


class Consent:
    """Refuses what could run a stranger's code, unless the user agrees to it."""

    def __init__(self, flags: Overrides, is_trusted: bool, ask: Ask | None, offline: bool) -> None:
        self._flags, self._is_trusted, self._ask, self._offline = flags, is_trusted, ask, offline

    def check(self, reproducer: Reproducer) -> None:
        """All that shows without the network."""
        self._require(concerns(reproducer))

    def check_pins(self, reproducer: Reproducer, resolve: Callable[[Reproducer], Lock]) -> None:
        """Its commits must be published, and its lock may add only what its pins resolve to."""
        self._check_commits(reproducer)
        if (lock := reproducer.lock) and not self._is_trusted and _added_packages(lock):
            tree = reproducer.stored() | {"environment": as_locked(reproducer, lock)}
            resolved = None
            with contextlib.suppress(SetupError):
                resolved = resolve(validate(Reproducer, tree, "the reproducer"))
            self._require(_added_packages(lock, resolved))

    def _require(self, found: Sequence[Concern]) -> None:
        """Whoever consents to one thing runs a stranger's code, so nothing is asked twice."""
        given = _given_by(self._flags)
        found = [each for each in found if each not in given]
        if self._is_trusted or not found:
            return
        lines = [f"{one_line(each.what)} {one_line(each.value)}" for each in found]
        said = "\n  ".join(
            ["this report asks for more than PyTorch's own:", *first_lines(lines, 40)]
        )
        if self._ask is None or not self._ask(f"{said}\nThey can run any code as you. Go on?"):
            raise InputError(said, "They can run any code as you. If you trust them, add --trust.")
        self._is_trusted = True

    def _check_commits(self, reproducer: Reproducer) -> None:
        """Before anything is read from them, since even resolving a requirement can run its code."""
        locked = reproducer.lock.commits if reproducer.lock else {}
        for name, source in reproducer.environment.sources.items():
            is_own = name in self._flags.commits or (
                name in self._flags.sources and not is_own_repository(source.url)
            )
            for commit in filter(None, {source.commit, locked.get(name)}):
                repository = Repository(source.url, self._offline)
                if not (
                    self._is_trusted
                    or is_own
                    or repository.is_published(repository.resolve(commit))
                ):
                    self._require([Concern(f"a commit in no branch or tag of {name}:", commit)])


def _given_by(flags: Overrides) -> set[Concern]:
    """What the user typed needs no consent in that role: `--backend cpu` allows no package `cpu`."""
    roles: dict[str, list[str | None]] = {
        _WHEEL: [flags.torch],
        _INDEX: [flags.index],
        _PACKAGE: [flags.triton, *flags.packages],
        _REPOSITORY: [*flags.sources.values()],
        _VARIABLE: [f"{name}={value}" for name, value in flags.env.items()],
        _key("interpreter"): [flags.interpreter],
        _key("image"): [flags.image],
        _key("activate"): [*flags.activate],
    }
    return {
        Concern(what, value)
        for what, values in roles.items()
        for value in values
        if value and value != UNSET
    }


_HARMLESS = {
    "environment": {"backend", "os", "python", "driver", "fallback", "exclude_packages", "suites"},
    "source": {"commit", "path", "sparse"},
    "suite": {"source", "select", "timeout", "retries", "devices", "restart", "min_tests"},
}
# Those that the functions below look into.
_EXAMINED = {
    "environment": {"kind", "torch", "triton", "packages", "requirements", "sources", "env"},
    "source": {"url", "commit_from"},
    "suite": {"runner", "dir", "tests", "env", "files", "preload"},
}
_REQUIREMENT_FILE = re.compile(r"requirements(-ci|-build)?\.txt")
_GTEST_FOLDER = re.compile(
    rf"{re.escape(SITE_PACKAGES)}/torch/(bin|test)(/test_\w+|/\w+_test|/atest)?"
)


def concerns(reproducer: Reproducer) -> list[Concern]:
    found = [*_of_environment(reproducer), *_of_suite(reproducer), *_of_lock(reproducer.lock)]
    found += [Concern("a file of its own", name) for name in reproducer.files]
    found += [
        Concern(f"the probe commands of the back end {name}", str(backend.stored()))
        for name, backend in reproducer.backends.items()
    ]
    found += [Concern("a pattern", each) for group in reproducer.causes.values() for each in group]
    return list(dict.fromkeys(found))


def _key(name: str) -> str:
    return f"`{name}`"


def _of_other_keys(part: str, stored: Mapping[str, object]) -> Iterator[Concern]:
    for key, value in stored.items():
        if key not in _HARMLESS[part] | _EXAMINED[part]:
            values = value if isinstance(value, list) else [value]
            yield from (Concern(_key(key), str(each)) for each in values)


def _of_variables(variables: Mapping[str, str]) -> Iterator[Concern]:
    for name, value in variables.items():
        if not ecosystem.is_own_variable(name, value):
            yield Concern(_VARIABLE, f"{name}={value}")


def _in_workspace(path: str) -> bool:
    is_portable = not re.search(r"[\\:]", path)  # on Windows, a drive restarts a path
    return is_portable and posixpath.normpath(path).startswith(f"{WORKSPACE}/")


def _of_environment(reproducer: Reproducer) -> Iterator[Concern]:
    spec = reproducer.environment
    yield from _of_other_keys("environment", spec.stored())
    yield from _of_variables(spec.env)
    if spec.torch and spec.torch.wheel:
        yield Concern(_WHEEL, spec.torch.wheel)
    if spec.torch and spec.torch.index and not ecosystem.is_own_index(spec.torch.index):
        yield Concern(_INDEX, spec.torch.index)
    for text in (*filter(None, [spec.triton]), *spec.packages):
        wanted = None if is_wheel(text) else Requirement(text)
        if not wanted or wanted.url or wanted.extras or not ecosystem.is_own_package(wanted.name):
            yield Concern(_PACKAGE, text)
    for path in spec.requirements:
        if not (_in_workspace(path) and _REQUIREMENT_FILE.fullmatch(posixpath.basename(path))):
            yield Concern("the requirement file", path)
    for source in spec.sources.values():
        yield from _of_other_keys("source", source.stored())
        if not ecosystem.is_own_repository(source.url):
            yield Concern(_REPOSITORY, source.url)
        if source.commit_from not in (None, "wheel") and not _in_workspace(
            source.commit_from or ""
        ):
            yield Concern("the file", source.commit_from or "")


def _of_suite(reproducer: Reproducer) -> Iterator[Concern]:
    suite = reproducer.suite
    yield from _of_other_keys("suite", suite.stored())
    for variables in (suite.env, *(each.env for each in suite.files.values())):
        yield from _of_variables(variables)
    yield from (Concern("the import", module) for module in suite.preload if module != "torch")
    if not _in_workspace(suite.dir) and suite.dir != f"{SITE_PACKAGES}/torch":
        yield Concern("the folder", suite.dir)
    # A written matrix runs the reproducer's tests in place of the suite's.
    for file in (
        split_id(test)[0] for test in (*(suite.tests or [WHOLE_SUITE]), *reproducer.tests)
    ):
        path = posixpath.normpath(posixpath.join(suite.dir, file))
        is_test = _in_workspace(path) and "/test/" in f"{path}/"
        if not (is_test if runner_of(suite).imports_tests else _GTEST_FOLDER.fullmatch(path)):
            yield Concern("the program", path)


def _of_lock(lock: Lock | None) -> Iterator[Concern]:
    """Which packages a lock may add is known only by resolving: see `_added_packages`."""
    if lock is None:
        return
    for package in lock.packages.values():
        if package.url:
            yield Concern(_WHEEL, package.url)
        if package.index and not ecosystem.is_own_index(package.index):
            yield Concern(_INDEX, package.index)
    for name, each in lock.conda.items():
        if each.channel != "conda-forge":
            yield Concern("the channel", each.channel)
        if not re.fullmatch(rf"{re.escape(name)}-[^-/]+-[^-/]+", str(each.record.get("fn"))):
            yield Concern("the conda package", str(each.record.get("fn")))
    if lock.image:
        yield Concern("the image", lock.image)


def _added_packages(lock: Lock, resolved: Lock | None = None) -> list[Concern]:
    """Those that are neither the ecosystem's, nor in what its pins `resolved` to here."""
    needed = {*resolved.packages, *resolved.conda} if resolved else set()
    names = [name for name in lock.packages if not ecosystem.is_own_package(name)]
    return [Concern(_PACKAGE, name) for name in (*names, *lock.conda) if name not in needed]
