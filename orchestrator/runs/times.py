"""How long a suite's files and tests took, for ordering the next run."""

from orchestrator.model.cell import Cell
from orchestrator.model.job import FileTimes, JobRecord
from orchestrator.system.cache import Memo

# Moving a test costs its class's fixtures, so only those that stand out are moved.
_SLOW_SECONDS, _SLOW_SHARE = 0.2, 0.002


def times_in(job: JobRecord) -> dict[str, FileTimes]:
    times = {}
    for file, record in job.files.items():
        if record.tests and all(map(record.is_settled, record.tests)):
            seconds = {name: attempts[-1].duration for name, attempts in record.attempts.items()}
            total = sum(seconds.values())
            least = max(_SLOW_SECONDS, total * _SLOW_SHARE)
            slow = {name: each for name, each in seconds.items() if each >= least}
            times[file] = FileTimes(load=record.load, total=total, count=len(seconds), slow=slow)
    return times


def _memo(cell: Cell, suite: str) -> Memo:
    return Memo("times", [suite, cell.suites[suite].dir, cell.spec.backend])


def recall_times(cell: Cell, suite: str) -> dict[str, FileTimes]:
    stored = _memo(cell, suite).read() or {}
    return {file: FileTimes.model_construct(**times) for file, times in stored.items()}


def remember_times(cell: Cell, suite: str, job: JobRecord) -> None:
    memo = _memo(cell, suite)
    memo.write(
        (memo.read() or {}) | {file: times.stored() for file, times in times_in(job).items()}
    )
