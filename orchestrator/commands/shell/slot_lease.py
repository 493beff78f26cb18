"""Gives a shell what a worker has: leased devices, and the variables that go with them."""

import contextlib
import time
from collections.abc import Iterator, Sequence

from orchestrator.errors import SetupError
from orchestrator.execution.dispatcher.placement import device_pools
from orchestrator.hardware.host import assumed_devices
from orchestrator.hardware.leases import Leases
from orchestrator.hardware.load import cpu_workers
from orchestrator.hardware.topology import placements
from orchestrator.model.environment import Environment
from orchestrator.model.host import Host
from orchestrator.model.job import Job
from orchestrator.model.ports import Notify
from orchestrator.model.slot import Slot

_RETRY_SECONDS = 0.2


def _pools(job: Job, host: Host) -> list[list[str]]:
    ids = [device.id for device in host.devices or assumed_devices(job.cell)]
    return device_pools(ids, placements(host.devices), job.suite.devices)


@contextlib.contextmanager
def leased(job: Job, host: Host, earlier: str | None, notify: Notify) -> Iterator[list[str]]:
    """The devices on which the test ran `earlier` if they are free, or else any that are."""
    backend, count = job.cell.backend, job.suite.devices
    if not backend.has_devices:
        yield []
        return
    wanted = earlier.split(",") if earlier else []
    pools = [
        [*(id for id in wanted if id in pool), *(id for id in pool if id not in wanted)]
        for pool in sorted(_pools(job, host), key=set(wanted).isdisjoint)
        if len(pool) >= count
    ]
    if not pools:
        raise SetupError(
            f"the suite {job.suite_name} has `devices: {count}`, but this host has fewer usable devices",
            "Run `orchestrate doctor` to see the devices of this host.",
        )
    with contextlib.closing(Leases()) as leases:
        if not (devices := _take(leases, job, pools)):
            held = ", ".join(id for pool in pools for id in pool)
            notify(
                f"waiting for a device, because other runs have leased too many of these devices: {held}"
            )
        while not devices:
            time.sleep(_RETRY_SECONDS)
            devices = _take(leases, job, pools)
        if wanted and devices != wanted:
            notify(f"the test ran on device {earlier}, which is not free here")
        yield devices


def _take(leases: Leases, job: Job, pools: Sequence[Sequence[str]]) -> list[str]:
    """Enough of one pool, or none: two that wait must not each hold a part."""
    backend, count = job.cell.spec.backend, job.suite.devices
    for pool in pools:
        free = list(pool)
        while len(free) >= count:
            slot = Slot(backend, 0, job.cell.backend.mask or backend, tuple(free[:count]))
            if (taken := leases.take(slot)) is None:
                return free[:count]
            free.remove(taken)
    return []


def worker_variables(
    job: Job,
    file: str,
    environment: Environment,
    host: Host,
    devices: Sequence[str],
    max_workers: int | None,
) -> dict[str, str]:
    """On top of the environment's. The number of threads can change a result's rounding."""
    workers = max_workers or cpu_workers(host)
    if devices:
        slots = sum(len(pool) // len(devices) for pool in _pools(job, host))
        workers = min(slots, max_workers or slots)
    name, mask = "OMP_NUM_THREADS", job.cell.backend.mask
    threads = {name: environment.variables.get(name) or str(max(1, host.cores // workers))}
    masks = {mask: ",".join(devices)} if mask and devices else {}
    return threads | job.suite.env | job.settings_of(file).env | masks
