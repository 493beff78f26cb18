"""A suite, as the matrix defines it."""

import shlex
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from orchestrator.model.base import Model, Name, OneOrMany, Scalar, Scalars, Variables, matching
from orchestrator.model.expectations import ExpectationSource
from orchestrator.model.ids import normal_id
from orchestrator.model.keywords import Keywords

Seconds = Annotated[float, Field(gt=0, le=10_000_000)]
TestId = Annotated[Scalar, AfterValidator(normal_id)]
TestIds = Annotated[list[TestId], OneOrMany]
File = Annotated[
    TestId, matching(r"(?s)(?!.*::).*", "a file, not a test (an expectation can skip a test)")
]
Files = Annotated[list[File], OneOrMany]
Arguments = Annotated[
    list[Scalar], BeforeValidator(lambda v: shlex.split(v) if isinstance(v, str) else v)
]


class FileSettings(Model):
    """Settings for some files of a suite."""

    env: Variables = {}
    """Variables for this file only."""
    timeout: Seconds | None = None
    """Replaces the suite's timeout."""
    workers: Annotated[int, Field(ge=1)] | None = None
    """At most so many tests of these files run at once, in all cells together."""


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
    """A `skip_dict` file whose keys are further files to run."""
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
    """For `runner: command`: a shell line, or a program and its arguments."""
    junit: Scalars = ["**/*.xml"]
    """For `runner: command`: where it writes JUnit files, relative to `dir`. `{test}` is the entry."""
    failure_codes: Annotated[list[int], OneOrMany] = [1]
    """For `runner: command`: the exit codes that mean only that a JUnit case failed."""
    expectations: Annotated[list[ExpectationSource], OneOrMany] = []
    """Known failures and skip lists."""
