"""POSIX: starts the orchestrator's programs, and ends them if it dies or gives up on them.

One guard serves an orchestrator. For each program it forks a subreaper, which is quick.
That holds copies of the orchestrator's locks, so they stay taken until the last descendant is gone.

A request is one byte on the guard's input, with these descriptors: a socket for this program, its
three standard streams, and the locks. On that socket comes `(argv, variables, directory)`, and the
answer goes back: `(EXITED, status)` or `(NOT_STARTED, errno)`. Both are in marshal's format.
"""

from __future__ import annotations

import contextlib
import errno
import marshal
import os
import select
import signal
import socket
import subprocess
import sys

EXITED, NOT_STARTED = "exited", "not started"
MAX_DESCRIPTORS = 250
"""Linux passes at most 253 in one message."""
_SET_CHILD_SUBREAPER = 36

if sys.platform != "win32":

    def main() -> None:
        import ctypes  # here, because the orchestrator imports this module too

        requests = socket.socket(fileno=0)
        if sys.platform == "linux":
            prctl = ctypes.CDLL(None).prctl
        # Slurm and systemd signal every process of a job, and this one must outlive the others.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: None)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        while True:
            request, descriptors, _, _ = socket.recv_fds(requests, 1, MAX_DESCRIPTORS)
            if not request:
                os._exit(0)
            caller, streams = descriptors[0], descriptors[1:4]
            try:
                is_child = os.fork() == 0
            except OSError as error:
                is_child = False
                _answer(caller, NOT_STARTED, error.errno)
            if is_child:
                try:
                    os.dup2(1, 0)  # if the guard dies, requests must fail and not wait
                    if sys.platform == "linux":
                        prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)
                    _watch(caller, streams)
                finally:
                    os._exit(0)
            for descriptor in descriptors:
                os.close(descriptor)

    def _answer(caller: int, word: str, number: int | None) -> None:
        with contextlib.suppress(OSError):
            os.write(caller, marshal.dumps((word, number)))

    def _watch(caller: int, streams: list[int]) -> None:
        with open(caller, "rb", closefd=False) as file:
            argv, variables, directory = marshal.load(file)
        woken, waking = os.pipe()
        os.set_blocking(waking, False)
        signal.set_wakeup_fd(waking)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        try:
            program = subprocess.Popen(
                argv,
                env=variables,
                cwd=directory,
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return _answer(caller, NOT_STARTED, getattr(error, "errno", errno.EINVAL))
        os.close(streams[0])  # so that a writer learns when the program stops reading
        while caller not in select.select([caller, woken], [], [])[0]:
            os.read(woken, 4096)
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == program.pid:
                    return _answer(caller, EXITED, os.waitstatus_to_exitcode(ended[1]))
        _end(program.pid)

    def _end(program: int) -> None:
        with contextlib.suppress(OSError):
            os.killpg(program, signal.SIGKILL)
        os.waitpid(program, 0)
        # Imported late, because the first program of every command waits for the guard's start.
        from .subreaper import end_orphans

        end_orphans()
