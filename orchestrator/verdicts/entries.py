"""One expectation, whatever file it came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from orchestrator.errors import InputError
from orchestrator.model.attempt import Cause
from orchestrator.model.base import compilable
from orchestrator.model.expectations import Expect, Format, When
from orchestrator.model.ids import normal_id

ExpectationKind = Literal[
    "glob", "keyword", "case", "class-name", "precision", "disabled", "node-id", "method", "csv"
]
Finding = Literal["dead", "duplicate", "broad", "passing"]
OTHER_FORMAT = (
    "If the format is not supported, use `command` instead of `file`,"
    " with a program that prints one test id per line."
)


def normal_pattern(text: str) -> str:
    """As an id, unless a `*` stands for the `::` and parameters would be taken for a path."""
    return text.strip() if "[" in text.partition("::")[0] else normal_id(text)


def checked_pattern(text: str, place: str) -> str:
    try:
        return str(compilable(text))
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None


@dataclass(slots=True, eq=False)
class Expectation:
    """One entry of a skip list, or one test of a rule."""

    kind: ExpectationKind
    """Which format's rules it is matched by."""
    text: str
    """A pattern, a keyword, a name or an id."""
    file: str
    line: int
    expect: Expect | None
    scope: str = ""
    """The test file of a keyword, or the class of a name. A keyword without one is for every file."""
    suite: str = ""
    reason: str = ""
    cause: Cause | None = None
    message: str | None = None
    signature: str | None = None
    tolerance: dict[str, float] | None = None
    parameters: str | None = None
    """For a node id: a regular expression that the test's parameters must start with."""
    points: Sequence[str] = ()
    """For a cell of an expected CSV: the suffixes of the points of `params` at which it holds."""
    platforms: list[str] | None = None
    is_slow: bool = False
    """It applies only where slow tests are not asked for."""
    sections: frozenset[str] = frozenset()
    """Those of its file that hold it. Empty if it applies whichever is chosen."""
    when: tuple[When, ...] = ()

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class SkipDictKey:
    """A key of a `skip_dict`."""

    text: str
    file: str
    line: int
    entries: int

    @property
    def test_file(self) -> str:
        return normal_id(self.text)


@dataclass(frozen=True)
class Flaw:
    """Something in a list that cannot do what its author meant."""

    file: str
    line: int
    entry: str
    finding: Finding
    detail: str
    is_removable: bool = True


@dataclass
class ExpectationList:
    """All that was read from one place."""

    entries: list[Expectation] = field(default_factory=list)
    keys: list[SkipDictKey] = field(default_factory=list)
    flaws: list[Flaw] = field(default_factory=list)
    causes: list[dict[Cause, list[str]]] = field(default_factory=list)
    files: dict[str, tuple[Path, Format]] = field(default_factory=dict)
    """By the name that their entries give them."""

    def extend(self, other: "ExpectationList") -> None:
        self.entries += other.entries
        self.keys += other.keys
        self.flaws += other.flaws
        self.causes += other.causes
        self.files |= other.files

    def renamed(self, name_of: Callable[[str], str]) -> "ExpectationList":
        return ExpectationList(
            [replace(each, file=name_of(each.file)) for each in self.entries],
            [replace(each, file=name_of(each.file)) for each in self.keys],
            [replace(each, file=name_of(each.file)) for each in self.flaws],
            self.causes,
            {name_of(name): each for name, each in self.files.items()},
        )
