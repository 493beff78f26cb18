"""A build's output: written to a file as it comes, without secrets, and told now and then."""

import contextlib
import re
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from orchestrator.model.excerpts import end_of
from orchestrator.model.ports import Notify
from orchestrator.system.secrets import redact
from orchestrator.system.text import duration, one_line

_FIRST_SECONDS, _LONGEST_SECONDS = 5.0, 60.0
_STEP = re.compile(r"\[(\d+/\d+| *\d+%)\]")  # of ninja, or of CMake's makefiles


class BuildLog:
    """Takes output in pieces of any size, from any thread."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._lock = file, threading.Lock()
        self._pending, self._step = b"", ""
        self._last = deque[str](maxlen=30)

    def write(self, data: bytes) -> None:
        """Only whole lines are kept, since a piece may end in the middle of a secret."""
        with self._lock:
            lines = (self._pending + data).splitlines(keepends=True)
            self._pending = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
            texts = [redact(line.decode(errors="replace").rstrip("\r\n")) for line in lines]
            for text in filter(str.strip, texts):
                self._last.append(text)
                self._step = step[0] if (step := _STEP.match(text)) else self._step
            # Neither a full disk nor the late output of a daemon may block the pipe.
            with contextlib.suppress(OSError, ValueError):
                self._file.writelines(f"{text}\n" for text in texts)
                self._file.flush()

    def finish(self) -> None:
        if self._pending:
            self.write(b"\n")

    @property
    def status(self) -> str:
        with self._lock:
            line = one_line(self._last[-1], 100) if self._last else "no output yet"
            return line if line.startswith(self._step) else f"{self._step} {line}"

    @property
    def tail(self) -> str:
        with self._lock:
            return end_of("\n".join(self._last), 4000)


@contextlib.contextmanager
def open_build_log(path: Path, source: str, say: Notify) -> Iterator[BuildLog]:
    began, ended = time.monotonic(), threading.Event()

    def tell(log: BuildLog) -> None:
        pause = _FIRST_SECONDS
        while not ended.wait(pause):
            say(f"building {source} for {duration(time.monotonic() - began)}: {log.status}")
            pause = min(pause * 2, _LONGEST_SECONDS)

    file = path.open("w", encoding="utf-8", newline="")
    log = BuildLog(file)
    threading.Thread(target=tell, args=[log], daemon=True).start()
    try:
        yield log
    finally:
        ended.set()
        log.finish()
        with contextlib.suppress(OSError):
            file.close()
