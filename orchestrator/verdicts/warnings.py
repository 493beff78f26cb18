"""Notes on tests that pass today, and are likely to cause failures later."""

from orchestrator.model.cell import Cell
from orchestrator.model.job import Job, Selection
from orchestrator.model.summary import JobSummary
from orchestrator.system.text import counted, duration, first_names

NEAR_TIMEOUT = 0.75
_NAMED = 10


def note_near_timeouts(cell: Cell, job: JobSummary) -> None:
    suite = cell.suites[job.suite]
    least = min([suite.timeout, *(each.timeout for each in suite.files.values() if each.timeout)])
    if max(job.seconds, default=0) < NEAR_TIMEOUT * least:
        return
    settings, near = Job(cell, job.suite, suite, Selection()), []
    for test_id, outcome, _, seconds in job.tests():
        if seconds >= NEAR_TIMEOUT * least and outcome != "timeout":
            timeout = settings.settings_of(suite.split_id(test_id)[0]).timeout or suite.timeout
            if seconds >= NEAR_TIMEOUT * timeout:
                text = f"{test_id} ({duration(seconds)} of {duration(timeout)})"
                near.append((seconds / timeout, text))
    if near:
        names = first_names([text for _, text in sorted(near, reverse=True)], _NAMED)
        job.notes.append(f"warning: {counted(len(near), 'test')} came near the timeout: {names}")


def note_left_state(job: JobSummary) -> None:
    if job.left_state:
        tests = [f"{test} ({', '.join(changes)})" for test, changes in job.left_state.items()]
        job.notes.append(
            f"warning: {counted(len(tests), 'test')} left torch's global state changed:"
            f" {first_names(tests, _NAMED)}"
        )
