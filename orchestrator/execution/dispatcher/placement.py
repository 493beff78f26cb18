"""Which of a job's devices may serve one worker together, and on which CPUs that worker runs."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orchestrator.execution.dispatcher.events import JobSetup
from orchestrator.execution.dispatcher.work_queue import DeviceIds
from orchestrator.model.slot import Placement

_LEAST_SHARE = 0.5
"""Of the cores that a worker would have anywhere. Fewer near ones would only slow it down."""


@dataclass(frozen=True)
class CpuShare:
    """Where a worker runs, and how many threads it should start."""

    cpus: tuple[int, ...]
    """Empty for anywhere."""
    threads: int


def device_pools(
    devices: Sequence[str], placements: Mapping[str, Placement], per_worker: int
) -> list[list[str]]:
    """A worker's devices all come from one: a link group, unless none is large enough."""
    groups = defaultdict[int, list[str]](list)
    for id in devices if per_worker > 1 else ():
        if (group := placements.get(id, Placement()).link_group) is not None:
            groups[group].append(id)
    return [ids for ids in groups.values() if len(ids) >= per_worker] or [list(devices)]


def lacks_links(setup: JobSetup, per_worker: int) -> bool:
    """Whether some devices are linked, but too few of them for a worker."""
    sizes = Counter(each.link_group for each in setup.placements.values())
    del sizes[None]
    return 0 < max(sizes.values(), default=0) < per_worker


def cpu_share(setup: JobSetup, ids: DeviceIds, workers: int) -> CpuShare:
    """`workers` is how many the job has with all of its devices."""
    anywhere = CpuShare((), max(1, setup.cores // workers))
    near = {id: each.cpus for id, each in setup.placements.items() if each.cpus}
    # Without a mask, a worker is not bound to its devices, and forks serve any slot.
    if not (ids and near.keys() >= set(ids) and setup.job.cell.backend.mask):
        return anywhere
    cpus = frozenset[int]().union(*(near[id] for id in ids))
    neighbours = sum(bool(each & cpus) for each in near.values())
    cores = len(cpus) / min(neighbours // len(ids), workers)
    if cores < _LEAST_SHARE * setup.cores / workers:
        return anywhere
    return CpuShare(tuple(sorted(cpus)), max(1, min(int(cores), anywhere.threads)))
