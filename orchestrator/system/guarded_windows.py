"""Windows: a program that cannot outlive this process, because it runs in a job object."""

import contextlib
import subprocess
import sys
from collections.abc import Mapping, Sequence

assert sys.platform == "win32"

from orchestrator.agent.job_object import CREATE_SUSPENDED, JobObject  # noqa: E402

_END_SECONDS = 10


class GuardedProgram:
    """A running program. It ends with all its descendants if this process dies."""

    def __init__(
        self, argv: Sequence[str], variables: Mapping[str, str], folder: str, streams: Sequence[int]
    ) -> None:
        self._process = subprocess.Popen(
            argv,
            env=variables,
            cwd=folder,
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            creationflags=CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP,
        )
        try:
            self._job = JobObject()
            self._job.adopt(self._process)
        except OSError:
            self._process.kill()
            raise

    def wait(self, seconds: float) -> int | None:
        """Its exit status, or None if it still runs."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(seconds)
        return None

    def close(self) -> None:
        """Ends it, if it still runs. What a finished program has left in the background stays."""
        if self._process.poll() is None:
            self._job.kill()
            self.wait(_END_SECONDS)
        else:
            self._job.spare()
        self._job.close()
