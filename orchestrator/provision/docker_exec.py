"""One process inside a container, with its standard streams."""

import contextlib
import os
import socket
import sys
import termios
import threading
import time
import tty
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from docker.utils.socket import STDOUT, frames_iter

from orchestrator.model.environment import Sink
from orchestrator.provision.docker_engine import ENGINE_ERRORS, Engine, engine_errors
from orchestrator.system import stop_flag


class Exec:
    """One `docker exec`."""

    def __init__(
        self,
        engine: Engine,
        container: str,
        argv: Sequence[str],
        variables: Mapping[str, str],
        directory: str | None,
        is_terminal: bool = False,
    ) -> None:
        self._api, self._is_terminal = engine.api, is_terminal
        with engine_errors(f"{argv[0]} cannot be started in the container"):
            self._id = self._api.exec_create(
                container,
                list(argv),
                stdin=True,
                tty=is_terminal,
                environment=dict(variables),
                workdir=directory,
            )["Id"]
            self._stream: Any = self._api.exec_start(self._id, tty=is_terminal, socket=True)
        self._socket = cast(socket.socket, getattr(self._stream, "_sock", self._stream))
        self._socket.settimeout(None)
        self._ended = threading.Event()
        self._has_reader = False
        self.errors = bytearray()

    def lines(self, sink: Sink | None = None) -> Iterator[bytes]:
        self._has_reader = True
        return self._lines(sink)

    def _lines(self, sink: Sink | None) -> Iterator[bytes]:
        pending = bytearray()
        try:
            with contextlib.suppress(*ENGINE_ERRORS, ValueError):
                for stream, data in frames_iter(self._socket, tty=False):
                    if sink or stream != STDOUT:
                        (sink or self.errors.extend)(data)
                        continue
                    pending += data
                    if b"\n" in data:
                        *whole, pending = pending.split(b"\n")
                        yield from (bytes(line) + b"\n" for line in whole)
            if pending:
                yield bytes(pending)
        finally:
            self._ended.set()

    def write(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            self._socket.sendall(data)

    def end_input(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def close(self, is_unresponsive: bool = False) -> str:
        self.end_input()
        if not self._has_reader:  # only a reader notices that the process has ended
            threading.Thread(target=list, args=[self.lines()], daemon=True).start()
        self._ended.wait(0 if is_unresponsive else 20)
        self._stream.close()
        self._socket.close()
        return self.errors.decode(errors="replace")

    def exit_code(self) -> int:
        with engine_errors("Docker lost a process"):
            while (state := self._api.exec_inspect(self._id))["Running"]:
                stop_flag.check()
                time.sleep(0.01)
        return int(state["ExitCode"])

    def attach(self) -> int:
        """Connects it to our own standard streams until it ends."""

        def forward() -> None:
            while typed := os.read(0, 4096):
                self.write(typed)
            self.end_input()

        threading.Thread(target=forward, daemon=True).start()
        with self._raw_terminal() if self._is_terminal else contextlib.nullcontext():
            for stream, data in frames_iter(self._socket, tty=self._is_terminal):
                (target := sys.stdout if stream == STDOUT else sys.stderr).buffer.write(data)
                target.flush()
        return self.exit_code()

    @contextlib.contextmanager
    def _raw_terminal(self) -> Iterator[None]:
        size, settings = os.get_terminal_size(), termios.tcgetattr(0)
        with contextlib.suppress(*ENGINE_ERRORS):
            self._api.exec_resize(self._id, size.lines, size.columns)
        tty.setraw(0)
        try:
            yield
        finally:
            termios.tcsetattr(0, termios.TCSADRAIN, settings)
