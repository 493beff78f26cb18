"""Runs a reproducer as an ordinary run, and narrows it until it fails as it first did."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from orchestrator.errors import Interrupted, SetupError
from orchestrator.hardware.backends import built_in_backends
from orchestrator.hardware.host import HostProbe
from orchestrator.locking.locker import Locker
from orchestrator.matrix.loader import load_matrix
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.expectations import ExpectationSource
from orchestrator.model.job import Selection
from orchestrator.model.lock import Lock, differences
from orchestrator.model.ports import Say
from orchestrator.model.reproducer import Reproducer
from orchestrator.model.run import RunOptions
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.pipeline.judge import judged
from orchestrator.pipeline.locks import target_platform_of
from orchestrator.pipeline.runs import execute_run, new_record
from orchestrator.reports.progress import Display
from orchestrator.reproduce.answers import Answer, targets
from orchestrator.reproduce.order_dependence import shortest
from orchestrator.reproduce.origin import Origin
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal
from orchestrator.system.device_variables import device_settings
from orchestrator.system.files import write_text
from orchestrator.system.text import counted

RULES = "rules.yaml"


def as_yaml(tree: object) -> str:
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True, width=100)


def cell_of(reproducer: Reproducer, matrix: Path) -> Cell:
    """Read as a matrix at that place would be, with every check of one."""
    (cell,) = load_matrix(matrix, built_in_backends(), as_yaml(reproducer.matrix()).encode()).cells
    # One that was made from a run has in its `env` all that the run inherited.
    inherited: dict[str, str] | None = {} if "cpu" in reproducer.host else None
    return cell.model_copy(update={"name": reproducer.cell, "inherited": inherited})


def resolved(reproducer: Reproducer, locker: Locker, say: Say, **changes: object) -> Lock:
    """What its pins stand for today, with these changes to its environment."""
    cell = cell_of(reproducer, Path.cwd() / "the report")
    cell = cell.model_copy(update={"spec": cell.spec.model_copy(update=changes)})
    return locker.lock(cell, target_platform_of(cell, locker.offline, say))


def check_host(reproducer: Reproducer, options: RunOptions) -> None:
    """Before anything is fetched. A back end of its own is probed only once it is unpacked."""
    if options.ignore_host or reproducer.backends:
        return
    if mismatches := HostProbe().inspect(cell_of(reproducer, Path("the reproducer")))[1]:
        raise SetupError(
            f"this host does not meet the reproducer's requirements: {'; '.join(mismatches)}",
            "Change the requirements with --backend cpu, --os NAME or --driver none, "
            "or add --ignore-host to run anyway.",
        )


def with_rules(reproducer: Reproducer, path: Path) -> Reproducer:
    """Its tolerances and causes become an expectations file."""
    if not (reproducer.tolerances or reproducer.causes):
        return reproducer
    rules = [
        {"tests": [test], "tolerance": tolerance.stored()}
        for test, tolerance in reproducer.tolerances.items()
    ]
    write_text(path, as_yaml({"rules": rules, "causes": reproducer.stored().get("causes", {})}))
    sources = [ExpectationSource(file=str(path.absolute()), format="rules")]
    suite = reproducer.suite.model_copy(update={"expectations": sources})
    return reproducer.model_copy(update={"suite": suite})


@dataclass
class ReproRunner:
    """Each trial replaces the last in `out`."""

    first: Reproducer
    """As it was, before any flag changed it."""
    origin: Origin
    matrix: Path
    out: Path
    options: RunOptions
    repeat: int
    display: Display
    _folder: RunFolder | None = None

    def narrowest(self, reproducer: Reproducer, earlier: Sequence[str]) -> Answer:
        answer = self._run(reproducer)
        if answer.state != "reproduced" and not answer.problems and reproducer.sample is not None:
            self._say(
                "the OpInfo sample alone did not reproduce the failure, so all samples will run"
            )
            answer = self._run(reproducer := reproducer.model_copy(update={"sample": None}))
        if answer.state == "reproduced" or answer.problems or not earlier:
            return answer

        def after(tests: Sequence[str]) -> Answer:
            self._say(
                f"running the test after {counted(len(tests), 'earlier test')} from the same process"
            )
            changes = {"tests": [*tests, *reproducer.tests], "in_order": True}
            return self._run(reproducer.model_copy(update=changes))

        if (whole := after(earlier)).state != "reproduced":
            return self._run(reproducer) if answer.failures else whole
        needed = shortest(earlier, lambda tests: after(tests).state == "reproduced")
        return whole if len(earlier) == 1 else after(needed)

    def _say(self, text: str) -> None:
        self.display.say(self.first.cell, text)

    def _run(self, reproducer: Reproducer) -> Answer:
        cell = cell_of(with_rules(reproducer, self.out / RULES), self.matrix)
        if self._folder:
            self._folder.discard()
        own = reproducer.references
        references = {cell.name: {reproducer.suite_name: own}} if own else {}
        record = new_record(
            Matrix(path=str(self.matrix), cells=[cell], backends=reproducer.backends),
            [cell],
            {cell.name: reproducer.lock} if reproducer.lock else {},
            Selection(
                tests=reproducer.tests,
                in_order=reproducer.in_order,
                repeat=self.repeat,
                references=references,
            ),
            self.options.model_copy(update={"workers": reproducer.workers}),
            self.origin,
        )
        self._folder = folder = RunFolder.create(self.out, record)
        finished = execute_run(
            folder, Display(is_quiet=True), ExpectationsLoader(self.options.offline)
        )
        if folder.record.state == "interrupted":
            raise Interrupted
        job = cell.name, reproducer.suite_name
        by_file = judged(folder, *job, read_journal(folder.journal(*job)))
        results = targets(reproducer, [result for each in by_file for result in each])
        lock, host = folder.record.locks.get(cell.name), folder.record.hosts[cell.name]
        there, here = self.first.host, host.facts() | device_settings(cell) | {"os": host.os}
        changes = differences(there, {name: here[name] for name in there if name in here})
        if lock and self.first.lock:
            changes += differences(self.first.lock.pins(), lock.pins())
        ran = reproducer.model_copy(update={"lock": lock})
        return Answer(ran, results, finished.summary.problems, changes)
