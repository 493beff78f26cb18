"""Turns what a bug report says into a reproducer, and says what had to be assumed."""

import posixpath
import re
from dataclasses import dataclass

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from orchestrator.errors import InputError
from orchestrator.model.base import FORMAT_VERSION
from orchestrator.model.cell import SITE_PACKAGES, WORKSPACE
from orchestrator.model.facts import Facts, ReportedTest
from orchestrator.model.ids import join_id
from orchestrator.model.reproducer import SAMPLE_VARIABLE, Reproducer
from orchestrator.reproduce import ecosystem
from orchestrator.reproduce.overrides import Overrides, Stored
from orchestrator.system.validation import validate

ANY_FILE = "*.py"
MAX_TESTS = 10_000
_PYTORCH, _XPU_OPS = "pytorch", "torch-xpu-ops"
_PATHS = {_XPU_OPS: "pytorch/third_party/torch-xpu-ops"}
_TEST_FOLDERS = {_PYTORCH: "test", _XPU_OPS: "test/xpu"}
_NEEDED_BY_PYTORCH_TESTS = ("numpy", "scipy", "expecttest", "hypothesis")
_WITH_TORCH = ("torchvision", "torchaudio", "torchao", "pytest")


@dataclass
class ReportPlan:
    """The reproducer that a bug report gives, and what had to be assumed."""

    reproducer: Reproducer
    assumed: list[str]
    is_index_guessed: bool


def plan_of(facts: Facts, flags: Overrides, name: str) -> ReportPlan:
    if not facts.tests:
        raise InputError(f"{name} names no test", "Name it with --test FILE::CLASS::NAME.")
    if len(facts.tests) > MAX_TESTS:
        raise InputError(f"{name} names over {MAX_TESTS:,} tests", "Choose some with --test.")
    planner = _Planner(facts, flags)
    return ReportPlan(
        validate(Reproducer, planner.tree(), name),
        planner.assumed,
        not (facts.index_url or flags.index),
    )


def _release(text: str | None) -> Version | None:
    """None unless an index could have it: a build from source has a commit in its version."""
    try:
        version = Version(text or "")
    except InvalidVersion:
        return None
    is_built = version.local and not ecosystem.index_for(version.local)
    return None if is_built or version.pre == ("a", 0) else version


class _Planner:
    def __init__(self, facts: Facts, flags: Overrides) -> None:
        self._facts, self._flags = facts, flags
        self._repositories = {**facts.repositories, **flags.sources}
        self._commits = {**facts.branches, **facts.commits}
        self.assumed: list[str] = []
        self._needs = [f"{script} (run it with --activate)" for script in facts.scripts]

    def tree(self) -> Stored:
        facts = self._facts
        tests = [test for test in facts.tests if not test.is_gtest]
        home = self._home(tests) if tests else None
        backend = facts.backend or ("xpu" if home == _XPU_OPS else "cpu")
        if not facts.backend and not self._flags.backend:
            self.assumed.append(f"it names no back end, so it is {backend}")
        if not facts.python and not self._flags.python:
            self.assumed.append("it names no Python, so it is this one")
        torch = self._torch(backend) if facts.torch or home in (None, *_TEST_FOLDERS) else None
        sources = self._sources(home) if home else {}
        environment = {
            "backend": backend,
            "python": facts.python and ".".join(facts.python.split(".")[:2]),
            "torch": torch,
            "sources": sources,
            "env": self._variables(),
            "os": facts.os,
            "driver": facts.driver,
            **self._packages(home in _TEST_FOLDERS, sources),
        }
        suite, ids = self._pytest(home, tests) if home else self._gtest()
        return {
            "version": FORMAT_VERSION,
            "cell": "report",
            "suite_name": "report",
            "environment": environment,
            "suite": suite,
            "tests": ids,
            "host": {key: value for key in ("os", "driver") if (value := getattr(facts, key))},
            "error": facts.error,
            "needs": self._needs,
        }

    def _variables(self) -> dict[str, str]:
        variables = dict(self._facts.env)
        if len(self._facts.tests) > 1:
            variables.pop(SAMPLE_VARIABLE, None)  # it belongs to one of them
        # A value such as $HOME/lib means something only in its author's shell.
        for name in [name for name, value in variables.items() if re.search("[$%`]", value)]:
            self._needs.append(f"{name}={variables.pop(name)} (set it with --env)")
        return variables

    def _home(self, tests: list[ReportedTest]) -> str:
        """The repository that holds the tests."""
        folder = (self._facts.folder or "").split("/")
        named = [name for name in reversed(folder) if name in self._repositories]
        files = " ".join(test.file or "" for test in tests)
        others = [name for name in self._repositories if name not in _TEST_FOLDERS]
        if own := [name for name in self._flags.sources if name in others]:
            return own[0]
        if named and named[0] in others:
            return named[0]
        if _XPU_OPS in folder or re.search(r"_xpu\.py|torch-xpu-ops|\bregressions/", files):
            return _XPU_OPS
        if others and _PYTORCH not in self._repositories:
            return others[0]
        return _PYTORCH

    def _torch(self, backend: str) -> Stored:
        facts = self._facts
        version = _release(facts.torch)
        if version is None:
            base = re.match(r"\d+\.\d+\.\d+", facts.torch or "")
            version = (base and Version(base[0])) or None
            if not self._flags.torch:
                said = (
                    f"torch {facts.torch} was built from source"
                    if facts.torch
                    else "it names no torch"
                )
                self.assumed.append(
                    f"{said}, so {version or 'the newest release'} stands in"
                    " (--torch takes a version, nightly or a wheel)"
                )
            if facts.torch and not (self._flags.torch or "").endswith(".whl"):
                # Tests of another commit would not fit the wheel.
                self._commits = {n: c for n, c in self._commits.items() if n not in _TEST_FOLDERS}
        backend = self._flags.backend or backend
        is_as_reported = backend == (facts.backend or backend)
        build = (version and is_as_reported and version.local) or backend.replace("cpu", "")
        is_nightly = bool(version and version.is_devrelease)
        index = facts.index_url or ecosystem.index_for(
            build or ("cpu" if is_nightly else ""), is_nightly=is_nightly
        )
        return {"version": str(version or ">=2"), "index": index}

    def _sources(self, home: str) -> Stored:
        sources: Stored = {}
        for name in [_PYTORCH, home] if home == _XPU_OPS else [home]:
            url = self._repositories.get(name) or ecosystem.REPOSITORIES[name]
            sources[name] = {"url": url, "path": _PATHS.get(name)}
            if commit := self._commits.get(name) or self._flags.commits.get(name):
                sources[name]["commit"] = commit
            elif name in _TEST_FOLDERS:
                xpu_pin = f"{WORKSPACE}/pytorch/third_party/xpu.txt"
                sources[name]["commit_from"] = "wheel" if name == _PYTORCH else xpu_pin
                self.assumed.append(f"{name} is at the commit that the torch wheel was built from")
            else:
                self.assumed.append(f"it names no commit of {name}, so it is the newest")
        unused = [name for name in self._commits if name not in (*sources, *_TEST_FOLDERS)]
        self._needs += [
            f"{name} at {self._commits[name]}, if the tests import it" for name in unused
        ]
        return sources

    def _packages(self, is_pytorch_test: bool, sources: Stored) -> Stored:
        facts, packages, triton, unused = self._facts, {}, None, []
        if is_pytorch_test:
            packages = {name: name for name in _NEEDED_BY_PYTORCH_TESTS}
        for text in facts.installs:
            packages[canonicalize_name(re.split(r"[^\w.-]", text)[0]) or text] = text
        for name, text in facts.packages.items():
            version, name = _release(text), canonicalize_name(name)
            if version and "triton" in name and ecosystem.is_own_package(name):
                triton = f"{name}=={version.public}"
                packages.pop(name, None)
            elif version and (name in packages or name in _WITH_TORCH):
                packages[name] = f"{name}=={version.public}"
            else:
                unused.append(f"{name} {text}")
        if unused:
            self._needs.append(f"{', '.join(unused)}, if the tests import them (--package)")
        files = [posixpath.normpath(f"/{path}") for path in facts.requirement_files]
        return {
            "triton": triton,
            "packages": list(packages.values()),
            "requirements": [f"{WORKSPACE}{path}" for path in files] if sources else [],
            # They would replace the libraries that the wheel brings.
            "exclude_packages": ["mkl*"] if files and is_pytorch_test else [],
        }

    def _pytest(self, home: str, tests: list[ReportedTest]) -> tuple[Stored, list[str]]:
        inner = _TEST_FOLDERS.get(home)
        if inner is None:
            steps = posixpath.normpath(f"/{self._facts.folder or ''}").split("/")
            inner = "/".join(steps[steps.index(home) + 1 :]) if home in steps else ""

        def id_of(test: ReportedTest) -> str:
            file = posixpath.normpath(f"/{test.file or ANY_FILE}").lstrip("/")
            file = f"/{file}".rpartition(f"/{inner or home}/")[2].lstrip("/")
            return join_id(file, "::".join(filter(None, (test.test_class, test.name))))

        if len(tests) < len(self._facts.tests):
            self._needs.append("its gtest tests (run them apart, with --test)")
        ids = list(dict.fromkeys(map(id_of, tests)))
        folder = posixpath.normpath(f"{WORKSPACE}/{_PATHS.get(home, home)}/{inner}")
        files = list(dict.fromkeys(test.partition("::")[0] for test in ids))
        return {"source": home, "dir": folder, "tests": files}, ids

    def _gtest(self) -> tuple[Stored, list[str]]:
        self.assumed.append("the tests are looked for in the programs of the torch wheel")
        names = (f"{test.test_class}.{test.name or ''}" for test in self._facts.tests)
        return {
            "runner": "gtest",
            "dir": f"{SITE_PACKAGES}/torch",
            "tests": ["bin", "test"],
            "select": " or ".join(names),
        }, []
