"""The steps of `repro`: plan, save, run, and answer."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from orchestrator.errors import ExitCode, InputError
from orchestrator.execution.runners import runner_of
from orchestrator.locking.lock_file import LockEntry, inputs_of, write_lock_file
from orchestrator.model.attempt import Result
from orchestrator.model.metrics import number_text
from orchestrator.model.reproducer import Reproducer
from orchestrator.model.run import RunOptions
from orchestrator.pipeline.repro_input import (
    ReproInput,
    at_other_pins,
    chosen_results,
    is_run,
    of_report,
    of_results,
)
from orchestrator.pipeline.repro_plan import Purpose, ReproPlanner, unpacked
from orchestrator.pipeline.repro_runner import (
    RULES,
    ReproRunner,
    as_yaml,
    cell_of,
    with_rules,
)
from orchestrator.reports.phrases import findings_of
from orchestrator.reports.progress import Display
from orchestrator.reports.reproduction import labelled, quoted, symptom_lines
from orchestrator.reports.terminal import indented, traceback_lines
from orchestrator.reproduce.answers import Answer
from orchestrator.reproduce.local_paths import with_paths
from orchestrator.reproduce.origin import Origin, marked
from orchestrator.reproduce.overrides import Overrides
from orchestrator.reproduce.packed_files import packed, unpack
from orchestrator.reproduce.report_tests import ANY_FILE
from orchestrator.reproduce.trust import ConsentTerms
from orchestrator.runs.folder import RunFolder, place_for_run
from orchestrator.system.command_text import command
from orchestrator.system.files import write_text
from orchestrator.system.secrets import redact
from orchestrator.system.text import counted, first_names, one_line
from orchestrator.system.validation import load_stored

_SHOWN_LINES = 60
_NO_DIFFERENCE = "none in the recorded host details and pins"
_UNCHECKED = (
    "Warning: the report's commits may not have been checked, and `orchestrate run` does not ask "
    "before it runs a matrix. Check the commits yourself, or write the matrix again when the "
    "repositories can be reached."
)


@dataclass(frozen=True, kw_only=True)
class ReproRequest:
    """The arguments of `repro`."""

    origin: str
    tests: Sequence[str] = ()
    cells: Sequence[str] = ()
    suites: Sequence[str] = ()
    flags: Overrides = field(default_factory=Overrides)
    options: RunOptions = field(default_factory=RunOptions)
    out: Path | None = None
    save: Path | None = None
    write_matrix: Path | None = None
    no_run: bool = False
    repeat: int | None = None


def reproduce(
    request: ReproRequest, display: Display, terms: ConsentTerms
) -> tuple[ExitCode, list[str]]:
    """Returns the exit code and the closing lines."""
    repeat = request.repeat
    if is_run(request.origin):
        folder = RunFolder.open(Path(request.origin))
        chosen = folder, request.tests, request.cells, request.suites
        if request.tests and (request.flags.moves_a_pin or request.flags.sources):
            given = at_other_pins(*chosen)
        else:
            given = of_results(folder, chosen_results(*chosen))
        repeat = repeat or folder.record.selection.repeat
    else:
        given = of_report(
            request.origin, request.tests, request.cells, request.suites, request.flags
        )
    planner = ReproPlanner(request.origin, given, request.flags, terms, display)
    is_unasked = given.always_needs_consent and planner.consent.origin.needs_consent
    is_only_shown = request.no_run and not (request.save or request.write_matrix)
    if is_only_shown and (is_unasked or not given.is_report):
        planner.show()
        return ExitCode.OK, []
    purpose: Purpose = "matrix" if request.write_matrix else "save" if request.no_run else "run"
    plan = planner.plan(purpose, request.options)
    reproducer, origin, assumed = plan.reproducer, plan.origin, plan.assumed
    if purpose == "run" and plan.absent and reproducer.suite.tests == [ANY_FILE]:
        advice = (
            "Name the test's file with --test FILE::NAME, or its repository with --source NAME=URL."
        )
        return ExitCode.INCOMPLETE, [advice, f"Cannot tell: {first_names(plan.absent, 3)}."]
    if request.write_matrix:
        _write_matrix(reproducer, given, assumed, request.write_matrix)
        run = command(["orchestrate", "run", str(request.write_matrix)])
        warnings = [_UNCHECKED] if origin.needs_consent else []
        return ExitCode.OK, [*warnings, f"Wrote {request.write_matrix}. Next: {run}"]
    with ExitStack() as held:
        if request.no_run:
            out = Path(held.enter_context(tempfile.TemporaryDirectory()))
        else:
            out = place_for_run(request.out, "repro", RULES)
        matrix = given.matrix or out.absolute() / "reproducer.yaml"
        reproducer = unpacked(reproducer, matrix)
        saved = _save(reproducer, origin, matrix, request.save)
        if request.no_run:
            return ExitCode.OK, saved
        runner = ReproRunner(
            given.reproducer, origin, matrix, out, request.options, repeat or 1, display
        )
        answer = runner.narrowest(reproducer, given.earlier)
        answer = replace(answer, problems=[*plan.absent, *answer.problems])
        if answer.same or not reproducer.lock:  # it has since been narrowed, or locked
            best = answer.reproducer if answer.same else reproducer
            best = best.model_copy(update={"lock": answer.reproducer.lock})
            saved = _save(best, origin, matrix, request.save)
    return answer.exit_code, [*saved, f"Results: {out}", *answer_lines(answer)]


def _save(reproducer: Reproducer, origin: Origin, matrix: Path, path: Path | None) -> list[str]:
    if path is None:
        return []
    whole = packed(reproducer, matrix)
    text = _as_json(marked(whole, origin))
    with suppress(InputError):  # the mark must be of what is left without the secrets
        text = _as_json(
            marked(load_stored(Reproducer, path, "a reproducer", text.encode()), origin)
        )
    write_text(path, text)
    return [
        f"Saved {path}, with {counted(len(whole.files), 'local file')} inside.",
        *labelled("also needs", whole.needs),
    ]


def _as_json(reproducer: Reproducer) -> str:
    return redact(json.dumps(reproducer.stored(), indent=1)) + "\n"


def _write_matrix(
    reproducer: Reproducer, given: ReproInput, assumed: list[str], path: Path
) -> None:
    for file in (path, path.with_suffix(".lock")):
        if file.exists():
            raise InputError(f"{file} already exists", "Give --write-matrix another name.")
    path = path.absolute()
    if given.matrix:
        reproducer = with_paths(reproducer, given.matrix.parent, lambda place, _: place)
    unpack(reproducer, path.parent)
    if reproducer.tests and runner_of(reproducer.suite).lists_tests:
        suite = reproducer.suite.model_copy(update={"tests": reproducer.tests})
        reproducer = reproducer.model_copy(update={"suite": suite})
    reproducer = with_rules(reproducer, path.with_suffix(".rules"))
    notes = [
        *(f"Assumed: {each}" for each in assumed),
        *(f"Missing: {each}" for each in reproducer.needs),
    ]
    if reproducer.in_order:
        notes.append("The tests must share one process, so run this matrix with --workers 1.")
    cell = cell_of(reproducer, path)
    comments = "".join(f"# {one_line(note, 500)}\n" for note in notes)
    write_text(path, comments + as_yaml(reproducer.matrix()))
    if lock := reproducer.lock:
        entry = LockEntry(made=date.today(), inputs=inputs_of(cell, path.parent), lock=lock)
        write_lock_file(path.with_suffix(".lock"), {cell.environment: {str(lock.platform): entry}})


def answer_lines(answer: Answer) -> Iterator[str]:
    reproducer, shown = answer.reproducer, answer.same or answer.failures
    shown = shown or [result for result, _ in answer.undecided]
    if reproducer.suite.symptom and answer.results:
        yield from _script_lines(answer)
    elif shown and not shown[0].cause:
        yield from labelled("numbers", [_numbers(each) for each in shown])
    elif shown:
        yield f"\n{indented(one_line(shown[0].last.id))}"
        yield from traceback_lines(shown[0])
        yield ""
        yield from labelled("findings", findings_of(shown[0]))
    others = [each.last.id for each in answer.failures if each is not shown[0]]
    yield from labelled("also failing", others)
    if answer.same:
        yield from labelled("fails after", reproducer.earlier_tests)
    if not answer.same and answer.failures and (reproducer.failures or reproducer.error):
        yield from labelled(
            "original",
            [each.signature for each in reproducer.failures.values()] or [reproducer.error or ""],
        )
    yield from labelled("incomplete", [" ".join(each.split()) for each in answer.problems])
    if reproducer.host:
        yield from labelled("differences", answer.differences or [_NO_DIFFERENCE])
    yield answer.sentence


def _script_lines(answer: Answer) -> Iterator[str]:
    attempt = answer.results[0].deciding
    lines = [line[:500] for line in (attempt.output + attempt.details).rstrip().splitlines()]
    yield f"\n{one_line(attempt.id)} printed{':' if lines else ' nothing.'}"
    if left_out := len(lines[:-_SHOWN_LINES]):
        yield f"    | [... {counted(left_out, 'earlier line')} not shown ...]"
    yield from quoted(lines[-_SHOWN_LINES:])
    yield ""
    if attempt.outcome in ("crashed", "timeout"):
        yield from labelled("ended with", [attempt.message])
    if not answer.same:
        yield from labelled("symptom", symptom_lines(answer.reproducer))


def _numbers(result: Result) -> str:
    numbers = (f"{name} {number_text(value)}" for name, value in (result.metrics or {}).items())
    return f"{result.last.id}: {', '.join(numbers)}"
