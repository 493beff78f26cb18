"""What in a stranger's reproducer could run a stranger's code. Whatever is not known here counts."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from packaging.requirements import Requirement

from orchestrator.model.cell import SITE_PACKAGES, WORKSPACE, is_wheel
from orchestrator.model.ids import WHOLE_SUITE, split_id
from orchestrator.model.lock import Lock
from orchestrator.model.reproducer import Reproducer
from orchestrator.reproduce import ecosystem
from orchestrator.reproduce.overrides import UNSET, Overrides


class Concern(NamedTuple):
    what: str
    value: str


def given_by(flags: Overrides) -> set[Concern]:
    """What the user typed needs no consent in that role: `--backend cpu` allows no package `cpu`."""
    roles: dict[str, list[str | None]] = {
        "the wheel": [flags.torch],
        "the index": [flags.index],
        "the package": [flags.triton, *flags.packages],
        "the repository": [*flags.sources.values()],
        "the variable": [f"{name}={value}" for name, value in flags.env.items()],
        "`interpreter`": [flags.interpreter],
        "`image`": [flags.image],
        "`activate`": [*flags.activate],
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


def _of_other_keys(part: str, stored: Mapping[str, object]) -> Iterator[Concern]:
    for key, value in stored.items():
        if key not in _HARMLESS[part] | _EXAMINED[part]:
            values = value if isinstance(value, list) else [value]
            yield from (Concern(f"`{key}`", str(each)) for each in values)


def _of_variables(variables: Mapping[str, str]) -> Iterator[Concern]:
    for name, value in variables.items():
        if not ecosystem.is_own_variable(name, value):
            yield Concern("the variable", f"{name}={value}")


def _in_workspace(path: str) -> bool:
    is_portable = not re.search(r"[\\:]", path)  # on Windows, a drive restarts a path
    return is_portable and posixpath.normpath(path).startswith(f"{WORKSPACE}/")


def _of_environment(reproducer: Reproducer) -> Iterator[Concern]:
    spec = reproducer.environment
    yield from _of_other_keys("environment", spec.stored())
    yield from _of_variables(spec.env)
    if spec.torch and spec.torch.wheel:
        yield Concern("the wheel", spec.torch.wheel)
    if spec.torch and spec.torch.index and not ecosystem.is_own_index(spec.torch.index):
        yield Concern("the index", spec.torch.index)
    for text in (*filter(None, [spec.triton]), *spec.packages):
        wanted = None if is_wheel(text) else Requirement(text)
        if not wanted or wanted.url or wanted.extras or not ecosystem.is_own_package(wanted.name):
            yield Concern("the package", text)
    for path in spec.requirements:
        if not (_in_workspace(path) and _REQUIREMENT_FILE.fullmatch(posixpath.basename(path))):
            yield Concern("the requirement file", path)
    for source in spec.sources.values():
        yield from _of_other_keys("source", source.stored())
        if not ecosystem.is_own_repository(source.url):
            yield Concern("the repository", source.url)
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
        if not (is_test if suite.runner == "pytest" else _GTEST_FOLDER.fullmatch(path)):
            yield Concern("the program", path)


def _of_lock(lock: Lock | None) -> Iterator[Concern]:
    """Which packages a lock may add is known only by resolving: see `added_packages`."""
    if lock is None:
        return
    for package in lock.packages.values():
        if package.url:
            yield Concern("the wheel", package.url)
        if package.index and not ecosystem.is_own_index(package.index):
            yield Concern("the index", package.index)
    for name, each in lock.conda.items():
        if each.channel != "conda-forge":
            yield Concern("the channel", each.channel)
        if not re.fullmatch(rf"{re.escape(name)}-[^-/]+-[^-/]+", str(each.record.get("fn"))):
            yield Concern("the conda package", str(each.record.get("fn")))
    if lock.image:
        yield Concern("the image", lock.image)


def added_packages(lock: Lock, resolved: Lock | None = None) -> list[Concern]:
    """Those that are neither the ecosystem's, nor in what its pins `resolved` to here."""
    needed = {*resolved.packages, *resolved.conda} if resolved else set()
    names = [name for name in lock.packages if not ecosystem.is_own_package(name)]
    return [Concern("the package", name) for name in (*names, *lock.conda) if name not in needed]
