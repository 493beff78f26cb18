"""Starts programs on this machine, and ends them with their children."""

import contextlib
import errno
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from orchestrator.errors import SetupError
from orchestrator.model.environment import Completed, Sink
from orchestrator.system import stop_flag

if sys.platform == "win32":
    from orchestrator.system.guarded_windows import GuardedProgram
else:
    from orchestrator.system.guarded_posix import GuardedProgram

NOT_FOUND, TIMED_OUT = 127, 124
_HOST_ERRORS = (errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM)

# Out of the terminal's reach: on Ctrl-C we end them ourselves, in order.
_APART: dict[str, Any] = (
    {"creationflags": 0x200} if sys.platform == "win32" else {"start_new_session": True}
)


def run_program(
    argv: Sequence[str | Path],
    variables: Mapping[str, str] | None = None,
    directory: str | Path | None = None,
    timeout: float | None = None,
    stdin: bytes = b"",
    sink: Sink | None = None,
) -> Completed:
    """If this process dies first, the program ends too, with all its descendants."""
    stop_flag.check()
    program = shutil.which(argv[0], path=(variables or os.environ).get("PATH")) or argv[0]
    # Files, not pipes: a daemon that the program leaves behind would hold a pipe open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            with _pipe_to(sink) if sink else contextlib.nullcontext() as pipe:
                code = _exit_status(
                    list(map(str, [program, *argv[1:]])),
                    os.environ if variables is None else variables,
                    os.path.abspath(directory or os.curdir),
                    timeout,
                    stdin,
                    [output.fileno(), errors.fileno()] if pipe is None else [pipe, pipe],
                )
        except OSError as error:
            if error.errno in _HOST_ERRORS:  # that says nothing about the program
                raise
            return Completed(NOT_FOUND, b"", f"cannot start {argv[0]}: {error.strerror}".encode())
        if code is None:
            return Completed(TIMED_OUT, b"", f"no answer in {timeout:g} s".encode())
        output.seek(0)
        errors.seek(0)
        return Completed(code, output.read(), errors.read())


@contextlib.contextmanager
def _pipe_to(sink: Sink) -> Iterator[int]:
    reading, writing = os.pipe()

    def forward() -> None:
        with open(reading, "rb", buffering=0) as pipe:
            while data := pipe.read(65536):
                sink(data)

    (reader := threading.Thread(target=forward, daemon=True)).start()
    try:
        yield writing
    finally:
        os.close(writing)
        reader.join(2)  # a daemon that the program leaves behind may hold the pipe open


def through_the_shell(python: str, line: str) -> list[str]:
    """cmd.exe cannot read its line from a quoted argument, so Python hands it over as it is."""
    code = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1], shell=True))"
    return [python, "-I", "-c", code, line]


def _exit_status(
    argv: list[str],
    variables: Mapping[str, str],
    folder: str,
    timeout: float | None,
    stdin: bytes,
    outputs: list[int],
) -> int | None:
    """None if its time ran out."""
    deadline = time.monotonic() + (timeout or math.inf)
    reading, writing = os.pipe()
    with contextlib.ExitStack() as held:
        its_input = held.enter_context(open(writing, "wb"))
        with open(reading, "rb"):
            program = GuardedProgram(argv, variables, folder, [reading, *outputs])
        held.callback(program.close)
        with contextlib.suppress(OSError), its_input:
            its_input.write(stdin)
        while (code := program.wait(0.05)) is None and time.monotonic() < deadline:
            stop_flag.check()
        return code


def run_in_foreground(
    argv: Sequence[str], variables: Mapping[str, str], directory: str | None
) -> int:
    program = shutil.which(argv[0], path=variables.get("PATH")) or argv[0]
    try:
        process = subprocess.Popen([program, *argv[1:]], env=variables, cwd=directory)
    except OSError as error:
        raise SetupError(f"cannot start {argv[0]}: {error.strerror}") from None
    try:
        while process.poll() is None:
            with contextlib.suppress(KeyboardInterrupt):  # Ctrl-C is the program's to answer
                process.wait()
    finally:
        end_tree(process)
    return process.returncode


def end_tree(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is not None:
        return
    import psutil

    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
    if sys.platform != "win32":
        with contextlib.suppress(OSError):  # its group also holds those whose parent has gone
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(10)


class LocalConnection:
    """The standard streams of a long-lived process on this machine. It must end with its input."""

    def __init__(self, argv: Sequence[str], variables: Mapping[str, str]) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                argv,
                env=variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                **_APART,
            )
        except OSError as error:
            raise SetupError(f"cannot start {argv[0]}: {error.strerror}") from None

    def lines(self) -> Iterator[bytes]:
        assert self._process.stdout is not None
        with self._process.stdout as output:
            yield from output

    def write(self, data: bytes) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):  # its end shows in `lines`
            self._process.stdin.write(data)
            self._process.stdin.flush()

    def close(self, is_unresponsive: bool = False) -> str:
        assert self._process.stdin is not None
        if is_unresponsive:  # first, because a write to it may be blocked
            end_tree(self._process)
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(20)
        end_tree(self._process)
        with self._errors as errors:
            errors.seek(0)
            return errors.read().decode(errors="replace")
