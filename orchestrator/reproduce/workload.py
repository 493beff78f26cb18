"""The part of a report's plan that depends on what it runs: tests, a script or a benchmark."""

from dataclasses import dataclass, field

from orchestrator.reproduce.overrides import Stored


@dataclass
class Workload:
    """A suite, with what it needs of the environment."""

    suite: Stored
    tests: list[str]
    backend: str | None = None
    """The back end that it calls for, whatever else the report says."""
    sources: Stored = field(default_factory=dict)
    """Those without `commit` or `commit_from` get the report's commit."""
    packages: list[str] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    needs_torch: bool = True
    always_needs_consent: bool = False
    """Even if the report names nothing that is not PyTorch's own."""
    assumed: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
