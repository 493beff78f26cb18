"""Turns what a bug report says into a reproducer, and says what had to be assumed."""

import posixpath
import re
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name

from orchestrator.errors import InputError
from orchestrator.model.base import FORMAT_VERSION
from orchestrator.model.cell import WORKSPACE
from orchestrator.model.facts import Facts
from orchestrator.model.reproducer import SAMPLE_VARIABLE, Reproducer
from orchestrator.reproduce import ecosystem
from orchestrator.reproduce.overrides import Overrides, Stored, package_name
from orchestrator.reproduce.report_benchmark import benchmark_workload
from orchestrator.reproduce.report_script import script_workload
from orchestrator.reproduce.report_tests import PYTORCH, XPU_OPS, tests_workload
from orchestrator.reproduce.report_torch import release, torch_of
from orchestrator.reproduce.workload import Workload
from orchestrator.system.validation import validate

MAX_TESTS = 10_000
_IN_THE_WHEEL = (PYTORCH, XPU_OPS)
_WITH_TORCH = ("torchvision", "torchaudio", "torchao", "pytest")
_OLDEST_PYTHON = 9
_TRITON_XPU_SINCE = (3, 6)
_SECRET = re.compile(r"(?:TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY)$")


@dataclass
class ReportPlan:
    """The reproducer that a bug report gives, and what had to be assumed."""

    reproducer: Reproducer
    assumed: list[str]
    is_index_guessed: bool
    always_needs_consent: bool


def plan_of(facts: Facts, flags: Overrides, name: str) -> ReportPlan:
    if len(facts.tests) > MAX_TESTS:
        raise InputError(
            f"{name} names more than {MAX_TESTS:,} tests", "Choose fewer tests with --test."
        )
    workload = _workload(facts, flags, name)
    planner = _Planner(facts, flags, workload)
    return ReportPlan(
        validate(Reproducer, planner.tree(), name),
        workload.assumed,
        not (facts.index_url or flags.index),
        workload.always_needs_consent,
    )


def _workload(facts: Facts, flags: Overrides, name: str) -> Workload:
    """A test's name in a sentence says less than a script or a command does."""
    script = facts.script if facts.script and not facts.script.is_fragment else None
    is_exact = any(test.test_class or (test.file and test.name) for test in facts.tests)
    has_others = bool(facts.tests or facts.benchmarks)
    if script and (script.outranks_tests or not is_exact) and not (has_others and script.undefined):
        workload = script_workload(script, facts)
        if facts.benchmarks or is_exact:
            workload.assumed.append(
                "the report's script will run. To run one of its tests or models instead, use --test"
            )
        return workload
    if facts.benchmarks and not is_exact:
        return benchmark_workload(facts)
    if not (facts.tests or facts.struck_tests):
        lacking = ", ".join(facts.script.undefined) if facts.script else ""
        raise InputError(
            f"{name} names no test, and has no script or benchmark command that can run"
            + (lacking and f". Its code uses these undefined names: {lacking}"),
            "Name a test with --test FILE::CLASS::NAME, or put a complete script into a copy of the report.",
        )
    workload = tests_workload(replace(facts, tests=facts.tests or facts.struck_tests), flags)
    if not facts.tests:
        workload.assumed.append(
            "all the report's tests are struck through, so they may already be fixed"
        )
    if script:
        workload.assumed.append(
            f"the report's tests will run. To run its script instead, use --test {script.name}"
        )
    return workload


class _Planner:
    """Adds the report's versions, commits and variables to a workload."""

    def __init__(self, facts: Facts, flags: Overrides, workload: Workload) -> None:
        self._facts, self._flags, self._workload = facts, flags, workload
        self._commits = {**facts.branches, **facts.commits}
        self._assumed = workload.assumed
        self._needs = [
            f"the activation script {script} (pass it with --activate)" for script in facts.scripts
        ]
        self._backend = workload.backend or facts.backend or "cpu"

    def tree(self) -> Stored:
        facts, workload = self._facts, self._workload
        if not (facts.backend or self._flags.backend or workload.files):
            self._assumed.append(f"the report names no back end, so {self._backend} is used")
        environment = {
            "backend": self._backend,
            "python": self._python(),
            "torch": self._torch() if facts.torch or workload.needs_torch else None,
            "sources": self._sources(),
            "env": self._variables(),
            "os": facts.os,
            "driver": facts.driver if self._backend == (facts.backend or self._backend) else None,
            **self._packages(),
        }
        return {
            "version": FORMAT_VERSION,
            "cell": "report",
            "suite_name": "report",
            "environment": environment,
            "suite": workload.suite,
            "tests": workload.tests,
            "host": {key: environment[key] for key in ("os", "driver") if environment[key]},
            "error": None if workload.files else facts.error,
            "reported": {
                "torch": facts.torch,
                "backend": facts.backend or self._backend,
                "statuses": facts.statuses,
            },
            "files": {name: {"text": text} for name, text in workload.files.items()},
            "needs": [*workload.needs, *self._needs],
        }

    def _python(self) -> str | None:
        reported = self._facts.python
        minor = max(int(reported.split(".")[1]), _OLDEST_PYTHON) if reported else None
        if not self._flags.python and not reported:
            self._assumed.append(
                "the report names no Python version, so the orchestrator's own version is used"
            )
        elif not self._flags.python and not f"{reported}.".startswith(f"3.{minor}."):
            self._assumed.append(
                f"Python {reported} is too old for this tool, so 3.{minor} is used"
            )
        return f"3.{minor}" if minor else None

    def _variables(self) -> dict[str, str]:
        variables = dict(self._facts.env)
        if len(self._facts.tests) > 1:
            variables.pop(SAMPLE_VARIABLE, None)  # it belongs to one of them
        for name in filter(_SECRET.search, list(variables)):  # its author should not have shown it
            del variables[name]
            self._needs.append(f"your own value for {name}, if the tests need that secret")
        # A value such as $HOME/lib means something only in its author's shell.
        for name in [name for name, value in variables.items() if re.search("[$%`]", value)]:
            self._needs.append(f"{name}={variables.pop(name)} (set it with --env)")
        return variables

    def _torch(self) -> Stored:
        chosen = torch_of(self._facts, self._flags, self._backend)
        self._assumed += chosen.assumed
        self._workload.packages += chosen.packages
        self._workload.always_needs_consent |= chosen.is_of_vendor
        if chosen.stands_in and not (self._flags.torch or "").endswith(".whl"):
            # Tests of another commit would not fit the wheel.
            self._commits = {n: c for n, c in self._commits.items() if n not in _IN_THE_WHEEL}
        return {"version": chosen.version, "index": chosen.index}

    def _sources(self) -> Stored:
        sources = self._workload.sources
        for name, source in sources.items():
            version = release(self._facts.packages.get(name))
            if commit := self._commits.get(name) or self._flags.commits.get(name):
                source["commit"] = commit
            elif "commit_from" in source:
                self._assumed.append(f"{name} is at the commit that this torch pins")
            elif name in _IN_THE_WHEEL:
                xpu_pin = f"{WORKSPACE}/pytorch/third_party/xpu.txt"
                source["commit_from"] = "wheel" if name == PYTORCH else xpu_pin
                self._assumed.append(f"{name} is at the commit that the torch wheel was built from")
            elif version and source.get("install") and not version.is_prerelease:
                source["commit"] = f"v{version.base_version}"
            else:
                self._assumed.append(
                    f"the report names no commit of {name}, so the newest commit is used"
                )
        unused = [name for name in self._commits if name not in (*sources, *_IN_THE_WHEEL)]
        self._needs += [
            f"{name} at {self._commits[name]}, if the tests import it"
            for name in unused
            if not self._workload.files
        ]
        return sources

    def _packages(self) -> Stored:
        facts, workload, triton, unused = self._facts, self._workload, None, []
        packages = {package_name(text): text for text in (*workload.packages, *facts.installs)}
        # A script says what it imports, so the rest of the author's environment does not matter.
        is_script = bool(workload.files)
        for name, text in facts.packages.items():
            version, name = release(text), canonicalize_name(name)
            if version and "triton" in name and ecosystem.is_own_package(name):
                is_unused = is_script and self._backend in ("cpu", "mps")
                packages.pop(name, None)
                if name == "triton" and self._backend == "xpu":  # as people call Intel's wheel
                    is_renamed = version.release >= _TRITON_XPU_SINCE
                    name = "triton-xpu" if is_renamed else "pytorch-triton-xpu"
                triton = None if is_unused else f"{name}=={version.public}"
            elif version and (name in packages or (name in _WITH_TORCH and not is_script)):
                packages[name] = f"{name}=={version.public}"
            elif name not in workload.sources and not is_script:
                unused.append(f"{name} {text}")
        if unused:
            self._needs.append(
                f"{', '.join(unused)}, if the tests import them (add them with --package)"
            )
        built = [name for name, source in workload.sources.items() if source.get("install")]
        files = [f"{WORKSPACE}{posixpath.normpath(f'/{path}')}" for path in facts.requirement_files]
        files = [*workload.requirements, *files] if workload.sources else []
        return {
            "triton": triton,
            "packages": [text for name, text in packages.items() if name not in built],
            "requirements": files,
            # They would replace the libraries that the wheel brings.
            "exclude_packages": ["mkl*"] if files and PYTORCH in workload.sources else [],
        }
