"""Expectations, as users write them."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from orchestrator.model.attempt import Cause
from orchestrator.model.backend import Os
from orchestrator.model.base import Model, OneOrMany, Regex, Scalar, Scalars, Switch, matching
from orchestrator.model.versions import checked_range

Format = Literal[
    "rules",
    "skip-dict",
    "cases",
    "dipu",
    "therock",
    "disabled-json",
    "gaudi-json",
    "node-ids",
    "name-folder",
    "expected-csv",
]
Expect = Literal["fail", "flaky", "skip"]
Range = Annotated[Scalar, AfterValidator(checked_range)]


class When(Model):
    """All keys must hold. A list holds if any of its values does."""

    backend: Scalars = []
    """The cell's back end."""
    os: Annotated[list[Os], OneOrMany] = []
    """The system that the tests run on."""
    torch: Range | None = None
    """A version or a range such as `<2.9`."""
    python: Range | None = None
    """A version or a range."""
    driver: Range | None = None
    """A version or a range, in any spelling of the driver."""
    device: Scalars = []
    """Part of a device's name, or a pattern with `*`, in any case."""
    cell: Scalars = []
    """A cell's or an environment's name, or a pattern with `*`."""
    suite: Scalars = []
    """A suite's name, or a pattern with `*`."""
    fallback: Switch | None = None
    """The cell's `fallback`."""


class Tolerance(Model):
    """The tolerances below which `assertEqual` may not go."""

    atol: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    """The least absolute tolerance."""
    rtol: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    """The least relative tolerance."""


class Rule(Model):
    """What is expected of some tests."""

    tests: Annotated[Scalars, Field(min_length=1)]
    """Test ids, in which only `*` is special. A file or a class covers its tests."""
    expect: Expect | None = None
    """`fail`: it runs, and a failure is known. `flaky`: either outcome. `skip`: it never starts."""
    tolerance: Tolerance | None = None
    """Loosens `assertEqual` in tests built on PyTorch's TestCase."""
    when: When = When()
    """Where the rule applies. Default: everywhere."""
    cause: Cause | None = None
    """Failing with another cause is new."""
    message: Regex | None = None
    """Failing with a message that does not match is new."""
    signature: Scalar | None = None
    """Failing with another `signature` in results.jsonl is new."""
    issue: Scalar | None = None
    """A link, for readers."""
    reason: Scalar | None = None
    """Shown as the message of a skipped test."""

    @model_validator(mode="after")
    def _says_something(self) -> "Rule":
        if self.expect is None and not (self.tolerance and self.tolerance.stored()):
            raise ValueError("a rule needs `expect`, or `tolerance` with `atol` or `rtol`")
        return self


class RulesFile(Model):
    """A file of expectations in the orchestrator's own format."""

    version: Scalar = "1"
    """The format's version."""
    extends: Scalars = []
    """Other expectation files, relative to this one."""
    rules: list[Rule] = []
    """Where rules overlap, `skip` wins over `flaky`, and `flaky` over `fail`."""
    causes: dict[Cause, Annotated[list[Regex], OneOrMany]] = {}
    """Further patterns for each cause, tried before the built-in ones."""


class ExpectationSource(Model):
    """A skip list, a file of rules, the issues of a repository, or a program that prints tests."""

    file: Scalar | None = None
    """A path, which may start with `{source}`."""
    section: Scalars = []
    """With `file`: names that choose among its sections, such as a chip, a device or a mode."""
    command: Scalar | list[Scalar] | None = None
    """A shell line, or a program and its arguments, that prints one test id a line."""
    github: Annotated[str, matching(r"[\w.-]+/[\w.-]+", "OWNER/REPOSITORY")] | None = None
    """The repository whose issues list known failures."""
    labels: Scalars = []
    """With `github`: the `Cases:` blocks of the open issues that have any of these labels."""
    issues: Annotated[list[Annotated[int, Field(ge=1)]], OneOrMany] = []
    """With `github`: the whole text of the issues with these numbers, open or closed."""
    format: Format | None = None
    """Needed only where the file does not make it clear."""
    expect: Expect | None = None
    """Replaces what the format means by an entry, such as `flaky` for the label `random`."""
    when: When = When()
    """Where the file applies. Default: everywhere."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _names_one_place(self) -> "ExpectationSource":
        if [self.file, self.github, self.command].count(None) != 2:
            raise ValueError("give either `file` or `github`, or else `command`")
        if bool(self.github) != bool(self.labels or self.issues):
            raise ValueError("`github` and `labels` go together, as do `github` and `issues`")
        if self.section and self.file is None:
            raise ValueError("`section` chooses within a `file`")
        if self.command is not None and not "".join(self.command).strip():
            raise ValueError("`command` is empty")
        if self.command and self.format not in (None, "node-ids"):
            raise ValueError("a `command` prints test ids, so it has no other `format`")
        return self
