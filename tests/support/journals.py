"""Run folders written straight from attempts, for sizes and names that no test file gives."""

from itertools import groupby

from orchestrator.model.attempt import Attempt
from orchestrator.model.base import FORMAT_VERSION
from orchestrator.model.run import RunRecord
from orchestrator.pipeline.baseline import keep_baseline
from orchestrator.pipeline.report_writer import write_reports
from orchestrator.pipeline.result_sets import read_result_set
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import JournalWriter

STARTED = 1_780_000_000.0


def write_run(path, jobs, backend="cpu", **record):
    """`jobs` maps a cell and a suite to their attempts. Those of one file lie together."""
    cells = {}
    for name, suite in jobs:
        cell = {"name": name, "environment": name.partition("+")[0], "spec": {"backend": backend}}
        cells.setdefault(name, cell | {"backend": {}, "suites": {}})["suites"][suite] = {"dir": "t"}
    basics = {"version": FORMAT_VERSION, "id": "5c1e07d2" * 4, "matrix": "nightly.yaml"}
    basics |= {"started": STARTED, "state": "finished", "cells": cells}
    folder = RunFolder.create(path, RunRecord.model_validate(basics | record))
    for (cell, suite), attempts in jobs.items():
        journal, files = JournalWriter(folder.journal(cell, suite)), []
        for file, each in groupby(attempts, key=lambda attempt: attempt.file):
            files.append(file)
            in_file = list(each)
            journal.collected(file, file, list(dict.fromkeys(one.name for one in in_file)), 0, "")
            for attempt in in_file:
                journal.attempted(attempt)
            journal.flush()
        journal.listed(files)
        journal.close(None)
    return folder


def pinned_run(path, cells):
    """`cells` maps a name to the attempts of its one suite, its packages and its variables."""
    folder = write_run(path, {(name, "s"): each[0] for name, each in cells.items()})
    platform, record = {"os": "linux", "arch": "x86_64", "python": "3.12"}, folder.record.stored()
    for name, (_, versions, variables) in cells.items():
        packages = {package: {"version": version} for package, version in versions.items()}
        lock = {"platform": platform, "packages": packages}
        record.setdefault("locks", {})[name] = lock
        record["cells"][name]["spec"]["env"] = variables
    folder.record = RunRecord.model_validate(record)
    folder.update()
    return folder


def run_with_baseline(path, earlier, now):
    """The sides are as for `pinned_run`. The baseline is in the folder `monday`."""
    write_reports(pinned_run(path / "monday", earlier))
    folder = pinned_run(path / "tuesday", now)
    keep_baseline(folder, read_result_set(path / "monday"))
    return folder


def failed(name, message, **rest):
    return Attempt("a.py", name, "failed", message=message, **rest)
