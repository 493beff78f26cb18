"""One expectation, whatever file it came from."""

from dataclasses import dataclass, field
from typing import Literal

from orchestrator.model.attempt import Cause
from orchestrator.model.expectations import Expect, When

Kind = Literal["glob", "keyword", "case", "class-name", "precision", "disabled", "node-id"]


@dataclass(slots=True, eq=False)
class Entry:
    kind: Kind
    """Which format's rules it is matched by."""
    text: str
    """A pattern, a keyword, a name or an id."""
    file: str
    line: int
    expect: Expect | None
    scope: str = ""
    """The test file of a keyword, or the class of a name."""
    suite: str = ""
    reason: str = ""
    cause: Cause | None = None
    message: str | None = None
    tolerance: dict[str, float] | None = None
    platforms: list[str] | None = None
    when: tuple[When, ...] = ()

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Key:
    """A key of a `skip_dict`."""

    test_file: str
    file: str
    line: int


@dataclass(frozen=True)
class Flaw:
    """Something in a list that cannot do what its author meant."""

    file: str
    line: int
    entry: str
    finding: Literal["dead", "duplicate", "broad", "passing"]
    detail: str


@dataclass
class Listing:
    """All that was read from one place."""

    entries: list[Entry] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)
    flaws: list[Flaw] = field(default_factory=list)
    causes: list[dict[Cause, list[str]]] = field(default_factory=list)

    def extend(self, other: "Listing") -> None:
        self.entries += other.entries
        self.keys += other.keys
        self.flaws += other.flaws
        self.causes += other.causes
