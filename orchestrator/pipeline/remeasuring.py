"""After a run's tests: measures the base, and measures again each test whose numbers stand out."""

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
from orchestrator.system.text import counted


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
                say(f"{cell} {suite}", f"its tests could not be measured again: {stop}")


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
        if self._base and (due := [each for each in self._measured() if not self._on_base(each)]):
            self._say(f"measuring {counted(len(due), 'test')} on the base")
            self._keep(due, self._numbers(self._base, due, is_alone=False), is_of_base=True)
        turn = 0
        while due := [
            r for r in self._measured() if any(m.needs_another_run for m in r.measurements)
        ]:
            shared = [each for each in due if any(self._on_base(each))]
            self._say(
                f"measuring {counted(len(due), 'test')} again{', in turns with the base' * bool(shared)}"
            )
            sides = [
                (self._folder.record, due),
                *([(self._base, shared)] if self._base and shared else []),
            ]
            # The sides take turns at going first, so that a machine that warms up favours neither.
            sides = sides[:: -1 if (turn := turn + 1) % 2 else 1]
            for side, results, numbers in [
                (s, r, self._numbers(s, r, is_alone=True)) for s, r in sides
            ]:
                self._keep(results, numbers, is_of_base=side is self._base)

    def _numbers(self, side: RunRecord, results: Sequence[Result], is_alone: bool) -> list[Numbers]:
        """Empty for a test that did not pass, or that the base lacks."""
        tests = JobTests(tests=[each.last.id for each in results])
        selection = Selection(
            jobs={self._cell: {self._suite: tests}}, repeat=1 if is_alone else side.selection.repeat
        )
        changes: dict[str, object] = {}
        if is_alone:
            # Not by --workers, which would give each test more threads than it had at first.
            is_on_cpu = not side.cells[self._cell].backend.has_devices
            changes = {"load_ahead": False, **({"workers": 1} if is_on_cpu else {})}
        trial = self._inner.trial(self._folder, selection, like=side, changes=changes)[
            self._cell, self._suite
        ]
        if trial.stop_reason:
            raise _Stopped(trial.stop_reason)
        attempts = (
            trial.files.get(r.last.file, FileRecord()).attempts.get(r.last.name, ())
            for r in results
        )
        return [
            medians([a.metrics or {} for a in each if a.outcome == "passed"]) for each in attempts
        ]

    def _keep(
        self, results: Sequence[Result], numbers: Sequence[Numbers], is_of_base: bool
    ) -> None:
        journal = JournalWriter(self._folder.journal(self._cell, self._suite))
        for result, each in zip(results, numbers, strict=True):
            journal.remeasured(result.last.file, result.last.name, each, is_of_base)
        journal.close(self._record.stop_reason)
