"""What in a reproducer could run a stranger's code. Whatever is not known here counts."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from packaging.requirements import Requirement

from orchestrator.execution.runners import runner_of
from orchestrator.model.cell import SITE_PACKAGES, WORKSPACE, is_wheel
from orchestrator.model.ids import WHOLE_SUITE, split_id
from orchestrator.model.lock import Lock
from orchestrator.model.reproducer import PACKED, Reproducer
from orchestrator.provision.kinds import kind_of
from orchestrator.reproduce import ecosystem
from orchestrator.reproduce.overrides import NO_NETWORK, UNSET, Overrides

# A flag consents to a value in one of these roles.
_WHEEL, _INDEX, _PACKAGE = "the wheel", "the index", "the package"
_REPOSITORY, _VARIABLE = "the repository", "the variable"
SCRIPT = "the script that is shown above:"
_COMMAND_LINES = ("command", "args", "build")


class Concern(NamedTuple):
    """A value that could run code, and the role in which it does."""

    what: str
    value: str


def given_by(flags: Overrides) -> set[Concern]:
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
        _key("container"): [str(NO_NETWORK) if flags.no_network else None],
    }
    return {
        Concern(what, value)
        for what, values in roles.items()
        for value in values
        if value and value != UNSET
    }


_HARMLESS = {
    "environment": {"backend", "os", "python", "driver", "fallback", "exclude_packages", "suites"},
    "source": {"commit", "path", "sparse", "build_inputs"},
    "suite": {
        "source",
        "select",
        "timeout",
        "retries",
        "devices",
        "restart",
        "min_tests",
        "symptom",
    },
}
# Those that the functions below look into.
_EXAMINED = {
    "environment": {"kind", "torch", "triton", "packages", "requirements", "sources", "env"},
    "source": {"url", "commit_from"},
    "suite": {"runner", "dir", "tests", "env", "files", "preload", "expectations"},
}
_REQUIREMENT_FILE = re.compile(r"requirements(-ci|-build)?\.txt")
_GTEST_FOLDER = re.compile(
    rf"{re.escape(SITE_PACKAGES)}/torch/(bin|test)(/test_\w+|/\w+_test|/atest)?"
)


def concerns(reproducer: Reproducer) -> list[Concern]:
    found = [*_of_environment(reproducer), *_of_suite(reproducer), *_of_lock(reproducer.lock)]
    scripts = reproducer.scripts
    others = [name for name in reproducer.files if name not in scripts]
    for what, names in ((SCRIPT, scripts), ("the packed files:", others)):
        found += [Concern(what, ", ".join(names))] if names else []
    found += [
        Concern(f"the probe commands of the back end {name}", str(backend.stored()))
        for name, backend in reproducer.backends.items()
    ]
    found += [
        Concern("the cause pattern", each) for group in reproducer.causes.values() for each in group
    ]
    return list(dict.fromkeys(found))


def _key(name: str) -> str:
    return f"`{name}`"


def _of_other_keys(part: str, stored: Mapping[str, object]) -> Iterator[Concern]:
    for key, value in stored.items():
        if key not in _HARMLESS[part] | _EXAMINED[part]:
            values = list(map(str, value if isinstance(value, list) else [value]))
            if isinstance(value, list) and key in _COMMAND_LINES:
                values = [shlex.join(values)]
            yield from (Concern(_key(key), each) for each in values)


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
    entries, stored = {*(suite.tests or [WHOLE_SUITE]), *reproducer.tests}, suite.stored()
    runs_shown_scripts = suite.dir == PACKED and entries <= reproducer.scripts.keys()
    if runs_shown_scripts and suite.command == ["python", "{test}"]:
        del stored["command"]
    yield from _of_other_keys("suite", stored)
    for source in suite.expectations:
        if line := source.command:
            shown = line if isinstance(line, str) else shlex.join(line)
            yield Concern("the command of `expectations`:", shown)
        else:
            yield Concern(_key("expectations"), str(source.stored()))
    for variables in (suite.env, *(each.env for each in suite.files.values())):
        yield from _of_variables(variables)
    yield from (Concern("the import", module) for module in suite.preload if module != "torch")
    if runs_shown_scripts:
        return
    if not _in_workspace(suite.dir) and suite.dir != f"{SITE_PACKAGES}/torch":
        yield Concern("the folder", suite.dir)
    # A written matrix runs the reproducer's tests in place of the suite's.
    for file in (
        split_id(test)[0] for test in (*(suite.tests or [WHOLE_SUITE]), *reproducer.tests)
    ):
        path = posixpath.normpath(posixpath.join(suite.dir, file))
        is_test = _in_workspace(path) and "/test/" in f"{path}/"
        if suite.csv:
            yield Concern("the model", file)
        elif not (is_test if runner_of(suite).imports_tests else _GTEST_FOLDER.fullmatch(path)):
            yield Concern("the program", path)


def _of_lock(lock: Lock | None) -> Iterator[Concern]:
    """Which packages a lock may add is known only by resolving: see `added_packages`."""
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


def added_packages(reproducer: Reproducer, resolved: Lock | None = None) -> list[Concern]:
    """Those of its lock that are neither the ecosystem's, nor in what its pins `resolved` to here."""
    if not (lock := _installed(reproducer)):
        return []
    needed = {*resolved.versions(), *resolved.conda} if resolved else set()
    names = [name for name in lock.packages if not ecosystem.is_own_package(name)]
    return [Concern(_PACKAGE, name) for name in (*names, *lock.conda) if name not in needed]


def _installed(reproducer: Reproducer) -> Lock | None:
    """The lock of an existing environment only says what that held."""
    return reproducer.lock if kind_of(reproducer.environment).installs_packages else None


def all_that_runs(reproducer: Reproducer) -> list[Concern]:
    """Its concerns, and then also what is PyTorch's own."""
    spec, lock, found = reproducer.environment, _installed(reproducer), concerns(reproducer)
    commits = reproducer.lock.commits if reproducer.lock else {}
    for name, source in spec.sources.items():
        commit = commits.get(name) or source.commit or source.commit_from or "the default branch"
        found.append(Concern(f"the source {name}:", f"{source.url} at {commit}"))
    if spec.torch and spec.torch.index:
        found.append(Concern(_INDEX, spec.torch.index))
    found += [Concern("the requirement file", path) for path in spec.requirements]
    if lock:
        found += [Concern(_INDEX, each.index) for each in lock.packages.values() if each.index]
        packages = [*(f"{n}=={each.version}" for n, each in lock.packages.items()), *lock.conda]
    else:
        torch = f"torch {spec.torch.version}" if spec.torch and spec.torch.version else None
        packages = [*filter(None, [torch, spec.triton]), *spec.packages]
    if packages:
        found.append(Concern("all packages:", ", ".join(packages)))
    return list(dict.fromkeys(found))
