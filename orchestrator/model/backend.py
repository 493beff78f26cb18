"""A back end, as backends.yaml or a matrix defines it."""

import re
from typing import Annotated, Literal

from pydantic import Field

from orchestrator.model.attempt import Cause
from orchestrator.model.base import (
    Model,
    OneOrMany,
    Regex,
    Scalar,
    Scalars,
    VariableName,
    Variables,
)

ACCELERATORS = "cuda|xpu|mps|npu|hpu|musa|mlu"
"""A pattern for torch's names of them."""
Os = Literal["linux", "windows", "macos"]


class Probe(Model):
    """A vendor's program that prints devices or a driver's version."""

    command: Annotated[Scalars, Field(min_length=1)]
    """A program and its arguments."""
    pattern: Regex = r"(?m)^[ \t]*(?P<value>\S.*?)\s*$"
    """A regex for the output. For a driver, the group `value` is the version. For devices, `value` is the id (default: 0, 1, ...) and `name` is the name."""
    os: Os | None = None
    """Run the probe only on this operating system."""


class DeviceProbe(Probe):
    """A probe that prints devices."""

    lists: Literal["cards", "tiles"] | None = None
    """What the probe lists, if its ids differ from the ids in the mask. `numbering` then gives the ids."""


class TopologyProbe(Probe):
    """A probe that prints a table of the links between devices, in the order of the bus."""

    pattern: Regex
    """A regex for each row, with the groups `value` (the device), `links` (the link columns) and `cpus`."""
    link: Regex
    """A regex for a column value that means a direct link."""


class Numbering(Model):
    """How the mask counts devices: each tile, and integrated GPUs last."""

    tiles: dict[Regex, Annotated[int, Field(ge=1, le=64)]] = {}
    """Maps a regex for the name of a card to the number of tiles on that card."""
    whole_cards_with: Variables = {}
    """If one of these variables has the given value, the mask counts cards instead of tiles."""
    bus_order_with: Variables = {}
    """If one of these variables has the given value, integrated GPUs come first, as on the PCI bus."""


Command = list[Scalar]


class Passthrough(Model):
    """What a container needs to reach a back end's devices."""

    devices: Scalars = []
    """Device nodes that a container needs. `*` is a wildcard. A folder is mounted, read-only."""
    gpus: bool = False
    """Whether to ask the NVIDIA container runtime for the GPUs."""


class Backend(Model):
    """How one type of device is listed, masked and checked, and how it words its errors."""

    mask: VariableName | None = None
    """The environment variable that limits a process to some devices."""
    outer_mask: VariableName | None = None
    """A second mask variable. If your shell sets it, the ids in `mask` are positions in this mask."""
    inner_masks: dict[VariableName, Regex] = {}
    """Variables of `inherit_env` that select devices by position in `mask`, each with a regex that finds the positions."""
    empty_mask_hides: bool = True
    """Whether an empty mask means no device. If false, an empty mask means all devices."""
    env: Variables = {}
    """Environment variables that every test on this back end gets."""
    inherit_env: Annotated[list[VariableName], OneOrMany] = []
    """Environment variables of your shell that tests and probes get. The run records them, so do not list secrets."""
    torch_device: VariableName | None = None
    """The device type that the cell's torch must be able to compute on."""
    devices: Command | list[DeviceProbe] = []
    """A command that prints one device id per line, or a list of probes. The first probe that finds devices is used."""
    integrated: Annotated[list[Regex], OneOrMany] = []
    """Regexes for the names of integrated GPUs. These GPUs get no worker if the host has a discrete GPU."""
    numbering: Numbering = Numbering()
    """How the mask numbers the devices. This applies to probes that have `lists`."""
    topology: list[TopologyProbe] = []
    """Probes for the links between devices and for the CPUs near them. The first probe that answers is used."""
    driver: Command | list[Probe] = []
    """A command that prints the driver's version, or a list of probes, one for each form of the version."""
    health: Command = []
    """A command that exits with 0 if the devices in its mask work."""
    fallback: dict[Literal["on", "off"], Variables] = {}
    """The environment variables for `fallback: on` and `fallback: off`."""
    fallback_debug: Variables = {}
    """Environment variables that make the back end print each operator that falls back to the CPU."""
    always_debug_fallback: bool = True
    """Whether every cell gets `fallback_debug`. If false, only cells that set `fallback` get it."""
    fallback_messages: Annotated[list[Regex], OneOrMany] = []
    """Regexes for the output of a test. The first group is the name of an operator that fell back."""
    fallback_caveat: str | None = None
    """A note for reports that explains why `fallback_messages` cannot find every operator in every test."""
    errors: dict[Cause, Annotated[list[Regex], OneOrMany]] = {}
    """Regexes for the error messages of each cause. After `device-lost` or `out-of-memory`, the worker process is replaced."""
    container: Passthrough = Passthrough()
    """What a container needs to reach the devices."""

    @property
    def has_devices(self) -> bool:
        return bool(self.devices or self.mask or self.torch_device)

    @property
    def setting_names(self) -> list[str]:
        """Those of `inherit_env` that mean the same on any machine, unlike a path."""
        return [name for name in self.inherit_env if not name.upper().endswith("PATH")]

    def is_integrated(self, name: str) -> bool:
        return any(re.search(pattern, name) for pattern in self.integrated)

    def fallback_variables(self, switch: bool | None) -> dict[str, str]:
        if switch is None:
            return self.fallback_debug if self.always_debug_fallback else {}
        return self.fallback_debug | self.fallback.get("on" if switch else "off", {})
