"""A job: one suite of one cell, narrowed by a selection."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from orchestrator.model.attempt import Attempt
from orchestrator.model.base import Model
from orchestrator.model.cell import Cell
from orchestrator.model.ids import join_id, scope_of
from orchestrator.model.keywords import Keywords
from orchestrator.model.metrics import Numbers, Remeasured
from orchestrator.model.suite import FileSettings, Suite, TestIds


class FileTimes(Model):
    """How long a file took in an earlier run."""

    load: float = 0
    total: float = 0
    count: int = 0
    slow: dict[str, float] = {}
    """Only the tests that stand out. The others share the rest of `total`."""

    @property
    def usual(self) -> float:
        return max(self.total - sum(self.slow.values()), 0) / max(self.count - len(self.slow), 1)


class JobTests(Model):
    """What `--failed` chooses of one suite in one cell."""

    tests: TestIds = []
    """Empty for the whole suite."""
    after: dict[str, TestIds] = {}
    """Those that fail only after other tests, with those tests."""


class Selection(Model):
    """What `-k`, `--test`, `--failed` and `--shard` leave of each suite, and how often that runs."""

    keyword: Keywords | None = None
    tests: TestIds = []
    in_order: bool = False
    """Runs `tests` in one process, in the order given."""
    shard: tuple[int, int] | None = None
    jobs: dict[str, dict[str, JobTests]] = {}
    """By cell and suite, instead of `tests`."""
    repeat: int = 1
    lists_only: bool = False
    """The tests are collected, and none is run."""
    references: dict[str, dict[str, dict[str, Numbers]]] = {}
    """By cell, suite and id: the numbers against which a test got worse in an earlier run."""

    @property
    def narrows(self) -> bool:
        return bool(self.keyword or self.tests or self.shard or self.jobs)

    def of_job(self, cell: str, suite: str) -> "Selection":
        if not self.jobs:
            return self
        return self.model_copy(update={"tests": self._own(cell, suite).tests, "jobs": {}})

    def after(self, cell: str, suite: str) -> dict[str, list[str]]:
        return self._own(cell, suite).after

    def _own(self, cell: str, suite: str) -> JobTests:
        return self.jobs.get(cell, {}).get(suite) or JobTests()


class Share(Protocol):
    """One shard's part of a suite."""

    def files(self, everything: Sequence[str]) -> list[str]: ...

    def tests(self, file: str, everything: Sequence[str]) -> list[str]: ...


@dataclass(frozen=True)
class Job:
    """One suite of one cell, narrowed by a selection."""

    cell: Cell
    suite_name: str
    suite: Suite
    """With `tests_from` read, and every placeholder filled in."""
    selection: Selection
    times: Mapping[str, FileTimes] = field(default_factory=dict)
    share: Share | None = None
    artifacts: str = ""
    """The folder that holds the `{out}` of each attempt."""

    def __str__(self) -> str:
        return f"{self.cell.name} {self.suite_name}"

    @property
    def restart(self) -> str:
        """Forks share their parent's random state, so repeated tests would all draw the same."""
        is_repeated = self.selection.repeat > 1
        return "spawn" if is_repeated and self.suite.restart == "auto" else self.suite.restart

    def settings_of(self, file: str) -> FileSettings:
        env: dict[str, str] = {}
        timeout = self.suite.timeout
        for pattern, settings in self.suite.files.items():
            if self.suite.covers(pattern, file):
                env, timeout = env | settings.env, settings.timeout or timeout
        return FileSettings.model_construct(env=env, timeout=timeout)


@dataclass
class FileRecord:
    """What a journal says of one file."""

    tests: list[str] | None = None
    """The selected tests, or None until the file has been collected."""
    path: str = ""
    load: float = 0
    fingerprint: str = ""
    """Of all its selected tests, before sharding."""
    attempts: dict[str, list[Attempt]] = field(default_factory=dict)
    is_doubted: bool = False
    """No device that collected it has been found alive since, so it may hold more tests."""
    dropped: int | None = None
    """How many tests a conftest.py or the like deselected. 0 if it generated none at all."""
    polluters: dict[str, list[str]] = field(default_factory=dict)
    """The ids of the tests after which a test fails. Empty if a search found none."""
    remeasured: dict[str, Remeasured] = field(default_factory=dict)

    @property
    def scopes(self) -> list[str]:
        """The results that are no test's. Only a failure makes one, so no list has them."""
        names = [name for name in self.attempts if scope_of(name)]
        return [name for name in names if name not in (self.tests or ())]

    def owed_repeats(self, repeat: int, lists_tests: bool) -> dict[str, int]:
        """The tests that ran, but less often than `repeat`, with how often. A command counts whole."""
        if repeat == 1:
            return {}
        counts = {
            name: len(attempts)
            for name in self.tests or ()
            if (attempts := self.attempts.get(name)) and attempts[-1].is_repeatable
            if name or not lists_tests
        }
        if counts and not lists_tests:
            counts = {"": max(counts.values())}
        return {name: count for name, count in counts.items() if count < repeat}

    def is_settled(self, name: str) -> bool:
        attempts = self.attempts.get(name)
        return bool(attempts and attempts[-1].outcome != "not-run")


@dataclass
class JobRecord:
    """What a journal says."""

    files: dict[str, FileRecord] = field(default_factory=dict)
    is_opened: bool = False
    is_listed: bool = False
    fingerprint: str = ""
    """Of all its files, before sharding."""
    suspects: dict[tuple[str, str], bool] = field(default_factory=dict)
    """What was under way when the run died, and whether it was the only thing."""
    problems: list[str] = field(default_factory=list)
    """Why the job is incomplete, whatever its results."""
    notes: list[str] = field(default_factory=list)
    shard_notes: set[str] = field(default_factory=set)
    """Those of `notes` that hold for one shard, and not for the whole."""
    retired: dict[str, str] = field(default_factory=dict)
    """The devices that stopped working, each with the one of `notes` that says why."""
    stop_reason: str | None = "the run was killed"
    last_process: int = 0

    def listed(self, lists_tests: bool) -> Iterator[str]:
        """The ids that were collected. Those of a command are its entries."""
        for file, each in self.files.items():
            for name in each.tests or ():
                attempts = each.attempts.get(name)
                is_absent = attempts and attempts[-1].outcome == "not-run"
                if not is_absent and (name or not lists_tests):
                    yield join_id(file, name)
