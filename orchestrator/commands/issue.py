"""`issue`: a bug report for each group of a run's failures."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.consent import consent_terms
from orchestrator.cli.flags import Cells, Json, RunPath, Suites, Tests, Trust
from orchestrator.cli.output import print_json
from orchestrator.errors import InputError
from orchestrator.model.lock import Lock
from orchestrator.model.names import chosen_names
from orchestrator.model.reproducer import Reproducer
from orchestrator.model.run import RunOptions
from orchestrator.model.summary import Group
from orchestrator.pipeline.repro_input import chosen_results, of_results
from orchestrator.pipeline.repro_runner import ReproRunner
from orchestrator.pipeline.stored_cells import admit
from orchestrator.pipeline.summary import summarise
from orchestrator.reports.issue import MAX_CHARACTERS, Issue, case_line, issue_body, title_of
from orchestrator.reports.progress import Display
from orchestrator.reproduce.issue_block import as_block
from orchestrator.reproduce.origin import Origin, marked
from orchestrator.reproduce.packed_files import packed
from orchestrator.reproduce.shell_steps import plain_steps
from orchestrator.reproduce.trust import Consent, ConsentTerms
from orchestrator.runs.folder import RunFolder
from orchestrator.system.secrets import redact
from orchestrator.system.wheels import kept_wheels, wheel_hash

_TESTS_IN_A_REPRODUCER = 20
_ROOM_FOR_FILES = (16_000, 6_000, 0)

app = typer.Typer()


@app.command(epilog="Example: orchestrate issue runs/last-night --test test_a.py::test_b --verify")
def issue(
    run: RunPath,
    test: Tests = None,
    cell: Cells = None,
    suite: Suites = None,
    verify: Annotated[
        bool,
        typer.Option(
            "--verify", help="Run each reproducer first, and put the result in the report."
        ),
    ] = False,
    as_json: Json = False,
    trust: Trust = False,
) -> None:
    """Print a bug report for each group of new failures.

    Each report is Markdown for a GitHub issue. It contains the error, the versions and a reproducer.
    """
    folder = RunFolder.open(run)
    groups = _groups_of(folder, test or (), cell or (), suite or ())
    if not groups and test:
        raise InputError(f"{', '.join(test)} did not fail in {run}", "Name a test that failed.")
    if not groups:
        print(f"{run} has no new failure.", file=sys.stderr)
    for number, group in enumerate(groups):
        written = _issue_of(folder, group, verify, consent_terms(trust, False), Display())
        if as_json:
            print_json(vars(written))
        else:
            sys.stdout.buffer.write((("\n---\n\n" if number else "") + str(written)).encode())


def _groups_of(
    folder: RunFolder, tests: Sequence[str], cells: Sequence[str], suites: Sequence[str]
) -> list[Group]:
    if tests:
        groups: dict[tuple[str, str | None], Group] = {}
        for result in chosen_results(folder, tests, cells, suites):
            if cause := result.cause:
                group = Group(cause, result.signature or "", [])
                groups.setdefault((cause, result.signature), group).results.append(result)
        return list(groups.values())
    in_cells = chosen_names("--cell", cells, {cell for cell, _ in folder.jobs()})
    in_suites = chosen_names("--suite", suites, {suite for _, suite in folder.jobs()})
    found = summarise(folder).groups
    for group in found:
        group.results = [r for r in group.results if r.cell in in_cells and r.suite in in_suites]
    return [group for group in found if group.results]


def _issue_of(
    folder: RunFolder, group: Group, verify: bool, terms: ConsentTerms, display: Display
) -> Issue:
    first, cells = group.results[0], folder.record.cells
    job = [each for each in group.results if (each.cell, each.suite) == (first.cell, first.suite)]
    given = of_results(folder, job[:_TESTS_IN_A_REPRODUCER])
    reproducer, matrix, verified = given.reproducer, given.matrix, None
    assert matrix is not None
    consent = Consent(str(folder.path), given.origin, terms)
    if verify:
        origin = admit([reproducer], consent, terms.offline, display.say)
        with tempfile.TemporaryDirectory() as out:
            runner = ReproRunner(reproducer, origin, matrix, Path(out), RunOptions(), 1, display)
            answer = runner.narrowest(reproducer, given.earlier)
            if not answer.same and len(job) > 1:  # only one test's predecessors can be searched
                one = of_results(folder, job[:1])
                answer = runner.narrowest(one.reproducer, one.earlier)
        reproducer = answer.reproducer if answer.same else reproducer
        verified = f"The reproducer was run before this report was written. {answer.sentence}"
        display.say(first.cell, answer.sentence)
    cases = list(dict.fromkeys(case_line(each, cells[each.cell]) for each in group.results))
    title = redact(title_of(group, cells[first.cell]))
    # Its readers learn that a stranger wrote it. The user's own mark is never published.
    reproducer = marked(reproducer, Origin(is_from_stranger=given.origin.is_from_stranger))
    # A stranger must not choose which local files are published.
    base = None if consent.origin.needs_consent else matrix
    for smaller, has_steps, has_block in _ever_smaller(reproducer, base):
        lock = smaller.lock if has_steps else None
        steps = plain_steps(smaller, lock, cells[first.cell].backend) if lock else None
        block = as_block(smaller) if has_block else None
        issue = Issue(title, redact(issue_body(group, cases, smaller, steps, block, verified)))
        if len(str(issue).encode()) <= MAX_CHARACTERS:
            break
    if smaller.files and not consent.origin.is_vouched_for:
        advice = (
            "this run is of unknown origin. Before you publish the report, check these packed files"
        )
        display.say(str(folder.path), f"{advice}: {', '.join(smaller.files)}")
    return issue


def _ever_smaller(
    reproducer: Reproducer, matrix: Path | None
) -> Iterator[tuple[Reproducer, bool, bool]]:
    """Each with whether it has the plain steps, and whether it has the reproducer itself."""

    def with_files(bare: Reproducer, room: int) -> Reproducer:
        return packed(bare, matrix, room) if matrix else bare

    slim = reproducer.model_copy(update={"lock": reproducer.lock and _slim(reproducer.lock)})
    yield with_files(reproducer, _ROOM_FOR_FILES[0]), True, True
    for room in _ROOM_FOR_FILES:
        yield (small := with_files(slim, room)), True, True
    yield from ((small, False, True), (small, True, False), (small, False, False))


def _slim(lock: Lock) -> Lock:
    """A lock has the hashes of every platform's wheels. Those that were used here are enough."""
    packages = {
        name: package.model_copy(
            update={"hashes": list(map(wheel_hash, kept_wheels(package.hashes)))}
        )
        if len(package.hashes) > 1
        else package
        for name, package in lock.packages.items()
    }
    return lock.model_copy(update={"packages": packages})
