"""Starts processes on this machine, with the few variables that tests inherit from it."""

import os
import sys
from collections.abc import Mapping, Sequence

from orchestrator.model.environment import Completed, Connection, Sink
from orchestrator.system.processes import LocalConnection, run_in_foreground, run_program

POSIX_VARIABLES = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR")
WINDOWS_VARIABLES = (
    *("PATH", "PATHEXT", "COMSPEC", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "OS", "TEMP", "TMP"),
    *("USERNAME", "USERPROFILE", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA"),
    *("PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432", "COMPUTERNAME"),
    *("NUMBER_OF_PROCESSORS", "PROCESSOR_ARCHITECTURE"),
)


class LocalLauncher:
    """Starts processes on this machine."""

    def base_variables(self) -> dict[str, str]:
        names = WINDOWS_VARIABLES if sys.platform == "win32" else POSIX_VARIABLES
        inherited = {name: os.environ[name] for name in names if name in os.environ}
        if sys.platform == "win32":
            return inherited
        return inherited | {"LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"}

    def run(
        self,
        argv: Sequence[str],
        variables: Mapping[str, str],
        directory: str | None = None,
        timeout: float | None = None,
        sink: Sink | None = None,
    ) -> Completed:
        return run_program(argv, variables, directory, timeout, sink=sink)

    def connect(self, argv: Sequence[str], variables: Mapping[str, str]) -> Connection:
        return LocalConnection(argv, variables)

    def interact(
        self, argv: Sequence[str], variables: Mapping[str, str], directory: str | None
    ) -> int:
        shell = variables.get("COMSPEC") or variables.get("SHELL") or "/bin/sh"
        return run_in_foreground(argv or [shell], variables, directory)

    def ran_out_of_memory(self) -> bool:
        return False
