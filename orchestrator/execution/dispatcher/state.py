"""What the dispatcher knows of a run: its devices, its slots and its open jobs."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum

from orchestrator.execution.dispatcher.events import JobSetup, OwedJob
from orchestrator.execution.dispatcher.lister import Lister
from orchestrator.execution.dispatcher.orders import DispatchOrder, RecordRemark, ShowText
from orchestrator.execution.dispatcher.placement import device_pools
from orchestrator.execution.dispatcher.result_tracker import FailureLimit, ResultTracker
from orchestrator.execution.dispatcher.work_queue import DeviceIds, FileWork, WorkerLimit
from orchestrator.execution.dispatcher.worker import WorkerProcess
from orchestrator.execution.dispatcher.worker_pool import WorkerPool
from orchestrator.execution.dispatcher.worker_results import (
    RunResult,
    ScopeFailure,
    WorkerResult,
)
from orchestrator.execution.runners import runner_of
from orchestrator.model.slot import Slot

FIRST_STREAK = 10


@dataclass(eq=False)
class DeviceState:
    """One device, for the whole run."""

    id: str
    fault: str | None = None
    """Why it was retired."""
    refused: dict[str, str] = field(default_factory=dict)
    """The cells whose torch could never use it, and why. That may be the cell's fault."""
    has_served: set[str] = field(default_factory=set)
    """The cells whose torch has ever computed on it."""
    checked: set[str] = field(default_factory=set)
    """Those of them that need no new probe before their next worker."""
    is_in_slot: bool = False
    taken_until: float = 0
    """Another run holds it, so it is not asked for again before this time."""
    is_exclusive: bool = False
    """A probe has failed beside a worker, and then passed alone."""


class Urgency(IntEnum):
    """How soon a slot must be probed."""

    LATER = 0
    NOW = 1
    """Beside its tests."""
    PAUSE = 2
    """Its worker gets no tests until the answer has come."""
    ALONE = 3
    """Its workers end first. Only such a probe can retire a device."""


@dataclass(slots=True)
class HeldResult:
    """A result that stands only once its devices have been found alive."""

    job: "ActiveJob"
    work: FileWork
    result: WorkerResult
    is_pass: bool = False
    device_works: bool | None = None
    """What its own worker found right after it."""
    is_fault: bool = False
    """It timed out, or its error is one that a sick device gives."""
    must_run_again: bool = False
    is_list: bool = False
    """A command's report is also its list of tests, which a dead device may have cut short."""

    @property
    def needs_probe(self) -> bool:
        return not self.is_pass or self.is_list or self.device_works is False

    @property
    def is_doubtful(self) -> bool:
        """The device may have been dead by then."""
        return not self.is_pass if self.device_works is None else not self.device_works


@dataclass
class RunningProbe:
    """A probe whose answer has not come."""

    job: "ActiveJob"
    urgency: Urgency
    began: float
    is_first: bool
    """It is a cell's check before it uses these devices."""
    covers: int
    """How many of the slot's held results it can confirm."""
    covers_lists: int


@dataclass(eq=False)
class SlotState:
    """A slot, with the workers on it and the results that wait for its probe."""

    slot: Slot
    devices: tuple[DeviceState, ...]
    probe_at: float
    is_leased: bool = False
    active: WorkerProcess | None = None
    """The only worker that may run tests. It keeps the slot until it has ended."""
    standbys: list[WorkerProcess] = field(default_factory=list)
    """They load what comes next, or have been told to end."""
    parents: list[WorkerProcess] = field(default_factory=list)
    """Only on devices. On the CPU, a parent serves all slots."""
    held: list[HeldResult] = field(default_factory=list)
    held_lists: list[tuple["ActiveJob", FileWork]] = field(default_factory=list)
    """Files that were collected here, with no torch to say that it saw the devices."""
    urgency: Urgency = Urgency.LATER
    probe: RunningProbe | None = None
    streak: int = 0
    """Doubtful results in a row."""
    streak_limit: int = FIRST_STREAK
    failures: int = 0
    has_failed_probe: bool = False
    has_survivor: bool = False
    not_ahead: set[str] = field(default_factory=set)
    """The cells whose first probe failed beside a worker."""

    @property
    def ids(self) -> DeviceIds:
        return self.slot.devices

    @property
    def workers(self) -> list[WorkerProcess]:
        return [self.active, *self.standbys] if self.active else list(self.standbys)

    @property
    def is_exclusive(self) -> bool:
        return any(device.is_exclusive for device in self.devices)

    def is_checked_for(self, cell: str) -> bool:
        return all(cell in device.checked for device in self.devices)

    @property
    def is_blocked(self) -> bool:
        return max(self.urgency, self.probe.urgency if self.probe else 0) >= Urgency.PAUSE


class ActiveJob:
    """A job between `JobOpened` and `CloseJob`."""

    def __init__(self, number: int, plan: OwedJob, setup: JobSetup, run: "RunState") -> None:
        self.number, self.plan, self.setup, self._run = number, plan, setup, run
        self.job, self.suite, self.cell = setup.job, setup.job.suite, setup.job.cell.name
        self.runner, self.backend = runner_of(self.suite), setup.job.cell.spec.backend
        self.device_kind = setup.job.cell.backend.mask or self.backend
        self.devices = [
            run.devices.setdefault((self.device_kind, id), DeviceState(id)) for id in setup.devices
        ]
        self.per_worker = self.suite.devices if setup.job.cell.backend.has_devices else 0
        self._pools = [
            [run.devices[self.device_kind, id] for id in ids]
            for ids in device_pools(setup.devices, setup.placements, self.per_worker)
        ]
        self.full_capacity = max(1, self._capacity_of(map(len, self._pools)))
        """With retired devices too, so that a result does not depend on when one was retired."""
        self.is_in_order = setup.job.selection.in_order
        takes_turns = self.runner.takes_turns(self.suite)
        self.one_at_a_time = plan.is_isolated or self.is_in_order or takes_turns
        may_overlap = run.has_many_groups or 1 not in (setup.max_workers, len(self.devices))
        self.results = ResultTracker(number, setup, run.orders, run.limit)
        self.lister = Lister(
            setup,
            self.results,
            only=list(setup.past.suspects) if plan.is_isolated else None,
            is_parallel=not self.one_at_a_time and self.full_capacity > 1,
            defers_serial=not self.one_at_a_time and may_overlap,
        )
        self.queue, self.pool = self.results.queue, WorkerPool(self, run)
        self.can_fork: bool | None = False if setup.job.restart == "spawn" else None
        """Whether the last file that was collected could be forked."""
        self.has_lost_workers = False
        self.may_start_spare = True
        self.is_closed = False
        self._said: set[str] = set()
        if takes_turns:
            self.say(
                "the suite's commands write the same `csv` or `artifacts` path, so they run one at a time;"
                " to run them in parallel, put {out} in the path, or put {test} and every parameter in it"
            )

    def accept(self, work: FileWork, result: WorkerResult, may_retry: bool = True) -> None:
        """The result stands."""
        if isinstance(result, RunResult):
            self.results.accept(work, result, may_retry)
        elif isinstance(result, ScopeFailure):
            self.results.record_scope(work, result.attempt)
        else:
            self.lister.accept(work, result)

    def _capacity_of(self, pools: Iterable[int]) -> int:
        size = self.per_worker
        by_devices = sum(devices // size for devices in pools) if size else sys.maxsize
        return min(by_devices, self.setup.max_workers or sys.maxsize)

    def can_use(self, device: DeviceState) -> bool:
        return not device.fault and self.cell not in device.refused and device in self.devices

    @property
    def capacity(self) -> int:
        """How many workers it could have at once."""
        return self._capacity_of(sum(map(self.can_use, pool)) for pool in self._pools)

    def fits(self, slot: SlotState) -> bool:
        has_shape = slot.slot.backend == self.backend and len(slot.devices) == self.per_worker
        is_of_one_pool = any(all(each in pool for each in slot.devices) for pool in self._pools)
        return has_shape and is_of_one_pool and all(map(self.can_use, slot.devices))

    def device_sets(self, among: list[DeviceState]) -> list[tuple[DeviceState, ...]]:
        """The slots that could be made of these devices, with those that had a test to themselves."""
        usable, size = list(filter(self.can_use, among)), self.per_worker
        if not size:
            return [()]
        pools = ([device for device in usable if device in pool] for pool in self._pools)
        sets = [
            tuple(pool[at : at + size])
            for pool in pools
            for at in range(0, len(pool) - size + 1, size)
        ]
        by_id = {device.id: device for device in usable}
        earlier = (ids for work in self.queue.begun if work.is_uneven for ids in work.lists)
        sets += [tuple(by_id[id] for id in ids) for ids in earlier if by_id.keys() >= set(ids)]
        return list(dict.fromkeys(sets))

    def say(self, text: str, is_note: bool = True, retired_device: str | None = None) -> None:
        """Once. A note also goes into the reports."""
        if text not in self._said:
            self._said.add(text)
            self._run.orders.append(ShowText(self.job, text))
            if is_note and not self.is_closed:
                self._run.orders.append(
                    RecordRemark(self.number, text, retired_device=retired_device)
                )


@dataclass(eq=False)
class RunState:
    """What all parts of the dispatcher share."""

    limit: FailureLimit
    has_many_groups: bool
    now: float = 0
    orders: list[DispatchOrder] = field(default_factory=list)
    """Those that have not been returned yet."""
    jobs: list[ActiveJob] = field(default_factory=list)
    """In the order of the plan."""
    slots: list[SlotState] = field(default_factory=list)
    devices: dict[tuple[str, str], DeviceState] = field(default_factory=dict)
    opening: dict[str, float] = field(default_factory=dict)
    """The groups for which a job is being set up, and since when."""
    serial_group: str | None = None
    """The group whose `serial` tests have the host to themselves."""
    spare_cores: float = 0
    is_short_of_memory: bool = False

    def has_room(
        self, job: ActiveJob, limits: tuple[WorkerLimit, ...], slot: SlotState | None
    ) -> bool:
        """Whether the limits allow one more worker, in place of any that is active on `slot`."""
        if self.serial_group is None and not job.one_at_a_time and not limits:
            return True
        others = [each.active for each in self.slots if each.active and each is not slot]
        if self.serial_group is not None:
            return job.plan.group == self.serial_group and not others
        if job.one_at_a_time and any(other.job is job for other in others):
            return False
        return all(
            sum(other.work is not None and limit in other.work.limits for other in others)
            < limit.most
            for limit in limits
        )
