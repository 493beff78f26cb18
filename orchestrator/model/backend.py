"""A back end, as backends.yaml or a matrix defines it."""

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

Os = Literal["linux", "windows", "macos"]


class Probe(Model):
    """A vendor's program that prints devices or a driver's version."""

    command: Annotated[Scalars, Field(min_length=1)]
    """A program and its arguments."""
    pattern: Regex = r"(?m)^[ \t]*(?P<value>\S.*?)\s*$"
    """Finds each `value`, and a device's `name`, as groups. Devices without a value count from 0."""
    os: Os | None = None
    """The only system on which to try it."""


Command = list[Scalar]


class Passthrough(Model):
    """What a container needs to reach a back end's devices."""

    devices: Scalars = []
    """Device nodes that a container needs. `*` is a wildcard."""
    gpus: bool = False
    """Whether to ask the NVIDIA container runtime for the cards."""


class Backend(Model):
    """How one type of device is listed, masked and checked, and how it words its errors."""

    mask: VariableName | None = None
    """The variable that limits a process to some devices."""
    outer_mask: VariableName | None = None
    """A second mask that the caller may have set, into which the ids of `mask` then point."""
    empty_mask_hides: bool = True
    """Whether an empty mask means no device, as opposed to all."""
    env: Variables = {}
    """Variables that every test on this back end gets."""
    torch_device: VariableName | None = None
    """The device type that the cell's torch must be able to compute on."""
    devices: Command | list[Probe] = []
    """A command that prints one device id a line, or probes of which the first to answer counts."""
    driver: Command | list[Probe] = []
    """A command that prints the driver's version, or probes, each for one of its spellings."""
    health: Command = []
    """A command that exits 0 if the devices in its mask work."""
    fallback: dict[Literal["on", "off"], Variables] = {}
    """The variables for `fallback: on` and `fallback: off`."""
    fallback_debug: Variables = {}
    """Variables that make the back end name each operator that falls back to the CPU."""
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
