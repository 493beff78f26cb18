"""One worker as the dispatcher sees it: a state machine."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

from orchestrator.agent.protocol import Finished, ScopeStarted
from orchestrator.execution.dispatcher.work_queue import FileWork
from orchestrator.model.attempt import Attempt
from orchestrator.model.ids import WHOLE_SUITE

if TYPE_CHECKING:
    from orchestrator.execution.dispatcher.state import ActiveJob, SlotState

VariablesKey = tuple[tuple[str, str], ...]
"""The variables that a process starts with, as far as they differ within a job."""


class Stage(Enum):
    """Where a worker is in its life. Whatever the stage, `Ended` ends it."""

    STARTING = auto()
    """It was spawned or forked, and has not said `Ready`."""
    SPARE = auto()
    """It has imported `preload`, and waits for a file."""
    LOADING = auto()
    """It collects a file, or looks for the suite's files."""
    WAITING = auto()
    """It has its file, and waits for tests."""
    RUNNING = auto()
    PAUSED = auto()
    """A test has failed, and it waits to hear whether it may go on."""
    PARENT = auto()
    """It only forks: a zygote has imported `preload`, and a template has also collected a file."""
    LEAVING = auto()
    """It was told to exit. It may still be in the teardown of its last test."""
    KILLED = auto()
    """It is being killed, and nothing that it still says counts."""


_NEXT_STAGES = {
    Stage.STARTING: {Stage.SPARE, Stage.LOADING, Stage.WAITING, Stage.PARENT},
    Stage.SPARE: {Stage.LOADING, Stage.LEAVING},
    Stage.LOADING: {Stage.WAITING, Stage.PARENT, Stage.LEAVING},
    Stage.WAITING: {Stage.RUNNING, Stage.LEAVING},
    Stage.RUNNING: {Stage.WAITING, Stage.PAUSED},
    Stage.PAUSED: {Stage.RUNNING, Stage.LEAVING},
    Stage.PARENT: {Stage.LEAVING},
    Stage.LEAVING: {Stage.LEAVING},
    Stage.KILLED: set(),
}
"""Any stage can also become `KILLED`."""


@dataclass(eq=False)
class WorkerProcess:
    """What the dispatcher knows of one worker."""

    number: int
    job: "ActiveJob"
    slot: "SlotState"
    key: VariablesKey
    work: FileWork | None
    parent: "WorkerProcess | None"
    born: float
    stage: Stage = Stage.STARTING
    collected: frozenset[str] | None = None
    """Its tests, once it has its file."""
    is_early: bool = False
    """It was started while another worker had the slot, so its failure to load proves nothing."""
    needed_at: float = 0
    """While it stands by: when its slot is expected to be free for it."""
    batch: dict[str, None] = field(default_factory=dict)
    batch_size: int = 0
    test: str | None = None
    test_started: float = 0
    scope: ScopeStarted | None = None
    """The set-up or the teardown that it is in."""
    scope_failures: list[Attempt] = field(default_factory=list)
    """They wait for the result of the test that is under way."""
    has_run: bool = False
    round: int | None = None
    """The round of `--repeat` in which it got its first test."""
    is_retry: bool = False
    is_spoilt: bool = False
    """It met an error after which it must run no other test."""
    ran_beside_another: bool = False
    """Its command ran beside another, in the same folder."""
    artifacts: str = ""
    """The name of its command's `{out}` folder."""

    def move_to(self, stage: Stage) -> None:
        assert stage is Stage.KILLED or stage in _NEXT_STAGES[self.stage], (self.stage, stage)
        self.stage = stage

    @property
    def is_active(self) -> bool:
        """It has its slot to run tests. The slot's other workers stand by, or are parents."""
        return self.slot.active is self

    @property
    def is_ending(self) -> bool:
        return self.stage is Stage.LEAVING or self.stage is Stage.KILLED

    @property
    def is_loading(self) -> bool:
        return self.stage is Stage.STARTING or self.stage is Stage.LOADING

    def attempt(self, event: Finished, scope: str | None = None) -> Attempt:
        """Of the test that is under way, or of the scope."""
        work, slot, name = self.work, self.slot.slot, scope or self.test
        assert name is not None
        attempt = Attempt(
            work.file if work else WHOLE_SUITE,
            name,
            event.outcome,
            duration=event.duration,
            started=0 if scope else self.test_started,
            process=self.number,
            worker=slot.number,
            device=slot.device,
            message=event.message,
            details=event.details,
            output=event.output,
            rule=work.decisions[name].rule if work and event.tolerance else None,
            tolerance=event.tolerance,
            fallback_ops=event.fallback_ops,
            failed_subtests=event.failed_subtests,
            left_state=event.left_state,
            metrics=event.metrics,
            artifacts="" if scope else self.artifacts,
        )
        if attempt.has_failed:
            attempt.further = [attempt.with_failure(e.message, e.details) for e in event.further]
            if event.is_of_setup:
                attempt.reason_code = "shared-setup"
            elif event.outcome == "failed" and event.exit_code:
                attempt.reason_code = "exit-status"
        return attempt
