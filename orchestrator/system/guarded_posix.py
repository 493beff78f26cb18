"""POSIX: a program that cannot outlive this process. `agent/guard.py` starts and ends it."""

import contextlib
import marshal
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence

from orchestrator.agent.guard import MAX_DESCRIPTORS, NOT_STARTED
from orchestrator.errors import SetupError
from orchestrator.model.environment import AGENT
from orchestrator.system.work_locks import work_locks

assert sys.platform != "win32"

_END_SECONDS = 10


class _Guard:
    """The connection to this process's guard, which is started when it is first needed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def connection(self) -> socket.socket:
        with self._lock:
            if self._running is None or self._running[0].poll() is not None:
                ours, its = socket.socketpair()
                with its:
                    process = subprocess.Popen(
                        [sys.executable, "-I", "-S", "-B", str(AGENT), "guard"],
                        stdin=its.fileno(),
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                        start_new_session=True,
                    )
                self._running = process, ours
            return self._running[1]


_guard = _Guard()


def start_guard() -> None:
    """Ahead of the first program, which then need not wait for it."""
    with contextlib.suppress(OSError):
        _guard.connection()


class GuardedProgram:
    """A running program. It ends with all its descendants if this process dies."""

    def __init__(
        self, argv: Sequence[str], variables: Mapping[str, str], folder: str, streams: Sequence[int]
    ) -> None:
        self._name, self._has_ended = argv[0], False
        self._socket, its = socket.socketpair()
        guard = _guard.connection()
        with its, work_locks() as locks:
            socket.send_fds(guard, [b"."], [its.fileno(), *streams, *locks][:MAX_DESCRIPTORS])
        # marshal takes no subclass of str.
        plain = {os.fsencode(name): os.fsencode(value) for name, value in variables.items()}
        request = list(map(os.fsencode, argv)), plain, os.fsencode(folder)
        with contextlib.suppress(ConnectionError):  # `wait` learns why
            self._socket.sendall(marshal.dumps(request))

    def wait(self, seconds: float) -> int | None:
        """Its exit status, or None if it still runs. Raises OSError if it could not be started."""
        self._socket.settimeout(seconds)
        try:
            answer = self._socket.recv(256)
        except TimeoutError:
            return None
        except ConnectionError:
            answer = b""
        self._has_ended = True
        if not answer:
            raise SetupError(f"the process that watched {self._name} was killed", "Try again.")
        word, number = marshal.loads(answer)
        if word == NOT_STARTED:
            raise OSError(number, os.strerror(number))
        return int(number)

    def close(self) -> None:
        """Ends it, if it still runs. What a finished program has left in the background stays."""
        with self._socket, contextlib.suppress(OSError):
            if not self._has_ended:
                self._socket.shutdown(socket.SHUT_WR)
                self._socket.settimeout(_END_SECONDS)
                self._socket.recv(256)
