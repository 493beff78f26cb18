"""What a bug report says. It is a stranger's text, and nothing in it has been checked."""

from dataclasses import dataclass, field
from typing import Any

from orchestrator.model.backend import Os
from orchestrator.model.symptom import Symptom


@dataclass(frozen=True)
class ReportedTest:
    """A test as a bug report names it."""

    file: str | None
    """As written, with `/`. It may start anywhere."""
    test_class: str | None
    name: str | None
    """None where a whole file is reported."""
    is_gtest: bool = False


@dataclass(frozen=True)
class ReportedScript:
    """The Python script in a bug report, made ready to run."""

    name: str
    files: dict[str, str]
    """The text of the script, and of those files in the report that it imports."""
    command: list[str]
    symptom: Symptom
    modules: list[str]
    """The dotted names that it imports, apart from its own files."""
    defined: frozenset[str]
    """Its functions and classes."""
    undefined: list[str]
    """The names that it uses, and that nothing in the report defines."""
    changes: list[str]
    """What had to be done to the report's text."""
    is_fragment: bool = False
    """It has no import, and uses names that nothing defines, so it is not worth running."""
    outranks_tests: bool = False
    """The report's tests are only mentioned in its sentences."""


@dataclass(frozen=True)
class ReportedBenchmark:
    """One model with one of the programs in PyTorch's benchmarks/dynamo."""

    program: str
    """`huggingface`, `timm_models` or `torchbench`."""
    model: str
    arguments: tuple[str, ...]
    """Without the model and the output file."""


@dataclass
class Facts:
    """The tests, versions and settings that a bug report gives."""

    tests: list[ReportedTest] = field(default_factory=list)
    python: str | None = None
    torch: str | None = None
    index_url: str | None = None
    commits: dict[str, str] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)
    driver: str | None = None
    os: Os | None = None
    backend: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    # The rest helps to plan a run, and is not printed.
    repositories: dict[str, str] = field(default_factory=dict)
    """Name to URL, of those that its steps clone."""
    branches: dict[str, str] = field(default_factory=dict)
    installs: list[str] = field(default_factory=list)
    """Requirements that its steps install, besides torch."""
    requirement_files: list[str] = field(default_factory=list)
    """Each from the folder in which its steps began, such as `pytorch/requirements.txt`."""
    folder: str | None = None
    """Where its steps run the tests, from the same place, or from the first repository named."""
    scripts: list[str] = field(default_factory=list)
    """Activation scripts that its steps run."""
    error: str | None = None
    """The first error message that it quotes."""
    struck_tests: list[ReportedTest] = field(default_factory=list)
    """Those that are struck through, as is done once they are fixed."""
    script: ReportedScript | None = None
    benchmarks: list[ReportedBenchmark] = field(default_factory=list)
    statuses: list[str] = field(default_factory=list)
    """Those that it quotes of failed models, such as `fail_accuracy`."""
    posted_in: str | None = None
    """The GitHub repository whose issue it is, as `owner/name`."""
    ran_in: str | None = None
    """The GitHub repository to whose CI run it links, or else the project whose CI it speaks of."""
    linked: list[str] = field(default_factory=list)
    """Every GitHub repository to which it links."""
    test_paths: list[str] = field(default_factory=list)
    """Every path of a test file, in tracebacks too."""
    amd_target: str | None = None
    """Such as `gfx942`."""

    def printed(self) -> dict[str, Any]:
        tests = [
            {"file": each.file, "class": each.test_class, "name": each.name} for each in self.tests
        ]
        names = (
            "python",
            "torch",
            "index_url",
            "commits",
            "packages",
            "driver",
            "os",
            "backend",
            "env",
        )
        return {"tests": tests} | {name: value for name in names if (value := getattr(self, name))}
