"""What a bug report says. It is a stranger's text, and nothing in it has been checked."""

from dataclasses import dataclass, field
from typing import Any

from orchestrator.model.backend import Os


@dataclass(frozen=True)
class ReportedTest:
    """A test as a bug report names it."""

    file: str | None
    """As written, with `/`. It may start anywhere."""
    test_class: str | None
    name: str | None
    """None where a whole file is reported."""
    is_gtest: bool = False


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
