"""Makes a reproducer out of a few results of one job."""

import re
from collections.abc import Sequence

from orchestrator.execution.runners import runner_of
from orchestrator.model.attempt import Cause, Result, references_of_drops
from orchestrator.model.base import FORMAT_VERSION
from orchestrator.model.expectations import Tolerance
from orchestrator.model.ids import WHOLE_SUITE
from orchestrator.model.reproducer import SAMPLE_VARIABLE, Failure, Reproducer
from orchestrator.model.run import RunRecord
from orchestrator.provision.kinds import kind_of

_SAMPLE = re.compile(rf"\b{SAMPLE_VARIABLE}=(\d{{1,9}})\b")


def reproducer_of(
    run: RunRecord, results: Sequence[Result], causes: dict[Cause, list[str]]
) -> Reproducer:
    """`results` are of one job. Its expectations stay behind, so that known failures fail too."""
    first = results[0]
    cell, lock, host = run.cells[first.cell], run.locks.get(first.cell), run.hosts.get(first.cell)
    spec, suite = cell.spec, cell.suites[first.suite]
    python = spec.python or (kind_of(spec).python_pin(lock) if lock else None)
    files = list(dict.fromkeys(result.last.file for result in results))
    is_whole = files == [WHOLE_SUITE] or (not runner_of(suite).lists_tests and not suite.tests)
    narrow = {"expectations": [], "retries": 0, "min_tests": 1, "may_be_empty": []}
    if not is_whole:
        narrow |= {"tests": files, "tests_from": None, "ignore": []}
    tests = [test for each in results for test in (*(each.polluted_by or ()), each.last.id)]
    samples = set(_SAMPLE.findall(f"{first.deciding.message}\n{first.deciding.details}"))
    # The run's back end may have asked for more than the one that reads the reproducer.
    env = {} if spec.fallback is not None else cell.backend.fallback_variables(None)
    return Reproducer(
        version=FORMAT_VERSION,
        cell=cell.name,
        suite_name=first.suite,
        environment=spec.without_runners().model_copy(
            update={
                "python": python,
                "env": env | spec.env,
                "suites": None,
            }
        ),
        suite=suite.model_copy(update=narrow),
        backends={name: each for name, each in run.backends.items() if name == spec.backend},
        tests=list(dict.fromkeys(tests)),
        in_order=any(result.polluted_by for result in results),
        sample=int(min(samples, key=int)) if samples and len(tests) == 1 else None,
        workers=run.options.workers,
        lock=lock,
        host=host.facts() if host else {},
        failures={result.last.id: failure for result in results if (failure := failure_of(result))},
        references=references_of_drops(results),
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
    return Failure(outcome=result.deciding.outcome, cause=result.cause, signature=signature)
