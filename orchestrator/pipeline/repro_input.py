"""Gets a reproducer from a run, a saved file, or a bug report."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from orchestrator.errors import InputError, nearest
from orchestrator.execution.runners import check_runner, runner_of
from orchestrator.model.attempt import Attempt, Cause, Result
from orchestrator.model.cell import Matrix, is_url
from orchestrator.model.facts import Facts, ReportedTest
from orchestrator.model.ids import (
    join_id,
    name_parts,
    normal_id,
    selectors_of,
    spellings,
    split_id,
)
from orchestrator.model.names import chosen_names
from orchestrator.model.reproducer import Reproducer
from orchestrator.pipeline.judge import judged
from orchestrator.pipeline.matrices import bundled_folder, choose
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
    always_needs_consent: bool = False
    """It has a script, a benchmark, or a repository or an index that was chosen for it."""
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
    may_be_new: bool = False,
    of_one_cell: bool = True,
) -> list[Result]:
    """Of one suite. Without `tests`, its new failures. `may_be_new`: the run need not have them all."""
    asked = [split_id(normal_id(test)) for test in tests]
    ids: set[str] = set()
    found: list[Result] = []
    exact: list[Result] = []
    matched: set[tuple[str, str]] = set()

    @cache
    def asked_of(cell: str, suite: str, file: str) -> list[tuple[str, str]]:
        """A path that pytest has printed may start above the suite's folder."""
        own = folder.record.cells[cell].suites[suite]
        if own.params:  # an entry stands for all its points
            return [each for each in asked if own.covers(own.split_id(join_id(*each))[0], file)]
        return [each for each in asked if file in spellings(each[0], own.dir)]

    for result in _results(folder, cells, suites):
        last = result.last
        own = asked_of(result.cell, result.suite, last.file)
        ids.add(last.id if own else last.file)
        hits = [each for each in own if each[1] in ("", *selectors_of(last.name))]
        matched.update(hits)
        found += [result] if hits or (not asked and result.verdict == "new") else []
        exact += [result] if any(name == last.name for _, name in hits) else []
    # A file with the very name comes before another that the path could mean.
    if asked and (files := {file for file, _ in asked}) <= {each.last.file for each in found}:
        found = [each for each in found if each.last.file in files]
    for test in (join_id(*each) for each in asked if each not in matched and not may_be_new):
        raise InputError(f"{folder.path} has no result for {test}", nearest(test, ids))
    if not found and not asked:
        raise InputError(
            f"{folder.path} has no new failure", "Choose a test of the run with --test."
        )
    _only_job([(each.cell if of_one_cell else "", each.suite) for each in found])
    # Of a class or a file, only what failed is of interest.
    return [result for result in found if result.cause or result in exact] or found


def _only_job(jobs: Sequence[tuple[str, str]]) -> None:
    for flag, names in (
        ("--cell", [job[0] for job in jobs]),
        ("--suite", [job[1] for job in jobs]),
    ):
        if len(names := list(dict.fromkeys(names))) > 1:
            raise InputError(
                f"more than one {flag[2:]} matches: {', '.join(names[:20])}",
                f"Choose one with {flag}.",
            )


def at_other_pins(
    folder: RunFolder, tests: Sequence[str], cells: Sequence[str], suites: Sequence[str]
) -> ReproInput:
    """Another commit may have other tests, so a file or a class means all that it then holds."""
    run, found = folder.record, chosen_results(folder, tests, cells, suites, may_be_new=True)
    if found:
        cell, suite = found[0].cell, found[0].suite
    else:
        chosen = choose(
            Matrix(path=run.matrix, cells=[*run.cells.values()], backends={}), cells, suites, tests
        )
        _only_job(jobs := [(each.name, name) for each in chosen for name in each.suites])
        cell, suite = jobs[0]
    files, asked = {each.last.file for each in found}, []
    for file, name in map(run.cells[cell].suites[suite].split_id, tests):
        names = spellings(file, run.cells[cell].suites[suite].dir)
        inside = [each for each in names[1:] if not each.startswith("../")]
        asked.append(
            Attempt(next(filter(files.__contains__, names), [*inside, file][0]), name, "not-run")
        )
    if {each.id for each in asked} == {each.last.id for each in found}:
        return of_results(folder, found)
    given = of_results(folder, [*found, *(Result(cell, suite, "", [a], "missing") for a in asked)])
    changes = {"tests": [each.id for each in asked], "in_order": False}
    return replace(given, reproducer=given.reproducer.model_copy(update=changes))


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
    assumed = (
        []
        if str(matrix) == run.matrix
        else [f"the run's matrix {run.matrix} is at {matrix} on this machine"]
    )
    earlier: list[str] = []
    if len(reproducer.tests) == 1 and first.cause and runner_of(reproducer.suite).lists_tests:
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
            f"{name} is not the URL of a GitHub issue",
            "Save the text in a file, and pass that file.",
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
                f"--cell and --suite need a run folder or a reproducer, but {shown} is a plain bug report",
                "Remove --cell and --suite.",
            )
        from orchestrator.intake.bug_report import read_facts

        posted = _ISSUE.fullmatch(name)
        facts = replace(read_facts(text), posted_in=posted[1] if posted else None)
        plan = plan_of(_with_tests(facts, tests), flags, shown)
        return ReproInput(
            plan.reproducer,
            STRANGER,
            is_report=True,
            is_loose=True,
            assumed=plan.assumed,
            is_index_guessed=plan.is_index_guessed,
            always_needs_consent=plan.always_needs_consent,
        )
    asked = list(map(normal_id, tests))
    found: Iterable[Reproducer] = (_read_reproducer(each, Path(shown)) for each in blocks)
    if cells or suites:
        found = _of_jobs(list(found), cells, suites)
    reproducer = next((each for each in found if all(_within(a, each.tests) for a in asked)), None)
    if reproducer is None:
        raise InputError(
            f"the reproducer in {shown} does not run {', '.join(asked)}", "Remove --test."
        )
    is_file = is_saved and name != STANDARD_INPUT and is_stored_file(name)
    origin = origin_of_file(name, reproducer) if is_file else STRANGER
    if asked and not reproducer.in_order:
        chosen = dict.fromkeys(test for each in asked for test in _within(each, reproducer.tests))
        reproducer = reproducer.model_copy(update={"tests": list(chosen)})
    assumed = []
    if len(blocks) > 1 and not (asked or cells or suites):
        assumed = [
            f"the report has {len(blocks)} reproducers, and the first one is used (--test chooses another)"
        ]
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

    if not tests:
        return facts
    if facts.script and list(tests) == [facts.script.name]:
        return replace(facts, tests=[], benchmarks=[])
    if benchmarks := [each for each in facts.benchmarks if each.model in tests]:
        return replace(facts, tests=[], benchmarks=benchmarks)
    return replace(facts, tests=list(map(reported, tests)), script=None, benchmarks=[])
