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
    """All keys must match. A list matches if any of its values matches."""

    backend: Scalars = []
    """The cell's back end."""
    os: Annotated[list[Os], OneOrMany] = []
    """The operating system that the tests run on."""
    torch: Range | None = None
    """A torch version, or a range such as `<2.9`."""
    python: Range | None = None
    """A Python version or a range."""
    driver: Range | None = None
    """A driver version or a range, in any of the driver's version formats."""
    device: Scalars = []
    """Part of a device's name, or a pattern with `*`. Case is ignored."""
    cell: Scalars = []
    """A cell's or an environment's name, or a pattern with `*`."""
    suite: Scalars = []
    """A suite's name, or a pattern with `*`."""
    fallback: Switch | None = None
    """The cell's `fallback` setting."""


class Tolerance(Model):
    """The tolerances below which `assertEqual` may not go."""

    atol: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    """The minimum absolute tolerance."""
    rtol: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    """The minimum relative tolerance."""


class Rule(Model):
    """What is expected of some tests."""

    tests: Annotated[Scalars, Field(min_length=1)]
    """Test ids, in which only `*` is special. The id of a file or a class matches all its tests."""
    expect: Expect | None = None
    """`fail`: the test is expected to fail. `flaky`: it may pass or fail. `skip`: it is not run."""
    tolerance: Tolerance | None = None
    """Loosens `assertEqual` in tests built on PyTorch's TestCase."""
    when: When = When()
    """The conditions under which the rule applies. Default: always."""
    cause: Cause | None = None
    """The rule accepts only failures with this cause."""
    message: Regex | None = None
    """The rule accepts only failures whose message matches this regular expression."""
    signature: Scalar | None = None
    """The rule accepts only failures with this `signature`, as results.jsonl shows it."""
    issue: Scalar | None = None
    """A link to the issue that tracks the failure."""
    reason: Scalar | None = None
    """Why the rule exists. A skipped test shows this text as its message."""

    @model_validator(mode="after")
    def _says_something(self) -> "Rule":
        if self.expect is None and not (self.tolerance and self.tolerance.stored()):
            raise ValueError("a rule needs `expect`, or `tolerance` with `atol` or `rtol`")
        return self


class RulesFile(Model):
    """A file of expectations in the orchestrator's own format."""

    version: Scalar = "1"
    """The version of the file format."""
    extends: Scalars = []
    """Other expectations files to include. Paths are relative to this file."""
    rules: list[Rule] = []
    """The rules. If several match a test, the order of priority is `skip`, `flaky`, `fail`."""
    causes: dict[Cause, Annotated[list[Regex], OneOrMany]] = {}
    """Your own regular expressions for each cause. They are tried before the built-in patterns."""


class ExpectationSource(Model):
    """A skip list, a file of rules, the issues of a repository, or a program that prints tests."""

    file: Scalar | None = None
    """The path of a rules file or a skip list. It may start with `{source}`."""
    section: Scalars = []
    """The sections of `file` that apply, such as a chip, a device or a mode."""
    command: Scalar | list[Scalar] | None = None
    """A shell command, or a program and its arguments, that prints one test id per line."""
    github: Annotated[str, matching(r"[\w.-]+/[\w.-]+", "OWNER/REPOSITORY")] | None = None
    """The GitHub repository whose issues list known failures, as `OWNER/REPOSITORY`."""
    labels: Scalars = []
    """With `github`, read the `Cases:` blocks of the open issues that have any of these labels."""
    issues: Annotated[list[Annotated[int, Field(ge=1)]], OneOrMany] = []
    """With `github`, read the whole text of the issues with these numbers, open or closed."""
    format: Format | None = None
    """The format of the file. Set it only if the format is not detected correctly."""
    expect: Expect | None = None
    """Overrides the meaning of the entries. For example, use `flaky` for the label `random`."""
    when: When = When()
    """The conditions under which this entry applies. Default: always."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _names_one_place(self) -> "ExpectationSource":
        if [self.file, self.github, self.command].count(None) != 2:
            raise ValueError("give exactly one of `file`, `github` and `command`")
        if bool(self.github) != bool(self.labels or self.issues):
            raise ValueError(
                "`github` needs `labels` or `issues`, and those two keys need `github`"
            )
        if self.section and self.file is None:
            raise ValueError("`section` can only be used together with `file`")
        if self.command is not None and not "".join(self.command).strip():
            raise ValueError("`command` is empty")
        if self.command and self.format not in (None, "node-ids"):
            raise ValueError("a `command` prints test ids, so its `format` can only be `node-ids`")
        return self
