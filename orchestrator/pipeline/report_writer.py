"""Derives all the reports of a run folder from its journals."""

from collections.abc import Sequence
from typing import IO

from orchestrator.model.attempt import Result
from orchestrator.model.job import JobRecord
from orchestrator.model.summary import JobSummary, RunSummary
from orchestrator.pipeline.judge import JudgeOf, judge_for
from orchestrator.pipeline.summary import summarise
from orchestrator.reports.evidence import Evidence
from orchestrator.reports.html import report_page
from orchestrator.reports.junit import JUnitWriter
from orchestrator.reports.markdown import summary_markdown
from orchestrator.reports.phrases import tested_pins
from orchestrator.reports.results_file import failure_log, log_of, write_results
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import storage_error
from orchestrator.runs.results import RESULTS
from orchestrator.runs.times import remember_times
from orchestrator.system.files import file_name, replacing, write_text


class _Writers:
    def __init__(self, folder: RunFolder, results_file: IO[bytes], learn_times: bool) -> None:
        self._folder, self._results_file, self._learn_times = folder, results_file, learn_times
        self._junit: JUnitWriter | None = None
        self.evidence = Evidence()

    def _junit_of(self, cell: str) -> JUnitWriter:
        """Cells come one after the other."""
        if self._junit is None or self._junit.cell != cell:
            if self._junit:
                self._junit.close()
            path = self._folder.path / "junit" / f"{file_name(cell)}.xml"
            self._junit = JUnitWriter(path, cell, tested_pins(self._folder.record, cell))
        return self._junit

    def on_results(self, results: Sequence[Result]) -> None:
        if results:
            write_results(self._results_file, results)
            self._junit_of(results[0].cell).add(results)

    def on_job(self, job: JobSummary, record: JobRecord) -> None:
        run = self._folder.record
        cell = run.cells[job.cell]
        self._junit_of(job.cell).end_suite(
            job.suite, [*filter(None, [run.problems.get(job.cell)]), *job.problems], job.notes
        )
        if any(result.cause for result in job.notable):
            with replacing(self._folder.path / log_of(job.cell, job.suite)) as log:
                log.writelines(failure_log(job.notable))
        self.evidence.add(job.notable)
        if self._learn_times and not run.selection.narrows:
            remember_times(cell, job.suite, record)

    def close(self, summary: RunSummary) -> None:
        """A fault that no suite shows, such as a doubled shard, must turn a CI server red too."""
        if self._junit:
            is_shown = summary.run.problems or any(job.problems for job in summary.jobs)
            if summary.problems and not is_shown:
                self._junit.end_suite("run", summary.problems)
            self._junit.close()


def write_reports(
    folder: RunFolder, learn_times: bool = False, judge_of: JudgeOf = judge_for
) -> RunSummary:
    """Where thousands of tests failed, the summary holds the texts of only some: see `Evidence`."""
    try:
        with replacing(folder.path / RESULTS, "wb") as results_file:
            writers = _Writers(folder, results_file, learn_times)
            summary = summarise(folder, writers.on_results, writers.on_job, judge_of)
            writers.close(summary)
        write_text(folder.path / "summary.md", summary_markdown(summary))
        write_text(folder.path / "report.html", report_page(summary, writers.evidence.kept))
    except OSError as error:
        raise storage_error(folder.path, error) from None
    return summary
