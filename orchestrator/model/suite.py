"""A suite, as the matrix defines it."""

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from orchestrator.model.attempt import Outcome
from orchestrator.model.base import (
    Arguments,
    Model,
    Name,
    OneOrMany,
    Scalar,
    Scalars,
    Variables,
    matching,
)
from orchestrator.model.expectations import ExpectationSource
from orchestrator.model.ids import covers, normal_id, scope_of, split_id, split_suffix
from orchestrator.model.keywords import Keywords
from orchestrator.model.metrics import Metric
from orchestrator.model.params import ParamPoint, Params, points_of
from orchestrator.model.symptom import Symptom

Seconds = Annotated[float, Field(gt=0, le=10_000_000)]
TestId = Annotated[Scalar, AfterValidator(normal_id)]
TestIds = Annotated[list[TestId], OneOrMany]
File = Annotated[
    TestId,
    matching(r"(?s)(?!.*::).*", "a file, not a test id (use an expectation to skip one test)"),
]
Files = Annotated[list[File], OneOrMany]


class FileSettings(Model):
    """Settings for some files of a suite."""

    env: Variables = {}
    """Environment variables to set for these files only."""
    timeout: Seconds | None = None
    """The timeout for these files, in seconds. It replaces the suite's `timeout`."""
    workers: Annotated[int, Field(ge=1)] | None = None
    """The maximum number of tests from these files that run at the same time, counted over all
    cells."""


def row_id(cells: Mapping[str, str], columns: Sequence[str]) -> str:
    """One column gives its cell, and several give `dtype=float16,shape=8` without the empty ones."""
    parts = (
        cells[each] if len(columns) == 1 else f"{each}={cells[each]}"
        for each in columns
        if cells[each]
    )
    return " ".join(",".join(parts).split())


class CsvReport(Model):
    """The CSV file in which a command reports its results. Each row is one result."""

    file: Scalar
    """The path of the CSV file or a pattern, relative to `dir`. It usually starts with `{out}`."""
    id: Annotated[Scalars, Field(min_length=1)] = ["name"]
    """The column or columns that identify a row. `*` means every column except the metrics and
    the status."""
    status: Scalar | None = None
    """The column that contains the status of a row. Without this key, a row passes if it has a
    number."""
    passed: Scalars = ["pass*"]
    """The statuses that mean that a test passed. Upper and lower case are the same, and `*`
    matches any text."""
    skipped: Scalars = ["pass_due_to_skip"]
    """The statuses that mean that a test was skipped."""

    def id_columns(self, columns: Sequence[str], metrics: Collection[str]) -> list[str]:
        if self.id != ["*"]:
            return self.id
        return [each for each in columns if each not in ("", self.status, *metrics)]

    def outcome_of(self, status: str) -> Outcome:
        def is_among(patterns: list[str]) -> bool:
            return any(fnmatchcase(status.lower(), each.lower()) for each in patterns)

        if is_among(self.skipped):
            return "skipped"
        if is_among(self.passed):
            return "passed"
        return "timeout" if is_among(["*timeout*"]) else "failed"


class Suite(Model):
    """Where the tests of a suite are, and how they are run."""

    runner: str = "pytest"
    """The runner that runs the tests."""
    source: Name | None = None
    """The name of the source that contains the tests. `dir` is then relative to that source's
    checkout."""
    dir: Scalar = "."
    """The folder in which the tests run. Without `source`, it is relative to the matrix file. It
    may start with `{site_packages}`."""
    tests: TestIds = []
    """The files, folders, patterns or test ids to run, relative to `dir`. Default: all tests
    that the runner finds."""
    tests_from: Scalar | None = None
    """A file that lists more tests to run. It is a `skip_dict` file whose keys are test files,
    or a CSV file whose rows name the tests."""
    ignore: Files = []
    """The files, folders or patterns to leave out."""
    may_be_empty: Files = []
    """The files or patterns in `tests` that are allowed to be missing or to contain no test."""
    select: Keywords | None = None
    """An expression as for pytest's `-k`. Only the tests that match it run."""
    min_tests: Annotated[int, Field(ge=0)] = 1
    """The minimum number of tests that must run. With fewer, the run is incomplete. Skipped
    tests do not count. 0 allows an empty suite."""
    args: Arguments = []
    """More arguments for pytest, the gtest program or the command."""
    env: Variables = {}
    """Environment variables for this suite. They override the environment's `env`."""
    files: dict[File, FileSettings] = {}
    """Settings for particular files, by file name or pattern."""
    timeout: Seconds = 600
    """The time limit in seconds for one test, and for collecting one file."""
    max_timeouts: Annotated[int, Field(ge=0)] = 10
    """After this many consecutive timeouts in a file, its remaining tests get the outcome
    `not-run`. 0 means no limit."""
    retries: Annotated[int, Field(ge=0, le=100)] = 0
    """How many times a new failure is retried. Each retry runs alone in a new process."""
    devices: Annotated[int, Field(ge=1)] = 1
    """The number of devices that each worker gets."""
    workers: Annotated[int, Field(ge=1)] | None = None
    """The maximum number of this suite's tests that run at the same time, counted over all
    cells."""
    load_ahead: bool = True
    """Whether a second process may use a device while a test runs on it, to load the next file
    or to probe the device. Set it to `false` if the tests need all device memory."""
    preload: Scalars = []
    """Python modules to import once, before any test file is loaded."""
    restart: Literal["auto", "fork", "spawn"] = "auto"
    """How a new worker process is started. `auto` forks when that is safe, and otherwise spawns.
    With `--repeat`, `auto` always spawns."""
    cache_stacks: bool = True
    """Whether workers cache the Python stacks that torch otherwise formats again for every
    OpInfo sample. The cache saves time."""
    command: Scalar | list[Scalar] | None = None
    """For `runner: command` and `runner: script`, the command to run. A string is a shell line.
    A list is a program and its arguments."""
    junit: Scalars = ["**/*.xml"]
    """For `runner: command`, the JUnit files that the command writes, relative to `dir`.
    `{test}` is replaced by the entry of `tests`."""
    failure_codes: Annotated[list[int], OneOrMany] = [1]
    """For `runner: command`, the exit codes that mean only that a test case in the JUnit files
    failed."""
    params: Params = {}
    """For `runner: command`, parameters and their values. Each entry of `tests` runs once for
    every combination of the values."""
    csv: CsvReport | None = None
    """For `runner: command`, the CSV file in which the command reports its results."""
    artifacts: Scalars = []
    """For `runner: command`, the files or patterns to keep in the run folder, relative to `dir`."""
    symptom: Symptom | None = None
    """For `runner: script`, how to recognise the bug that the script reproduces."""
    metrics: dict[Scalar, Metric] = {}
    """The metrics of the suite, by name. A metric is a number, such as a latency, that must not
    get worse."""
    expectations: Annotated[list[ExpectationSource], OneOrMany] = []
    """The suite's expected failures and skip lists."""

    @property
    def points(self) -> dict[str, ParamPoint]:
        return points_of(self.params)

    def point_of(self, text: str) -> ParamPoint | None:
        """The point of `params` that an entry or a name ends with."""
        return self.points.get(split_suffix(text)[1]) if self.params else None

    def entry_of(self, file: str) -> str:
        """Without its point."""
        return split_suffix(file)[0] if self.point_of(file) else file

    def covers(self, pattern: str, file: str) -> bool:
        """As `ids.covers`, but an entry also stands for all its points, and `*[point]` for all entries."""
        if not self.point_of(file):
            return covers(pattern, file)
        if pattern.endswith("]"):  # these brackets are no set of letters
            return fnmatchcase(file, pattern.replace("[", "[[]"))
        return covers(pattern, self.entry_of(file)) or covers(pattern, file)

    def id_suffix(self, file: str, name: str) -> str:
        """The suffix that this result's id has after its name, and not after its file."""
        point = self.point_of(file) if name and not scope_of(name) else None
        return point.suffix if point else ""

    def split_id(self, test_id: str) -> tuple[str, str]:
        """The file, or the entry at its point, that must run for this id, and the name in it."""
        file, name = split_id(test_id)
        point = None if self.point_of(file) else self.point_of(name)
        return file + (point.suffix if point else ""), name

    def concerns(self, result_id: str, asked: Sequence[str]) -> bool:
        """A command reports all its rows, whichever was asked for. Its own result concerns them all."""
        name = self.split_id(result_id)[1]
        rows = {self.split_id(each)[1] for each in asked}
        return not name or not rows.isdisjoint(("", name, self.entry_of(name)))
