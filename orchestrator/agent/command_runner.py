"""The command runner: runs a script, and hands back its exit code and the JUnit files it wrote."""

from __future__ import annotations

import base64
import glob
import os
import shutil
import subprocess
import sys
from time import perf_counter

from . import selection
from .exit_status import describe_exit, is_crash
from .frames import Message
from .worker import Worker


def _stamps(patterns: list[str]) -> dict[str, tuple[int, int]]:
    paths = {path for pattern in patterns for path in glob.glob(pattern, recursive=True)}
    states = {path: os.stat(path) for path in sorted(paths) if os.path.isfile(path)}
    return {path: (state.st_mtime_ns, state.st_size) for path, state in states.items()}


def _run(order: Message) -> Message:
    command = order["command"]
    if not isinstance(command, str):
        # Windows would look beside this interpreter's base installation before it tries PATH.
        command = [shutil.which(command[0]) or command[0], *command[1:]]
    before = _stamps(order["junit"])
    began = perf_counter()
    try:
        code = subprocess.call(command, shell=isinstance(command, str))
    except OSError as error:
        return {"outcome": "failed", "message": f"cannot start the command: {error}", "duration": 0}
    result: Message = {"outcome": "passed", "duration": round(perf_counter() - began, 6)}
    if isinstance(command, str) and sys.platform != "win32" and 128 < code <= 128 + 64:
        code = 128 - code  # how a shell passes on a signal
    if code:
        result["outcome"] = "crashed" if is_crash(code) else "failed"
        result["message"] = f"the command {describe_exit(code)}"
    result["junit"] = {}
    for path, stamp in _stamps(order["junit"]).items():
        if before.get(path) != stamp:
            with open(path, "rb") as file:
                result["junit"][path] = base64.b64encode(file.read()).decode()
    return result


def main() -> None:
    worker = Worker()
    order = worker.ask({"event": "ready", "obstacle": "it runs other programs"})
    if order["order"] == "find":
        # An entry is the script's to interpret, so it need not be a file.
        entries = {
            entry: dict.fromkeys(selection.expand(entry) if "*" in entry else [entry], 0)
            for entry in order["entries"]
        }
        worker.ask({"event": "found", "entries": entries, "problems": {}})
    elif order["order"] == "load":
        collected = {"event": "collected", "tests": [""], "deselected": [], "path": ""}
        if worker.ask({**collected, "obstacle": "it runs other programs"})["order"] == "run":
            worker.channel.send({"event": "started", "test": ""})
            worker.channel.send({"event": "finished", **_run(order)})
    worker.leave()
