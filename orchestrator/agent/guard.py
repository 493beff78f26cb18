"""POSIX: starts the orchestrator's programs, and ends them if it dies or gives up on them.

One guard serves an orchestrator. For each program it forks a subreaper, which takes a millisecond.
That holds copies of the orchestrator's locks, so they stay taken until the last descendant is gone.

A request is one byte on the guard's input, with these descriptors: a socket for this program, its
three standard streams, and the locks. On that socket comes `(argv, variables, directory)`, and the
answer goes back: `(EXITED, status)` or `(NOT_STARTED, errno)`. Both are in marshal's format.
"""

from __future__ import annotations

import contextlib
import marshal
import os
import select
import signal
import socket
import sys

EXITED, NOT_STARTED = "exited", "not started"
MAX_DESCRIPTORS = 250
"""Linux passes at most 253 in one message."""
_SET_CHILD_SUBREAPER = 36

if sys.platform != "win32":

    def main() -> None:
        import ctypes

        libc, requests = ctypes.CDLL(None), socket.socket(fileno=0)
        # Slurm and systemd signal every process of a job, and this one must outlive the others.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: None)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        while True:
            request, descriptors, _, _ = socket.recv_fds(requests, 1, MAX_DESCRIPTORS)
            if not request:
                os._exit(0)
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            if _fork(descriptors[0]) == 0:
                try:
                    if sys.platform == "linux":
                        libc.prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)
                    _watch(descriptors[0], descriptors[1:4])
                finally:
                    os._exit(0)
            for descriptor in descriptors:
                os.close(descriptor)

    def _fork(caller: int) -> int | None:
        try:
            return os.fork()
        except OSError as error:
            _answer(caller, NOT_STARTED, error.errno)
            return None

    def _answer(caller: int, word: str, number: int | None) -> None:
        with contextlib.suppress(OSError):
            os.write(caller, marshal.dumps((word, number)))

    def _watch(caller: int, streams: list[int]) -> None:
        with open(caller, "rb", closefd=False) as file:
            argv, variables, directory = marshal.load(file)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        woken, waking = os.pipe()
        os.set_blocking(waking, False)
        signal.set_wakeup_fd(waking)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        if (program := _fork(caller)) is None:
            return
        if program == 0:
            _become(argv, variables, directory, caller)
        os.close(0)  # so that a writer learns when the program stops reading
        while caller not in select.select([caller, woken], [], [])[0]:
            os.read(woken, 4096)
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == program:
                    return _answer(caller, EXITED, os.waitstatus_to_exitcode(ended[1]))
        _end(program)

    def _become(
        argv: list[bytes], variables: dict[bytes, bytes], directory: bytes, caller: int
    ) -> None:
        try:
            os.setsid()
            for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them
                signal.signal(number, signal.SIG_DFL)
            os.chdir(directory)
            os.execvpe(argv[0], argv, variables)
        except (OSError, ValueError) as error:
            import errno

            _answer(caller, NOT_STARTED, getattr(error, "errno", errno.EINVAL))
        finally:
            os._exit(127)

    def _end(program: int) -> None:
        os.kill(program, signal.SIGKILL)
        with contextlib.suppress(OSError):
            os.killpg(program, signal.SIGKILL)
        os.waitpid(program, 0)
        # Imported late, because the first program of every command waits for the guard's start.
        from .subreaper import end_orphans

        end_orphans()
