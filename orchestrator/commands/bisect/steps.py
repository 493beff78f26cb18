"""Runs the test with one lock, and says whether that is good, bad or no answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from orchestrator.commands.bisect.state import BisectState, Step
from orchestrator.commands.bisect.threshold import LEAST_TRIES, Threshold
from orchestrator.errors import InputError, Interrupted, NetworkError, SetupError
from orchestrator.hardware.host import HostProbe
from orchestrator.locking.pin_update import at_commits
from orchestrator.model.attempt import FAILURES
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.expectations import ExpectationSource
from orchestrator.model.ids import is_incidental, scope_of, split_id
from orchestrator.model.job import Selection
from orchestrator.model.lock import Lock
from orchestrator.model.metrics import number_text
from orchestrator.model.run import RunOptions
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.pipeline.runs import execute_run, new_record
from orchestrator.reports.progress import Display
from orchestrator.reproduce.origin import Origin
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal
from orchestrator.runs.results import read_rows
from orchestrator.system import network, stop_flag
from orchestrator.system.files import remove
from orchestrator.system.secrets import redact
from orchestrator.system.text import first_names, one_line
from orchestrator.verdicts.entries import ExpectationList
from orchestrator.verdicts.expected_csv import is_expected_csv

_UNFIT_SCRIPT = {
    "incomplete-script": "Copy the report, and complete the script in the copy.",
    "nothing-to-compare": "Copy the report, and add an `assert` to the script that fails when the bug is present.",
}


@dataclass(frozen=True)
class StepSettings:
    """What every step does."""

    test: str
    repeat: int
    options: RunOptions
    polluters: Sequence[str] = ()
    """These run first, in the same process."""
    metric: str | None = None
    """With it, a step is bad by this number, and not by failing."""


@dataclass(frozen=True)
class Point:
    """Something to try. Its lock is made only if it comes to that."""

    label: str
    cell: Cell
    lock: Callable[[], Lock]


@dataclass(frozen=True)
class JudgedStep:
    """A step with its verdict: good, bad or skipped."""

    label: str
    verdict: str
    step: Step
    run: Path | None
    is_remembered: bool


class _Tolerances(ExpectationsLoader):
    """A test that was put on a skip list after it broke must still run."""

    def read(self, source: ExpectationSource) -> ExpectationList:
        if not Path(source.file or "").is_file():  # an older commit may not have it yet
            return ExpectationList()
        listing = super().read(source)
        kept = [replace(each, expect=None) for each in listing.entries if each.tolerance]
        return replace(listing, entries=kept)


class StepRunner:
    """Runs each step once, and judges it against the bad end."""

    def __init__(
        self,
        settings: StepSettings,
        matrix: Matrix,
        origin: Origin,
        state: BisectState,
        tell: Callable[[JudgedStep], None],
    ) -> None:
        self.state, self._origin = state, origin
        self._settings, self.matrix, self._tell = settings, matrix, tell
        self._probe, self._loader = HostProbe(), _Tolerances(settings.options.offline)
        self._bad_end: Step | None = None
        self._threshold: Threshold | None = None

    def check_ends(self, good: Point, bad: Point) -> None:
        ExpectationsLoader(self._settings.options.offline).check_local_files([bad.cell])
        for point, name in ((bad, "bad"), (good, "good")):
            step = self.step(point)
            self._bad_end = self._bad_end or step
            where = f"the {name} end, {point.label}"
            if step.result == "unbuildable":
                raise SetupError(f"{where}, cannot be set up: {step.message}")
            if name == "bad" and (advice := _UNFIT_SCRIPT.get(step.reason_code or "")):
                raise InputError(
                    f"{self._settings.test} cannot reproduce the bug at {where}: {step.message}",
                    advice,
                )
            if step.result == "absent":
                raise InputError(
                    f"{self._settings.test} {'has no value for the metric' if self._settings.metric else 'does not run'} at {where}: {step.message}",
                    "Check the test id, or choose a commit or version at which the test exists and is not skipped.",
                )
            if self._settings.metric:
                if not step.values:
                    raise InputError(
                        f"{self._settings.test} fails at {where}, so the metric cannot be measured: {step.message}",
                        "Choose another commit or version, or remove --metric to bisect this failure.",
                    )
            elif name == "bad" and step.result == "passed":
                raise InputError(
                    f"{self._settings.test} passes at {where}",
                    "Check the good end and the bad end. If the test fails only sometimes, give --repeat N. If it fails "
                    "only after other tests, give its class or its file as --test. If it got slower, give --metric NAME.",
                )
            elif name == "good" and step.result != "passed":
                raise InputError(
                    f"{self._settings.test} fails at {where}, too: {step.message}",
                    "Choose an earlier good end. If the test passed there before, the cause is not a pin. "
                    "In that case, check the driver, the machine and local files.",
                )
        if metric := self._settings.metric:
            (suite,) = bad.cell.suites.values()
            ends = (self.state.record.steps[each.label].values for each in (good, bad))
            self._threshold = Threshold.between(metric, suite.metrics.get(metric), *ends)

    def is_bad(self, point: Point) -> bool | None:
        return {"good": False, "bad": True}.get(self._verdict(self.step(point)))

    def how_it_fails(self, point: Point) -> list[str]:
        step = self.state.record.steps[point.label]
        end = self._bad_end or step
        if ends := self._threshold:
            good, bad = map(number_text, (ends.good, ends.bad))
            return [
                f"At the first bad step, {step.message}. The metric is {good} at the good end and {bad} at the bad end."
            ]
        notes = [f"The test fails with: {step.message}"]
        if step.cause != end.cause or _error_type(step) != _error_type(end):
            notes.append(
                f"The bad end fails with a different error, so there may be a second cause: {end.message}"
            )
        return notes

    def step(self, point: Point) -> Step:
        stop_flag.check()
        remembered = self.state.record.steps.get(point.label)
        step = remembered or self._take(point)
        self.state.write(steps=self.state.record.steps | {point.label: step})
        run = self.state.path / step.run if step.run else None
        self._tell(JudgedStep(point.label, self._verdict(step), step, run, bool(remembered)))
        return step

    def _verdict(self, step: Step) -> str:
        """A broken import or installation is the failure sought only if the bad end has it too."""
        bad_end = self._bad_end or step
        if self._settings.metric:
            if not step.values:
                return "skipped"
            if self._threshold is None:  # the ends, which are checked once both are known
                return "bad" if step is bad_end else "good"
            return "bad" if self._threshold.is_bad(median(step.values)) else "good"
        if step.result == "passed":
            return "good"
        if step.result == "unloadable":
            return "bad" if bad_end.result == "unloadable" else "skipped"
        # A script also fails where a function that it calls does not exist yet.
        if bad_end.reason_code == "as-reported" != step.reason_code:
            return "skipped"
        is_broken = step.cause == "environment" and bad_end.cause != "environment"
        return "bad" if step.result == "failed" and not is_broken else "skipped"

    def _take(self, point: Point) -> Step:
        try:
            lock = point.lock()
        except NetworkError:
            raise
        except SetupError as error:
            stop_flag.check()
            return Step(result="unbuildable", message=redact(error.cause))
        number = len(self.state.record.steps) + 1
        metric, values = self._settings.metric, list[float]()
        tries = max(self._settings.repeat, LEAST_TRIES if metric else 1)
        for attempt in range(1, tries + 1):
            name = f"step-{number}" + (f"-try-{attempt}" if attempt > 1 else "")
            step = self._run(_for_one_test(point.cell, lock), lock, self.state.path / name)
            values += step.values
            if step.result != "passed" or (
                self._threshold and self._threshold.is_decided(values, tries)
            ):
                break
        if step.values:
            each = ", ".join(map(number_text, values))
            message = f"{metric} is {number_text(median(values))}, the median of {each}"
            step = step.model_copy(update={"values": values, "message": message})
        return step.model_copy(update={"lock": lock, "run": name})

    def _run(self, cell: Cell, lock: Lock, path: Path) -> Step:
        polluters, options = self._settings.polluters, self._settings.options
        selection = Selection(tests=[*polluters, self._settings.test], in_order=bool(polluters))
        record = new_record(
            self.matrix, [cell], {cell.name: lock}, selection, options, self._origin
        )
        remove(path)  # what an interrupted try left
        stop_flag.check()
        folder = RunFolder.create(path, record)
        execute_run(folder, Display(is_quiet=True), self._loader, self._probe)
        if folder.record.state == "interrupted":
            raise Interrupted
        if problem := folder.record.problems.get(cell.name):
            if isinstance(
                error := network.failure("a step cannot be set up", problem), NetworkError
            ):
                raise error
            return Step(result="unbuildable", message=problem)
        step = _outcome(folder, cell, self._settings.test, polluters)
        if self._settings.metric and step.result == "passed":
            return _measured(folder, cell, self._settings)
        return step


def _error_type(step: Step) -> str:
    return step.message.replace(":", " ").partition(" ")[0]


def _for_one_test(cell: Cell, lock: Lock) -> Cell:
    """Retries would hide a failure. Only files hold tolerances."""
    suites = {
        name: suite.model_copy(
            update={
                "retries": 0,
                "min_tests": 1,
                "expectations": [
                    each
                    for each in suite.expectations
                    if each.file and not is_expected_csv(each, suite)
                ],
            }
        )
        for name, suite in cell.suites.items()
    }
    return at_commits(cell, lock.commits).model_copy(update={"suites": suites})


def _measured(folder: RunFolder, cell: Cell, settings: StepSettings) -> Step:
    name, test = settings.metric or "", settings.test
    rows = {key[1]: row.measured for key, row in read_rows(folder.path)[cell.name].items()}
    (suite,) = cell.suites.values()
    rows = {id: each for id, each in rows.items() if suite.concerns(id, [test]) or not suite.csv}
    if name in rows.get(test, ()):
        rows = {test: rows[test]}
    found = {id: each[name] for id, each in rows.items() if name in each}
    if len(found) > 1:
        raise InputError(
            f"several tests report the metric {name}: {first_names(list(found), 20)}",
            "Choose one with --test.",
        )
    if not found:
        names = first_names(sorted({key for each in rows.values() for key in each}), 20)
        return Step(
            result="absent",
            message=f"the test reports no metric {name}{names and f', only {names}'}",
        )
    return Step(result="passed", values=list(found.values()))


def _outcome(folder: RunFolder, cell: Cell, test: str, polluters: Sequence[str]) -> Step:
    rows = {key[1]: row for key, row in read_rows(folder.path).get(cell.name, {}).items()}
    rows = {id: row for id, row in rows.items() if id not in polluters}  # they may be absent yet
    (suite,) = cell.suites.values()
    rows = {id: row for id, row in rows.items() if not suite.csv or suite.concerns(id, [test])}
    journals = [read_journal(folder.journal(*job)) for job in folder.jobs()]
    reasons = {
        attempts[-1].id: attempts[-1].reason_code
        for journal in journals
        for file in journal.files.values()
        for attempts in file.attempts.values()
    }
    # A script has started, and so has a model whose own row reports its failure.
    reported = {id for id, reason in reasons.items() if reason == "csv-status" or suite.symptom}
    failures = sorted(
        (not split_id(id)[1] and id not in reported, id)
        for id, row in rows.items()
        if row.outcome in FAILURES and not is_incidental(id, [test])
    )
    if failures:
        is_whole_file, row = failures[0][0], rows[failures[0][1]]
        message = one_line(row.message or row.outcome)
        return Step(
            result="unloadable" if is_whole_file else "failed",
            message=message,
            cause=row.cause,
            reason_code=reasons.get(failures[0][1]),
        )
    outcomes = {row.outcome for row in rows.values()}
    has_run = outcomes & {"passed", "xfailed", *(FAILURES if scope_of(test) else ())}
    if reasons.get(test) == "nothing-to-compare":
        return Step(
            result="passed", message="the script ends without an error", reason_code=reasons[test]
        )
    if has_run and "not-run" not in outcomes:
        return Step(result="passed")
    if "skipped" in outcomes:
        return Step(result="absent", message="the test skips itself")
    said = [why for each in journals for why in (each.stop_reason, *each.problems) if why]
    return Step(result="absent", message=said[0] if said else f"there is no {test}")
