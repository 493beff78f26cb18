"""Puts what a run folder holds through the checks of consent, before any of it runs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from orchestrator.hardware.backends import built_in_backends
from orchestrator.locking.locker import Locker
from orchestrator.model.cell import Cell
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Say
from orchestrator.model.reproducer import Reproducer
from orchestrator.model.run import RunRecord
from orchestrator.pipeline.repro_runner import resolved
from orchestrator.reproduce.origin import Origin, origin_of
from orchestrator.reproduce.trust import Consent, ConsentTerms
from orchestrator.runs.folder import RunFolder


def admit_cells(folder: RunFolder, cells: Iterable[Cell], terms: ConsentTerms, say: Say) -> Origin:
    """Returns the origin of whatever is made from them."""
    consent = Consent(str(folder.path), origin_of(folder.record), terms)
    run, cells = folder.record, list(cells)
    sides = [(cell, run.locks.get(cell.name)) for cell in cells]
    sides += [(base.cell, base.lock) for cell in cells if (base := run.base.get(cell.name))]
    jobs = [_as_reproducer(run, cell, lock, suite) for cell, lock in sides for suite in cell.suites]
    return admit(jobs, consent, terms.offline, say)


def admit(jobs: Sequence[Reproducer], consent: Consent, offline: bool, say: Say) -> Origin:
    consent.check(*jobs)
    # A cell's suites share its pins.
    for job in {(job.cell, id(job.lock)): job for job in jobs}.values():
        consent.check_pins(job, lambda each: resolved(each, Locker(Path.cwd(), offline), say))
    consent.conclude()
    return consent.origin


def _as_reproducer(run: RunRecord, cell: Cell, lock: Lock | None, suite: str) -> Reproducer:
    # It is the cell's copy of its back end that is run, whatever its name says.
    is_built_in = cell.backend == built_in_backends().get(cell.spec.backend)
    return Reproducer.model_construct(
        version=run.version,
        cell=cell.name,
        suite_name=suite,
        environment=cell.spec.without_runners(),
        suite=cell.suites[suite],
        backends={} if is_built_in else {cell.spec.backend: cell.backend},
        tests=run.selection.of_job(cell.name, suite).tests,
        lock=lock,
    )
