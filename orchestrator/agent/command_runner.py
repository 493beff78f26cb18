"""The command runner: runs a script, and hands back its exit code and the reports that it wrote."""

from __future__ import annotations

import base64
import glob
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from time import perf_counter

from . import selection
from .exit_status import describe_exit, is_crash
from .fork_safety import RUNS_PROGRAMS
from .protocol import Collected, CommandLine, Find, Finished, Found, Load, Ready, Run, Started
from .worker import Worker

_Stamps = dict[str, tuple[int, int]]


def _stamps(patterns: Sequence[str]) -> _Stamps:
    paths = {path for pattern in patterns for path in glob.glob(pattern, recursive=True)}
    states = {path: os.stat(path) for path in sorted(paths) if os.path.isfile(path)}
    return {path: (state.st_mtime_ns, state.st_size) for path, state in states.items()}


def _written_since(before: _Stamps, patterns: Sequence[str]) -> list[str]:
    return [path for path, stamp in _stamps(patterns).items() if before.get(path) != stamp]


def _keep(path: str, out: str) -> None:
    """Under its path from the working folder, or under its name if it lies elsewhere."""
    whole, here = os.path.abspath(path), os.path.join(os.getcwd(), "")
    # The run folder may lie in the working folder, with the files that other commands have kept.
    if not whole.startswith(os.path.join(os.path.dirname(os.path.abspath(out)), "")):
        inner = whole[len(here) :] if whole.startswith(here) else os.path.basename(whole)
        os.makedirs(os.path.dirname(target := os.path.join(out, inner)), exist_ok=True)
        shutil.copyfile(path, target)


def _run_and_keep_files(command: CommandLine) -> Finished:
    out, appended = command.out, command.appended
    if out:
        os.makedirs(out, exist_ok=True)
    earlier = os.path.join(out, f"{os.path.basename(appended)}.earlier")
    if was_there := os.path.isfile(appended):
        shutil.move(appended, earlier)
    before = _stamps(command.artifacts)
    result = _run(command)
    for path in _written_since(before, command.artifacts):
        _keep(path, out)
    if was_there and not os.path.exists(appended):
        shutil.move(earlier, appended)
    return result


def _run(command: CommandLine) -> Finished:
    line = command.line
    if not isinstance(line, str):
        # Windows would look beside this interpreter's base installation before it tries PATH.
        line = [shutil.which(line[0]) or line[0], *line[1:]]
    before, variables = _stamps(command.reports), {**os.environ, **(command.variables or {})}
    began = perf_counter()
    try:
        code = subprocess.call(line, shell=isinstance(line, str), env=variables)
    except OSError as error:
        return Finished("failed", f"cannot start the command: {error}")
    result = Finished("passed", duration=round(perf_counter() - began, 6))
    if isinstance(line, str) and sys.platform != "win32" and 128 < code <= 128 + 64:
        code = 128 - code  # how a shell passes on a signal
    if code:
        result.outcome = "crashed" if is_crash(code) else "failed"
        result.message, result.exit_code = f"the command {describe_exit(code)}", code
    result.reports = {}
    for path in _written_since(before, command.reports):
        with open(path, "rb") as file:
            result.reports[path] = base64.b64encode(file.read()).decode()
    return result


def main() -> None:
    worker = Worker()
    order = worker.ask(Ready(RUNS_PROGRAMS))
    if isinstance(order, Find):
        # An entry is the script's to interpret, so it need not be a file.
        entries = {
            entry: dict.fromkeys(selection.expand(entry) if "*" in entry else [entry], 0)
            for entry in order.entries
        }
        worker.ask(Found(entries, {}))
    elif isinstance(order, Load) and order.command:
        answer = worker.ask(Collected([""], fork_obstacle=RUNS_PROGRAMS))
        if isinstance(answer, Run):
            worker.channel.send(Started(""))
            try:
                result = _run_and_keep_files(order.command)
            except OSError as error:
                result = Finished("failed", f"cannot keep the command's files: {error}")
            worker.channel.send(result)
    worker.leave()
