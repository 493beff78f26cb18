"""A slot is the right to run one worker: a share of the cores, or some leased devices."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, eq=False)
class Slot:
    """The right to run one worker, with its devices and the variables that confine it."""

    number: int
    devices: tuple[str, ...]
    variables: Mapping[str, str]

    @property
    def device(self) -> str | None:
        return ",".join(self.devices) or None


class Slots(Protocol):
    """The slots that one job may take."""

    @property
    def capacity(self) -> int:
        """How many it could hold at once, without the devices that were retired."""

    @property
    def has_devices(self) -> bool: ...

    @property
    def has_idle_cores(self) -> bool: ...

    def take(self) -> Slot | None:
        """A free slot. After a None, the job is in line until it calls `withdraw`."""

    def withdraw(self) -> None: ...

    def give_back(self, slot: Slot) -> None: ...

    def is_checked(self, slot: Slot) -> bool: ...

    def check(self, slot: Slot) -> str | None:
        """Probes the slot's devices, which takes seconds. Retires the dead, and says why."""
