"""Shares one back end's cores or devices among the jobs of a run, and among the runs of a host."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from orchestrator.model.backend import Backend
from orchestrator.model.host import Host
from orchestrator.model.ports import Notify
from orchestrator.model.slot import Slot
from orchestrator.system.files import file_name

GB_PER_CPU_WORKER = 2


def _lease(kind: str, device: str) -> FileLock | None:
    """A lock that every user's runs see, and that the system drops if its run dies."""
    shared = os.environ.get("PROGRAMDATA", "") if sys.platform == "win32" else "/tmp"
    folder = Path(os.environ.get("ORCHESTRATOR_LEASE_DIR") or Path(shared, "orchestrate-leases"))
    with contextlib.suppress(FileExistsError):
        folder.mkdir(parents=True)
        folder.chmod(0o777)
    # Slurm grants devices exclusively, and may call each job's first one 0.
    scope = f"slurm{job}-" if (job := os.environ.get("SLURM_JOB_ID")) else ""
    lock = FileLock(
        folder / file_name(f"{scope}{kind}-{device}.lock"), mode=0o666, thread_local=False
    )
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


class SlotPool:
    """The cores or devices of one back end, which all its jobs share."""

    def __init__(self, name: str, backend: Backend, host: Host, workers: int | None) -> None:
        self.name, self.backend, self.cores, self.limit = name, backend, host.cores, workers
        if not backend.has_devices and workers is None:
            self.limit = max(1, min(host.cores, int(host.memory_gb // GB_PER_CPU_WORKER)))
        self._lock = threading.Lock()
        self._taken: dict[int, list[FileLock]] = {}
        self._waiting: dict[int, set[str]] = {}

    def take(self, rank: int, devices: Sequence[str], count: int) -> tuple[int, list[str]] | None:
        """A free slot's number and devices. A job of a lower rank that waits is served first."""
        with self._lock:
            self._waiting[rank] = set(devices)
            ahead = [wanted for other, wanted in self._waiting.items() if other < rank]
            if len(self._taken) + len(ahead) >= (self.limit or sys.maxsize) or (
                ahead and not count
            ):
                return None
            leases: dict[str, FileLock] = {}
            for device in devices:
                is_wanted = len(leases) < count and not any(device in other for other in ahead)
                if is_wanted and (lease := _lease(self.backend.mask or self.name, device)):
                    leases[device] = lease
            if len(leases) < count:
                for lease in leases.values():
                    lease.release()
                return None
            number = min(set(range(len(self._taken) + 1)) - self._taken.keys())
            self._taken[number] = list(leases.values())
            del self._waiting[rank]
            return number, list(leases)

    @property
    def is_idle(self) -> bool:
        return not self._taken and len(self._waiting) == 1

    def withdraw(self, rank: int) -> None:
        with self._lock:
            self._waiting.pop(rank, None)

    def give_back(self, number: int) -> None:
        with self._lock:
            for lease in self._taken.pop(number):
                lease.release()


class CellDevices:
    """One cell's devices. A dead one stays retired for that cell; the next cell probes it afresh."""

    def __init__(self, ids: Sequence[str], probe: Callable[[str], str | None]) -> None:
        self.alive = list(ids)
        self.checked: set[str] = set()
        self._probe = probe

    def check(self, device: str) -> str | None:
        if why := self._probe(device):
            self.alive.remove(device)
            return f"device {device} was retired: {why}"
        self.checked.add(device)
        return None


class JobSlots:
    """One job's view of the pool: slots with enough of its cell's working devices."""

    def __init__(
        self,
        pool: SlotPool,
        rank: int,
        devices: CellDevices,
        per_worker: int,
        on_first_slot: Callable[[], None],
        say: Notify,
    ) -> None:
        self._on_first_slot, self._say, self._has_spoken = on_first_slot, say, False
        self._pool, self._rank, self._devices = pool, rank, devices
        self._count = per_worker if pool.backend.has_devices else 0
        # Fixed for the job, so that a result does not depend on when a device was retired.
        self._threads = max(1, pool.cores // max(self.capacity, 1))

    @property
    def capacity(self) -> int:
        by_devices = len(self._devices.alive) // self._count if self._count else sys.maxsize
        return min(by_devices, self._pool.limit or sys.maxsize)

    @property
    def has_devices(self) -> bool:
        return self._count > 0

    @property
    def has_idle_cores(self) -> bool:
        return self._pool.cores > self.capacity

    def take(self) -> Slot | None:
        taken = self._pool.take(self._rank, list(self._devices.alive), self._count)
        if taken is None:
            if self.capacity and self._pool.is_idle and not self._has_spoken:
                self._has_spoken = True
                self._say("waiting for a device that another run holds")
            return None
        self._on_first_slot()
        number, devices = taken
        variables = {"OMP_NUM_THREADS": str(self._threads)}
        if devices and (mask := self._pool.backend.mask):
            variables[mask] = ",".join(devices)
        return Slot(number, tuple(devices), variables)

    def withdraw(self) -> None:
        self._pool.withdraw(self._rank)

    def give_back(self, slot: Slot) -> None:
        self._pool.give_back(slot.number)

    def is_checked(self, slot: Slot) -> bool:
        return self._devices.checked.issuperset(slot.devices)

    def check(self, slot: Slot) -> str | None:
        return "; ".join(filter(None, map(self._devices.check, slot.devices))) or None
