"""How much of the host is idle, and how many workers it can take."""

import os

import psutil

from orchestrator.model.host import Host

GB_PER_WORKER = 2


def cpu_workers(host: Host) -> int:
    return max(1, min(host.cores, int(host.memory_gb // GB_PER_WORKER)))


def spare_cores(usable: int) -> float:
    """Since the last call. Other programs' work counts too, on the cores that we may run on."""
    percents = psutil.cpu_percent(percpu=True)
    ours = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(percents))
    return usable - sum(percents[core] for core in ours if core < len(percents)) / 100


def is_short_of_memory() -> bool:
    return psutil.virtual_memory().available < GB_PER_WORKER * 2**30
