"""Observes the host, and says why it does not fit a cell."""

import math
import os
import platform
import re
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

from orchestrator.hardware.devices import (
    DeviceListing,
    driver_versions,
    inside_mask,
    list_devices,
)
from orchestrator.hardware.topology import with_topology
from orchestrator.model.cell import Cell
from orchestrator.model.drivers import driver_fits
from orchestrator.model.host import Device, Host
from orchestrator.provision.kinds import kind_of
from orchestrator.system import this_machine
from orchestrator.system.device_variables import (
    device_settings,
    inherited_settings,
    inner_masks_of,
    mask_of,
)

_INSTRUCTION_SETS = (
    "avx2",
    "avx512f",
    "avx512_bf16",
    "avx512_fp16",
    "amx_tile",
    "asimd",
    "sve",
    "sve2",
)
_WINDOWS_FEATURES = {"avx2": 40, "avx512f": 41, "asimd": 19}


def _system_file(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def usable_cores() -> int:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    if quota := re.fullmatch(r"(\d+) (\d+)\n", _system_file("/sys/fs/cgroup/cpu.max")):
        cores = min(cores, math.ceil(int(quota[1]) / int(quota[2])))
    # A cluster need not enforce what it grants.
    if (granted := os.environ.get("SLURM_CPUS_ON_NODE", "")).isdecimal():
        cores = min(cores, max(int(granted), 1))
    return cores


def _processor() -> tuple[str, list[str]]:
    if sys.platform == "win32":
        import ctypes

        has = ctypes.windll.kernel32.IsProcessorFeaturePresent
        return platform.processor(), [name for name, code in _WINDOWS_FEATURES.items() if has(code)]
    first = _system_file("/proc/cpuinfo").partition("\n\n")[0]
    fields = dict(re.findall(r"(?m)^(.*?)\s*: (.*)$", first))
    flags = (fields.get("flags") or fields.get("Features") or "").split()
    name = fields.get("model name") or platform.processor() or platform.machine()
    return name, [each for each in _INSTRUCTION_SETS if each in flags]


@cache
def bare_host() -> Host:
    import psutil

    cpu, instruction_sets = _processor()
    release = re.search(r'(?m)^PRETTY_NAME="?([^"\n]*)', _system_file("/etc/os-release"))
    return Host(
        name=platform.node(),
        os=this_machine.OS,
        os_version=f"{release[1]}, {platform.release()}"
        if release and this_machine.OS == "linux"
        else platform.platform(),
        arch=this_machine.ARCH,
        cpu=cpu,
        instruction_sets=instruction_sets,
        cores=usable_cores(),
        memory_gb=round(psutil.virtual_memory().total / 2**30, 1),
    )


class HostProbe:
    """Runs each back end's probes once for each of its settings, however many cells use it."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[DeviceListing, list[str]]] = {}

    def inspect(self, cell: Cell) -> tuple[Host, list[str]]:
        """The host as this cell sees it, and each way in which it is not what the cell wants."""
        spec, backend = cell.spec, cell.backend
        if (key := f"{spec.backend} {device_settings(cell)}") not in self._seen:
            listing = list_devices(cell)
            listing = replace(listing, devices=with_topology(cell, listing.devices))
            self._seen[key] = listing, driver_versions(cell)
        listing, driver = self._seen[key]
        mask = mask_of(cell)
        devices = inside_mask(listing.devices, mask) if backend.devices else assumed_devices(cell)
        host = bare_host().model_copy(
            update={
                "devices": devices,
                "left_out": [
                    each for each in listing.devices if mask is None and each not in devices
                ],
                "driver": driver,
                "inherited": inherited_settings(cell),
            }
        )
        mismatches = []
        if spec.os and spec.os != host.os:
            mismatches.append(f"os: wanted {spec.os}, found {host.os}")
        if (needed := kind_of(spec).own_system) and host.os != needed:
            mismatches.append(f"os: a {spec.kind} cell needs {needed}, found {host.os}")
        if backend.has_devices and not devices:
            why = "; ".join(listing.complaints)
            if mask is not None and not why:
                why = f"{backend.mask}={','.join(mask)} allows no device"
                if not mask and (own := spec.env.get(backend.mask or "")):
                    why = f"the matrix's {backend.mask}={own} is outside the caller's mask"
                if inner := inner_masks_of(cell):
                    why = f"{' with '.join(inner)} selects none of the devices that {backend.mask} allows"
            mismatches.append(f"device: wanted {spec.backend}, found none{why and f' ({why})'}")
        least = min((suite.devices for suite in cell.suites.values()), default=0)
        if 0 < len(devices) < least:
            mismatches.append(f"device: wanted {least} for one worker, found {len(devices)}")
        if spec.driver and not driver_fits(driver, spec.driver):
            mismatches.append(f"driver: wanted {spec.driver}, found {' = '.join(driver) or 'none'}")
        return host, mismatches


def assumed_devices(cell: Cell) -> list[Device]:
    """Where nothing lists the devices: those in the mask, or else one."""
    mask = mask_of(cell)
    return [Device(id=id) for id in (["0"] if mask is None else mask) if cell.backend.has_devices]
