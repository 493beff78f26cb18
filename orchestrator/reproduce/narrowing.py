"""Narrows a job of a run to a few of its results."""

import re
from collections.abc import Callable, Sequence

from orchestrator.model.attempt import Cause, Result
from orchestrator.model.base import FORMAT_VERSION
from orchestrator.model.expectations import Tolerance
from orchestrator.model.job import FileRecord
from orchestrator.model.reproducer import SAMPLE_VARIABLE, Failure, Reproducer
from orchestrator.model.run import RunRecord

_SAMPLE = re.compile(rf"\b{SAMPLE_VARIABLE}=(\d{{1,9}})\b")


def reproducer_of(
    run: RunRecord, results: Sequence[Result], causes: dict[Cause, list[str]]
) -> Reproducer:
    """`results` are of one job. Its expectations stay behind, so that known failures fail too."""
    first = results[0]
    cell, lock, host = run.cells[first.cell], run.locks.get(first.cell), run.hosts.get(first.cell)
    spec, suite = cell.spec, cell.suites[first.suite]
    python = spec.python or (lock.platform.python if lock and spec.kind == "venv" else None)
    files = list(dict.fromkeys(result.last.file for result in results))
    # "." is the search for files, which failed as a whole.
    is_whole = files == ["."] or (suite.runner == "command" and not suite.tests)
    narrow = {"expectations": [], "retries": 0, "min_tests": 1, "may_be_empty": []}
    if not is_whole:
        narrow |= {"tests": files, "tests_from": None, "ignore": []}
    samples = set(_SAMPLE.findall(f"{first.telling.message}\n{first.telling.details}"))
    return Reproducer(
        version=FORMAT_VERSION,
        cell=cell.name,
        suite_name=first.suite,
        environment=spec.model_copy(
            update={"python": python, "suites": None, "runs_on": [], "slurm": {}}
        ),
        suite=suite.model_copy(update=narrow),
        backends={name: each for name, each in run.backends.items() if name == spec.backend},
        tests=[result.last.id for result in results],
        sample=int(min(samples, key=int)) if samples and len(results) == 1 else None,
        workers=run.options.workers,
        lock=lock,
        host=host.facts() if host else {},
        failures={result.last.id: failure for result in results if (failure := failure_of(result))},
        tolerances={
            result.last.id: Tolerance(**result.last.tolerance)
            for result in results
            if result.last.tolerance
        },
        causes=causes,
    )


def failure_of(result: Result) -> Failure | None:
    if result.cause is None:
        return None
    signature = result.signature or ""
    return Failure(outcome=result.telling.outcome, cause=result.cause, signature=signature)


def predecessors(record: FileRecord, name: str) -> list[str]:
    """The ids of what ran before the test in the process where it first failed."""
    failed = next((each for each in record.attempts.get(name, ()) if each.has_failed), None)
    earlier = []
    for other, attempts in record.attempts.items() if failed and failed.process else ():
        if other == name:
            break
        earlier += [each.id for each in attempts if failed and each.process == failed.process][:1]
    return earlier


def shortest(earlier: Sequence[str], fails_after: Callable[[list[str]], bool]) -> list[str]:
    """A subsequence of which no test can go, in about 2 log2(n) tries for each test that stays.

    The failure is known to need some of `earlier`, and to follow all of them.
    """
    position = {test: number for number, test in enumerate(earlier)}

    def needed(kept: list[str], doubtful: list[str], is_untried: bool) -> list[str]:
        if is_untried and fails_after(sorted(kept, key=position.__getitem__)):
            return []
        if len(doubtful) == 1:
            return doubtful
        front, back = doubtful[: len(doubtful) // 2], doubtful[len(doubtful) // 2 :]
        of_front = needed(kept + back, front, True)
        return of_front + needed(kept + of_front, back, bool(of_front))

    return needed([], list(earlier), False)
