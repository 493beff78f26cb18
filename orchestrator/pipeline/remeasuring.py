"""After a run's tests: measures the base, and measures again each test whose numbers stand out."""

import itertools
from collections.abc import Sequence
from functools import partial

from orchestrator.model.attempt import Result
from orchestrator.model.job import FileRecord, JobTests, Selection
from orchestrator.model.metrics import Numbers, medians
from orchestrator.model.ports import Say
from orchestrator.model.run import RunRecord
from orchestrator.pipeline.base_results import on_base
from orchestrator.pipeline.inner_runs import InnerRuns
from orchestrator.pipeline.judge import judged
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import JournalWriter, read_journal
from orchestrator.system.text import counted, one_line

_TRIES_ON_BASE = 2


class _Stopped(Exception):
    """The time budget ran out, or the cell is gone. `resume` goes on from the journal."""


def remeasure(folder: RunFolder, inner: InnerRuns, say: Say) -> None:
    run = folder.record
    for cell, suite in folder.jobs():
        if run.cells[cell].suites[suite].metrics and cell not in run.problems:
            job = _Job(folder, cell, suite, inner, say)
            try:
                job.measure()
            except _Stopped as stop:
                say(f"{cell} {suite}", f"the tests could not be measured again: {stop}")


class _Job:
    def __init__(
        self, folder: RunFolder, cell: str, suite: str, inner: InnerRuns, say: Say
    ) -> None:
        self._folder, self._cell, self._suite, self._inner = folder, cell, suite, inner
        self._say = partial(say, f"{cell} {suite}")
        self._base = on_base(folder.record) if cell in folder.record.base else None

    def _measured(self) -> list[Result]:
        self._record = read_journal(self._folder.journal(self._cell, self._suite))
        by_file = judged(self._folder, self._cell, self._suite, self._record)
        return [each for results in by_file for each in results if each.measurements]

    def _on_base(self, result: Result) -> list[Numbers]:
        again = self._record.files[result.last.file].remeasured.get(result.last.name)
        return again.base if again else []

    def measure(self) -> None:
        if self._base:
            self._measure_base(self._base)
        is_base_first, rounds = True, itertools.count(1)
        while due := list(filter(_is_suspect, self._measured())):
            shared = [each for each in due if any(self._on_base(each))]
            turns = ", alternating with the base" if shared else ""
            self._say(f"measuring {counted(len(due), 'test')} again (round {next(rounds)}){turns}")
            # The sides take turns at going first, so that a machine that warms up favours neither.
            if self._base and shared and is_base_first:
                self._run(self._base, shared)
            self._run(self._folder.record, due)
            if self._base and shared and not is_base_first:
                self._run(self._base, shared)
            is_base_first = not is_base_first

    def _measure_base(self, base: RunRecord) -> None:
        """A test that gives no number there gets a second try, so that a flaky base hides nothing."""
        for tries in range(_TRIES_ON_BASE):
            lacking = [each for each in self._measured() if not any(self._on_base(each))]
            if due := [each for each in lacking if len(self._on_base(each)) == tries]:
                self._say(f"measuring {counted(len(due), 'test')} on the base")
                self._run(base, due, is_alone=False)

    def _run(self, side: RunRecord, results: Sequence[Result], is_alone: bool = True) -> None:
        """Runs the tests of these results, and adds their numbers to the journal."""
        jobs = {self._cell: {self._suite: JobTests(tests=[each.last.id for each in results])}}
        selection = Selection(jobs=jobs, repeat=1 if is_alone else side.selection.repeat)
        changes: dict[str, object] = {"load_ahead": False} if is_alone else {}
        if is_alone and not side.cells[self._cell].backend.has_devices:
            changes["workers"] = 1  # --workers would give each test more threads than it had
        (trial,) = self._inner.trial(self._folder, selection, like=side, changes=changes).values()
        if trial.stop_reason:
            raise _Stopped(trial.stop_reason)
        journal = JournalWriter(self._folder.journal(self._cell, self._suite))
        for last in (each.last for each in results):
            tries = trial.files.get(last.file, FileRecord()).attempts
            attempts = tries.get(last.name) or tries.get("", [])
            own = (each for each in attempts if each.outcome == "passed" and each.name == last.name)
            numbers = medians([each.metrics or {} for each in own])
            journal.remeasured(last.file, last.name, numbers, is_of_base=side is self._base)
            if not numbers and attempts and attempts[-1].outcome != "passed":
                when = "on the base" if side is self._base else "when it was measured again"
                why = f"{attempts[-1].outcome}: {one_line(attempts[-1].message)}"
                journal.remarked(f"warning: {last.id} reported no metric {when} ({why})", False)
        journal.close(self._record.stop_reason)


def _is_suspect(result: Result) -> bool:
    return any(each.needs_another_run for each in result.measurements)
