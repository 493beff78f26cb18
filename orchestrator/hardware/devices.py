"""Lists a back end's devices and its driver, with the vendor's own programs."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrator.model.backend import Backend, Probe
from orchestrator.model.cell import Cell
from orchestrator.model.host import Device
from orchestrator.system import this_machine
from orchestrator.system.processes import NOT_FOUND, run_program
from orchestrator.system.secrets import has_placeholder, redact, revealed, with_variables

PROBE_SECONDS = 60


@dataclass(frozen=True)
class DeviceListing:
    """The devices that the probes found, or else what each probe said."""

    devices: list[Device]
    complaints: list[str]


def _answers(
    probes: Sequence[str | Probe], backend: Backend, complaints: list[str]
) -> Iterator[list[re.Match[str]]]:
    listed = [probe for probe in probes if isinstance(probe, Probe)]
    is_plain = bool(probes) and not listed
    if is_plain:
        listed = [Probe(command=list(map(str, probes)))]
    # Without the masks, so that ids mean the same to every run on this host.
    masks = (backend.mask, backend.outer_mask)
    variables = {name: value for name, value in os.environ.items() if name not in masks}
    for probe in listed:
        if probe.os in (None, this_machine.OS):
            answer = run_program(
                list(map(revealed, probe.command)), variables, timeout=PROBE_SECONDS
            )
            # With a pattern, the exit code says little: nvidia-smi fails if one card of eight does.
            # What was given a secret may repeat it, and the answer is recorded.
            text = redact(answer.text) if any(map(has_placeholder, probe.command)) else answer.text
            matches = [] if is_plain and answer.code else list(re.finditer(probe.pattern, text))
            program = os.path.basename(probe.command[0])
            if answer.code == NOT_FOUND and not shutil.which(probe.command[0]):
                complaints.append(f"no {program}")
            elif not matches:
                said = answer.complaint.splitlines()[-1] if answer.code else "printed none"
                complaints.append(f"{program}: {redact(said)}")
            yield matches


def list_devices(backend: Backend) -> DeviceListing:
    complaints: list[str] = []
    for matches in _answers(backend.devices, backend, complaints):
        groups = [match.groupdict() for match in matches]
        found = {
            each.get("value") or str(position): each.get("name") or ""
            for position, each in enumerate(groups)
        }
        if found:
            return DeviceListing([Device(id=id, name=name) for id, name in found.items()], [])
    return DeviceListing([], complaints)


def driver_versions(backend: Backend) -> list[str]:
    answers = _answers(backend.driver, backend, [])
    found = (match.groupdict().get("value") or match[0] for matches in answers for match in matches)
    return list(dict.fromkeys(found))


def mask_of(cell: Cell) -> list[str] | None:
    """The ids that the caller and the matrix allow, or None for all."""
    backend = cell.backend

    def ids(value: str | None) -> list[str] | None:
        if value is None or not (value.strip() or backend.empty_mask_hides):
            return None
        return list(dict.fromkeys(value.replace(",", " ").split()))

    callers = ids(os.environ.get(backend.mask or ""))
    if (outer := ids(os.environ.get(backend.outer_mask or ""))) is not None:
        inner = (
            range(len(outer)) if callers is None else [int(id) for id in callers if id.isdecimal()]
        )
        callers = [outer[position] for position in inner if position < len(outer)]
    written = cell.spec.env.get(backend.mask or "")
    own = ids(written and with_variables(written))
    if callers is None or own is None:
        return own if callers is None else callers
    return [id for id in own if id in callers]


def inside_mask(devices: list[Device], mask: list[str] | None) -> list[Device]:
    if mask is None:
        return devices
    names = {device.id: device.name for device in devices}
    inside = []
    for id in mask:
        # `0.1` is a tile of card 0. A UUID cannot be looked up in a listing, so it is believed.
        if (card := id if id in names else id.partition(".")[0]) in names:
            inside.append(Device(id=id, name=names[card]))
        elif devices and id.startswith(("GPU-", "MIG-")):
            inside.append(Device(id=id))
    return inside
