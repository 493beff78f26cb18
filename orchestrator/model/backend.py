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
    """Finds each `value`, and a device's `name`, as groups. Devices without a value count from 0."""
    os: Os | None = None
    """The only system on which to try it."""


class DeviceProbe(Probe):
    """A probe that prints devices."""

    lists: Literal["cards", "tiles"] | None = None
    """For one that does not count as the mask does: what it lists. `numbering` gives the ids."""


class TopologyProbe(Probe):
    """A probe that prints a table of the links between devices, in the order of the bus."""

    pattern: Regex
    """Finds each row, with the groups `value` (its card), `links` (its columns) and `cpus`."""
    link: Regex
    """Matches a column that means a direct link."""


class Numbering(Model):
    """How the mask counts devices: each tile, and integrated GPUs last."""

    tiles: dict[Regex, Annotated[int, Field(ge=1, le=64)]] = {}
    """Patterns for the names of cards with several tiles, each with their number."""
    whole_cards_with: Variables = {}
    """With one of these values, the mask counts cards."""
    bus_order_with: Variables = {}
    """With one of these values, integrated GPUs come first, as on the bus."""


Command = list[Scalar]


class Passthrough(Model):
    """What a container needs to reach a back end's devices."""

    devices: Scalars = []
    """Device nodes that a container needs. `*` is a wildcard. A folder is mounted, read-only."""
    gpus: bool = False
    """Whether to ask the NVIDIA container runtime for the cards."""


class Backend(Model):
    """How one type of device is listed, masked and checked, and how it words its errors."""

    mask: VariableName | None = None
    """The variable that limits a process to some devices."""
    outer_mask: VariableName | None = None
    """A second mask that the caller may have set, into which the ids of `mask` then point."""
    inner_masks: dict[VariableName, Regex] = {}
    """Variables of `inherit_env` that point into `mask`, each with a pattern for the positions."""
    empty_mask_hides: bool = True
    """Whether an empty mask means no device, as opposed to all."""
    env: Variables = {}
    """Variables that every test on this back end gets."""
    inherit_env: Annotated[list[VariableName], OneOrMany] = []
    """The caller's variables that tests and probes get. They are recorded, so name no secret."""
    torch_device: VariableName | None = None
    """The device type that the cell's torch must be able to compute on."""
    devices: Command | list[DeviceProbe] = []
    """A command that prints one device id a line, or probes of which the first to answer counts."""
    integrated: Annotated[list[Regex], OneOrMany] = []
    """Patterns for the names of integrated GPUs, which get no worker beside a discrete one."""
    numbering: Numbering = Numbering()
    """How the mask counts, for the probes that count otherwise."""
    topology: list[TopologyProbe] = []
    """Probes for the devices' links and CPUs, of which the first to answer counts."""
    driver: Command | list[Probe] = []
    """A command that prints the driver's version, or probes, each for one of its spellings."""
    health: Command = []
    """A command that exits 0 if the devices in its mask work."""
    fallback: dict[Literal["on", "off"], Variables] = {}
    """The variables for `fallback: on` and `fallback: off`."""
    fallback_debug: Variables = {}
    """Variables that make the back end name each operator that falls back to the CPU."""
    always_debug_fallback: bool = True
    """Whether every cell gets `fallback_debug`. Otherwise only those that set `fallback` do."""
    fallback_messages: Annotated[list[Regex], OneOrMany] = []
    """Patterns whose first group is an operator that fell back."""
    fallback_caveat: str | None = None
    """Why those messages do not name every operator in every test."""
    errors: dict[Cause, Annotated[list[Regex], OneOrMany]] = {}
    """Patterns for each cause. After `device-lost` or `out-of-memory` the process is replaced."""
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
