"""Keeps the runs of one host off each other's devices."""

import contextlib
import errno
import os
import socket
import sys
from pathlib import Path

from filelock import FileLock, Timeout

from orchestrator.model.base import digest
from orchestrator.model.slot import Slot
from orchestrator.system.cache import holding
from orchestrator.system.files import file_name


class Leases:
    """Locks that every user's runs see, and that the system drops if their run dies."""

    def __init__(self) -> None:
        shared = os.environ.get("PROGRAMDATA", "") if sys.platform == "win32" else "/tmp"
        chosen = os.environ.get("ORCHESTRATOR_LEASE_DIR")
        self._folder = Path(chosen or Path(shared, "orchestrate-leases")).resolve()
        self._held: dict[Slot, contextlib.ExitStack] = {}

    def take(self, slot: Slot) -> str | None:
        """All of its devices, or none. Returns one that another run holds."""
        # Slurm grants devices exclusively, and may call each job's first one 0.
        scope = f"slurm{job}-" if (job := os.environ.get("SLURM_JOB_ID")) else ""
        with contextlib.ExitStack() as held:
            for device in slot.devices:
                path = self._folder / file_name(f"{scope}{slot.device_kind}-{device}.lock")
                if not (_hold_name(path, held) and _hold_file(path, held)):
                    return device
            self._held[slot] = held.pop_all()
        return None

    def give_back(self, slot: Slot) -> None:
        self._held.pop(slot).close()

    def close(self) -> None:
        for slot in list(self._held):
            self.give_back(slot)


def _hold_file(path: Path, held: contextlib.ExitStack) -> bool:
    with contextlib.suppress(FileExistsError):
        path.parent.mkdir(parents=True)
        path.parent.chmod(0o777)
    try:
        (lock := FileLock(path, mode=0o666, thread_local=False)).acquire(blocking=False)
    except Timeout:
        return False
    held.enter_context(holding(lock))
    return True


def _hold_name(path: Path, held: contextlib.ExitStack) -> bool:
    """Someone may delete a locked file, but not a name in Linux's abstract socket namespace.

    Nothing listens on it. The file is still needed, because each container has its own namespace.
    """
    if sys.platform != "linux":
        return True
    name = held.enter_context(socket.socket(socket.AF_UNIX))
    try:
        name.bind(f"\0orchestrate-lease-{digest(str(path))}")
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True
