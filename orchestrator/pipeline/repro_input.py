"""Gets a reproducer from a run, a saved file, or a bug report."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.errors import InputError, nearest
from orchestrator.execution.runners import check_runner, runner_of
from orchestrator.model.attempt import Cause, Result
from orchestrator.model.cell import is_url
from orchestrator.model.facts import Facts, ReportedTest
from orchestrator.model.ids import name_parts, normal_id, selectors_of, split_id
from orchestrator.model.names import chosen_names
from orchestrator.model.reproducer import Reproducer
from orchestrator.pipeline.judge import judged
from orchestrator.pipeline.matrices import bundled_folder
from orchestrator.pipeline.runs import recall_credentials
from orchestrator.provision.kinds import check_kind
from orchestrator.provision.variables import passed_variables
from orchestrator.reproduce.from_report import plan_of
from orchestrator.reproduce.from_results import reproducer_of
from orchestrator.reproduce.issue_block import blocks_in
from orchestrator.reproduce.local_paths import moved
from orchestrator.reproduce.order_dependence import predecessors
from orchestrator.reproduce.origin import (
    STRANGER,
    Origin,
    is_named_as_report,
    is_stored_file,
    origin_of_file,
    origin_of_results,
)
from orchestrator.reproduce.overrides import Overrides
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal
from orchestrator.system import github
from orchestrator.system.device_variables import with_inherited_in_env
from orchestrator.system.files import MEGABYTE, as_text, read_text
from orchestrator.system.validation import load_stored
from orchestrator.verdicts.snapshot import load_snapshot

STANDARD_INPUT = "-"
_LIMIT_MB = 5
_ISSUE = re.compile(
    r"https://(?:www\.)?github\.com/([\w.-]+/[\w.-]+)/(?:issues|pull)/(\d+)/?([#?].*)?"
)


@dataclass(frozen=True)
class ReproInput:
    """A reproducer, with where it came from and what had to be assumed."""

    reproducer: Reproducer
    origin: Origin
    matrix: Path | None = None
    """Where its local files are on this machine. Without it, they are packed."""
    is_report: bool = False
    """As opposed to a run folder or a saved reproducer."""
    is_loose: bool = False
    """Read from prose: its files have to be found, and its OS and driver are only observations."""
    is_index_guessed: bool = False
    earlier: Sequence[str] = ()
    """What ran before its one test, in the same process."""
    assumed: list[str] = field(default_factory=list)


def is_run(name: str) -> bool:
    return name != STANDARD_INPUT and (Path(name).is_dir() or Path(name).name == "run.json")


def chosen_results(
    folder: RunFolder,
    tests: Sequence[str],
    cells: Sequence[str],
    suites: Sequence[str],
    of_one_cell: bool = True,
) -> list[Result]:
    """Of one suite. Without `tests`, its new failures."""
    asked = {split_id(normal_id(test)) for test in tests}

    def is_asked(result: Result) -> bool:
        file, name = result.last.file, result.last.name
        if not asked:
            return result.verdict == "new"
        return any((file, each) in asked for each in ("", *selectors_of(name)))

    ids: set[str] = set()
    found: list[Result] = []
    files = {file for file, _ in asked}
    for result in _results(folder, cells, suites):
        ids |= {result.last.id} if result.last.file in files else {result.last.file}
        found += [result] if is_asked(result) else []
    for file, name in asked:
        selected = (each.last for each in found if each.last.file == file)
        if not any(not name or name in selectors_of(each.name) for each in selected):
            test = f"{file}::{name}".removesuffix("::")
            raise InputError(f"{folder.path} has no result for {test}", nearest(test, ids))
    if not found:
        raise InputError(f"{folder.path} has no new failure", "Name any of its tests with --test.")
    for flag, names in (("--cell", [r.cell for r in found]), ("--suite", [r.suite for r in found])):
        if len(names := list(dict.fromkeys(names))) > 1 and (of_one_cell or flag == "--suite"):
            raise InputError(
                f"this could mean any of: {', '.join(names[:20])}", f"Choose with {flag}."
            )
    exact = [result for result in found if (result.last.file, result.last.name) in asked]
    # Of a class or a file, only what failed is of interest.
    return [result for result in found if result.cause or result in exact] or found


def _results(folder: RunFolder, cells: Sequence[str], suites: Sequence[str]) -> Iterator[Result]:
    jobs = folder.jobs()
    in_cells = chosen_names("--cell", cells, {cell for cell, _ in jobs})
    in_suites = chosen_names("--suite", suites, {suite for _, suite in jobs})
    for cell, suite in jobs:
        if cell in in_cells and suite in in_suites:
            for results in judged(folder, cell, suite, read_journal(folder.journal(cell, suite))):
                yield from results


def of_results(folder: RunFolder, results: Sequence[Result]) -> ReproInput:
    run, first = folder.record, results[0]
    recall_credentials(run)
    passed_variables(run.cells[first.cell])  # so that no file with their values is packed
    causes: dict[Cause, list[str]] = {}
    for own in load_snapshot(folder.expectations(first.cell, first.suite)).causes:
        causes |= {cause: [*causes.get(cause, ()), *own[cause]] for cause in own}
    tops = [Path.cwd(), *Path.cwd().parents, bundled_folder()]
    cells = {first.cell: with_inherited_in_env(run.cell_as_run(first.cell))}
    reproducer = reproducer_of(run.model_copy(update={"cells": cells}), results, causes)
    reproducer, matrix = moved(reproducer, run.matrix, tops)
    assumed = [] if str(matrix) == run.matrix else [f"its matrix {run.matrix} is {matrix} here"]
    earlier: list[str] = []
    if len(results) == 1 and first.cause and runner_of(reproducer.suite).lists_tests:
        record = read_journal(folder.journal(first.cell, first.suite)).files[first.last.file]
        earlier = predecessors(record, first.last.name)
    suite = run.cells[first.cell].suites[first.suite]
    origin = origin_of_results(run, first.suite, suite, {each.last.file for each in results})
    return ReproInput(reproducer, origin, matrix, earlier=earlier, assumed=assumed)


def read_report(name: str) -> str:
    if name == STANDARD_INPUT:
        content = sys.stdin.buffer.read(_LIMIT_MB * MEGABYTE + 1)
        if len(content) > _LIMIT_MB * MEGABYTE:
            raise InputError(f"standard input is larger than the limit of {_LIMIT_MB} MB")
        return as_text(content, "standard input")
    if not is_url(name):
        return read_text(Path(name), _LIMIT_MB)
    if not (match := _ISSUE.fullmatch(name)):
        raise InputError(
            f"{name} is not the URL of a GitHub issue", "Save the text, and give the file."
        )
    issue = github.issue(match[1], match[2])
    return f"{issue.get('title') or ''}\n{issue.get('body') or ''}".replace("\r\n", "\n")


def of_report(
    name: str, tests: Sequence[str], cells: Sequence[str], suites: Sequence[str], flags: Overrides
) -> ReproInput:
    """From a saved reproducer, one inside a report, or else what the report says."""
    text, shown = read_report(name), "standard input" if name == STANDARD_INPUT else name
    is_saved = text.lstrip().startswith("{")
    blocks = [text] if is_saved else list(blocks_in(text))
    if not blocks:
        if cells or suites:
            raise InputError(
                f"--cell and --suite choose from a run or reproducers, and {shown} has neither",
                "Leave them out.",
            )
        from orchestrator.intake.bug_report import read_facts

        plan = plan_of(_with_tests(read_facts(text), tests), flags, shown)
        return ReproInput(
            plan.reproducer,
            STRANGER,
            is_report=True,
            is_loose=True,
            assumed=plan.assumed,
            is_index_guessed=plan.is_index_guessed,
        )
    asked = list(map(normal_id, tests))
    found: Iterable[Reproducer] = (_read_reproducer(each, Path(shown)) for each in blocks)
    if cells or suites:
        found = _of_jobs(list(found), cells, suites)
    reproducer = next((each for each in found if all(_within(a, each.tests) for a in asked)), None)
    if reproducer is None:
        raise InputError(
            f"the reproducer in {shown} does not run {', '.join(asked)}", "Leave --test out."
        )
    is_file = is_saved and name != STANDARD_INPUT and is_stored_file(name)
    origin = origin_of_file(name, reproducer) if is_file else STRANGER
    if asked and not reproducer.in_order:
        chosen = dict.fromkeys(test for each in asked for test in _within(each, reproducer.tests))
        reproducer = reproducer.model_copy(update={"tests": list(chosen)})
    assumed = []
    if len(blocks) > 1 and not (asked or cells or suites):
        assumed = [f"of its {len(blocks)} reproducers the first is meant; --test chooses another"]
    is_report = not is_file or is_named_as_report(name)
    return ReproInput(reproducer, origin, is_report=is_report, assumed=assumed)


def _read_reproducer(text: str, path: Path) -> Reproducer:
    reproducer = load_stored(Reproducer, path, "a reproducer", text.encode(errors="replace"))
    check_kind(reproducer.environment, path, "environment")
    check_runner(reproducer.suite, path, "suite")
    return reproducer


def _of_jobs(
    found: list[Reproducer], cells: Sequence[str], suites: Sequence[str]
) -> list[Reproducer]:
    in_cells = chosen_names("--cell", cells, {each.cell for each in found})
    found = [each for each in found if each.cell in in_cells]
    in_suites = chosen_names("--suite", suites, {each.suite_name for each in found})
    return [each for each in found if each.suite_name in in_suites]


def _within(asked: str, tests: Sequence[str]) -> list[str]:
    """As in a run, a file or a class stands for its tests."""
    file, name = split_id(asked)
    own = (test for test in tests if split_id(test)[0] == file)
    return [test for test in own if name in ("", *selectors_of(split_id(test)[1]))]


def _with_tests(facts: Facts, tests: Sequence[str]) -> Facts:
    def reported(test: str) -> ReportedTest:
        file, name = split_id(normal_id(test))
        *classes, own = name_parts(name)
        return ReportedTest(file, "::".join(classes) or None, own or None, not file.endswith(".py"))

    facts.tests = list(map(reported, tests)) or facts.tests
    return facts
