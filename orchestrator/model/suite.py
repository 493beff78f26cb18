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
    TestId, matching(r"(?s)(?!.*::).*", "a file, not a test (an expectation can skip a test)")
]
Files = Annotated[list[File], OneOrMany]


class FileSettings(Model):
    """Settings for some files of a suite."""

    env: Variables = {}
    """Variables for this file only."""
    timeout: Seconds | None = None
    """Replaces the suite's timeout."""
    workers: Annotated[int, Field(ge=1)] | None = None
    """At most so many tests of these files run at once, in all cells together."""


def row_id(cells: Mapping[str, str], columns: Sequence[str]) -> str:
    """One column gives its cell, and several give `dtype=float16,shape=8` without the empty ones."""
    parts = (
        cells[each] if len(columns) == 1 else f"{each}={cells[each]}"
        for each in columns
        if cells[each]
    )
    return " ".join(",".join(parts).split())


class CsvReport(Model):
    """The CSV file in which a command reports its results, one in each row."""

    file: Scalar
    """Its path or a pattern, relative to `dir`. Usually it starts with `{out}`."""
    id: Annotated[Scalars, Field(min_length=1)] = ["name"]
    """The column that names a row, or several. `*` is every column that is no metric or status."""
    status: Scalar | None = None
    """The column that says how a row ended. Without it, a row passes if it has a number."""
    passed: Scalars = ["pass*"]
    """The statuses that pass, in any case. `*` is any text."""
    skipped: Scalars = ["pass_due_to_skip"]
    """The statuses of a skipped test."""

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
    """Where some tests are, and how they are run."""

    runner: str = "pytest"
    """What runs the tests."""
    source: Name | None = None
    """The source that holds the suite. Without it, `dir` is relative to the matrix file."""
    dir: Scalar = "."
    """The working folder. It may start with `{site_packages}`."""
    tests: TestIds = []
    """Files, folders, patterns or test ids, relative to `dir`. Default: all that is found."""
    tests_from: Scalar | None = None
    """A `skip_dict` file whose keys are further files to run, or a CSV whose rows are."""
    ignore: Files = []
    """Files, folders or patterns to leave out."""
    may_be_empty: Files = []
    """Files or patterns in `tests` that may be absent or hold no test."""
    select: Keywords | None = None
    """Runs only the tests that match, as pytest's `-k`."""
    min_tests: Annotated[int, Field(ge=0)] = 1
    """The run is incomplete if fewer tests ran. Skipped tests do not count. 0 allows an empty suite."""
    args: Arguments = []
    """Further arguments for pytest, the gtest program or the command."""
    env: Variables = {}
    """Variables on top of the environment's."""
    files: dict[File, FileSettings] = {}
    """Settings for single files, or for patterns of them."""
    timeout: Seconds = 600
    """Seconds for one test, and for collecting one file."""
    max_timeouts: Annotated[int, Field(ge=0)] = 10
    """After so many timeouts in a row, the rest of a file is `not-run`. 0 means no limit."""
    retries: Annotated[int, Field(ge=0, le=100)] = 0
    """Further tries of a new failure, each alone in a fresh process."""
    devices: Annotated[int, Field(ge=1)] = 1
    """Devices for each worker."""
    workers: Annotated[int, Field(ge=1)] | None = None
    """At most so many of its tests run at once, in all cells together."""
    load_ahead: bool = True
    """Whether another process may use a device while a test runs on it, to load a file or to probe."""
    preload: Scalars = []
    """Modules to import once, before any test file."""
    restart: Literal["auto", "fork", "spawn"] = "auto"
    """How new processes are made. `auto` forks only where that is safe."""
    cache_stacks: bool = True
    """Whether workers keep the stacks that torch formats again for every OpInfo sample."""
    command: Scalar | list[Scalar] | None = None
    """For `runner: command` and `script`: a shell line, or a program and its arguments."""
    junit: Scalars = ["**/*.xml"]
    """For `runner: command`: where it writes JUnit files, relative to `dir`. `{test}` is the entry."""
    failure_codes: Annotated[list[int], OneOrMany] = [1]
    """For `runner: command`: the exit codes that mean only that a JUnit case failed."""
    params: Params = {}
    """For `runner: command`: each entry runs at every combination of these values."""
    csv: CsvReport | None = None
    """For `runner: command`: the CSV file that holds its results."""
    artifacts: Scalars = []
    """For `runner: command`: files or patterns, relative to `dir`, to keep in the run folder."""
    symptom: Symptom | None = None
    """For `runner: script`: how the script shows its fault."""
    metrics: dict[Scalar, Metric] = {}
    """The numbers that must not get worse, by name."""
    expectations: Annotated[list[ExpectationSource], OneOrMany] = []
    """Known failures and skip lists."""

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
