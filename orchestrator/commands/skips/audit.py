"""Collects every suite, runs only what its lists skip, and judges the lists."""

import math
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.commands.skips.patches import ListFile, write_patches
from orchestrator.errors import InputError, Interrupted, SetupError
from orchestrator.execution.runners import runner_of
from orchestrator.hardware.host import HostProbe
from orchestrator.model.cell import WORKSPACE, Cell, Matrix
from orchestrator.model.expectations import ExpectationSource
from orchestrator.model.ids import split_id
from orchestrator.model.job import JobRecord, Selection
from orchestrator.model.lock import Lock
from orchestrator.model.run import RunOptions, RunRecord
from orchestrator.pipeline.executor import Executor
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.pipeline.locks import locks_from_file
from orchestrator.pipeline.matrices import choose, lock_path, open_matrix
from orchestrator.pipeline.runs import new_record
from orchestrator.reports.progress import Display
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal
from orchestrator.system import stop_flag
from orchestrator.verdicts.audit import Audit, AuditedJob, Identity, file_named_by, only
from orchestrator.verdicts.entries import ExpectationList, Flaw
from orchestrator.verdicts.judge import matcher_for

JobName = tuple[str, str]


class _Recorder(ExpectationsLoader):
    """Notes what each job's lists say while its checkouts are there, and picks what is run."""

    def __init__(self, offline: bool, candidates: set[Identity] | None) -> None:
        super().__init__(offline)
        self.candidates = candidates
        self.listings: dict[JobName, tuple[ExpectationList, set[str]]] = {}
        self.lists: dict[str, ListFile] = {}

    def for_job(
        self,
        run: RunRecord,
        cell: str,
        suite: str,
        sources: Sequence[ExpectationSource],
        fill: Callable[[str], str] = str,
        top: Path | None = None,
    ) -> ExpectationList:
        listing = super().for_job(run, cell, suite, sources, fill, top)
        folder = fill(run.cells[cell].suites[suite].dir)
        named = {key.test_file for key in listing.keys} | set(map(file_named_by, listing.entries))
        paths = {file: Path(os.path.normpath(os.path.join(folder, file))) for file in named}
        # torch-xpu-ops names files of the pytorch around it, which may not be checked out.
        seen = top if top and Path(folder).is_relative_to(top) else Path(Path(folder).anchor)
        on_disk = {
            file
            for file, path in paths.items()
            if os.path.isfile(path) or not path.is_relative_to(seen)
        }
        self.listings[cell, suite] = listing, on_disk
        for name, (path, form) in listing.files.items():
            content, source = path.read_bytes(), None
            if top and path.is_relative_to(top):
                source, inner = run.cells[cell].source_holding(f"{WORKSPACE}/{name}")
                path = Path(inner)
            self.lists[name] = ListFile(form, content, path, source)
        return only(listing, self.candidates)


@dataclass
class AuditReport:
    """What an audit found, and what it could not judge."""

    entries: int
    flaws: list[Flaw]
    gaps: list[str]
    """Why some entries could not be judged."""
    notes: list[str] = field(default_factory=list)


def _whole_suites(cell: Cell) -> Cell:
    """An entry is not dead just because a suite's own filter leaves its tests out."""
    suites = {
        name: suite.model_copy(
            update={
                "select": None,
                "retries": 0,
                "tests": [split_id(each)[0] for each in suite.tests],
            }
        )
        for name, suite in cell.suites.items()
        if suite.expectations
    }
    return cell.model_copy(update={"suites": suites})


class _Runs:
    def __init__(
        self, matrix: Matrix, cells: list[Cell], options: RunOptions, display: Display
    ) -> None:
        self._matrix, self._cells, self._options, self._display = matrix, cells, options, display
        self._probe = HostProbe()
        for cell in () if options.ignore_host else cells:
            if why := self._probe.inspect(cell)[1]:
                raise SetupError(
                    f"this host cannot run {cell.name}: {'; '.join(why)}",
                    "Choose the cells to audit with --cell.",
                )
        self._locks: dict[str, Lock] = {}
        if (path := lock_path(matrix)).exists():
            self._locks = locks_from_file(path, matrix, cells, display.say)

    def run(self, loader: ExpectationsLoader, files: list[str]) -> dict[JobName, JobRecord]:
        record = new_record(
            self._matrix, self._cells, self._locks, Selection(tests=files), self._options
        )
        with tempfile.TemporaryDirectory(prefix="audit-") as scratch, stop_flag.scope():
            folder = RunFolder.create(Path(scratch), record)
            executor = Executor(folder, self._display, loader, self._probe)
            with self._display.showing():
                executor.run()
            if executor.storage_error or stop_flag.was_interrupted():
                raise executor.storage_error or Interrupted()
            jobs = {job: read_journal(folder.journal(*job), math.inf) for job in folder.jobs()}
        self._locks = folder.record.locks
        for (cell, suite), job in jobs.items():
            if why := folder.record.problems.get(cell) or job.stop_reason:
                raise SetupError(
                    f"{cell} {suite} cannot be audited: {why}",
                    "Choose the other cells or suites with --cell or --suite.",
                )
        return jobs


def audit_lists(
    path: Path | None,
    cells: Sequence[str],
    suites: Sequence[str],
    repeat: int,
    patch: Path | None,
    options: RunOptions,
    display: Display,
) -> AuditReport:
    matrix = open_matrix(path)
    chosen = {
        cell.name: cell for cell in map(_whole_suites, choose(matrix, cells, suites)) if cell.suites
    }
    if not chosen:
        raise InputError("no selected suite has `expectations`, so there is nothing to audit")
    recorder = _Recorder(options.offline, None if repeat else set())
    recorder.check_local_files(list(chosen.values()))
    runs = _Runs(
        matrix, list(chosen.values()), options.model_copy(update={"run_skipped": True}), display
    )
    jobs, audited_jobs = runs.run(recorder, []), []
    for (cell, suite), job in jobs.items():
        listing, on_disk = recorder.listings[cell, suite]
        audited_jobs.append(
            AuditedJob(
                listing,
                matcher_for(listing.entries, chosen[cell], suite),
                job.files,
                on_disk,
                runner_of(chosen[cell].suites[suite]).lists_tests,
            )
        )
    audit = Audit(audited_jobs)
    audit.learn([job.files for job in jobs.values()])
    for number in range(2, repeat + 1):
        if audit.candidates:
            display.say(
                "audit",
                f"run {number} of {repeat}; entries whose tests have passed so far: {len(audit.candidates):,}",
            )
            recorder.candidates = audit.candidates
            audit.learn([job.files for job in runs.run(recorder, audit.files_to_rerun()).values()])
    flaws = sorted(
        [*audit.flaws, *audit.passing(repeat)], key=lambda each: (each.file, each.line, each.entry)
    )
    gaps = [
        f"{cell} {suite}: {file} was not collected, so the entries that may match its tests were not checked: {_why(job, file)}"
        for (cell, suite), job in jobs.items()
        for file in job.files
        if file in audit.uncollected and _why(job, file)
    ]
    audited = AuditReport(audit.size, flaws, gaps)
    if len(jobs) < sum(len(_whole_suites(cell).suites) for cell in matrix.cells):
        audited.notes.append(
            "the cells and suites that were not audited may still need these entries"
        )
    if patch:
        audited.notes += write_patches(patch, flaws, recorder.lists, Path(matrix.path).parent)
    return audited


def _why(job: JobRecord, file: str) -> str:
    attempts = job.files[file].attempts.get("")
    return attempts[-1].message.strip().partition("\n")[0] if attempts else ""
