"""Finds the rules that a file lacks for some failures, and adds them once they are seen to work."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.execution.runners import runner_of
from orchestrator.model.attempt import Result
from orchestrator.model.base import digest
from orchestrator.model.expectations import Expect, Rule
from orchestrator.model.ids import join_id, scope_of
from orchestrator.model.job import FileRecord
from orchestrator.pipeline.expectations_loader import all_backends
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal
from orchestrator.system.cache import cache_dir, locked
from orchestrator.system.files import read_limited, replacing
from orchestrator.system.text import counted
from orchestrator.verdicts.conditions import Conditions
from orchestrator.verdicts.entries import ExpectationList
from orchestrator.verdicts.judge import Judge, matcher_for
from orchestrator.verdicts.list_reader import MAX_MB, read_rules
from orchestrator.verdicts.matcher import glob_fits
from orchestrator.verdicts.rules_insertion import with_rules_added
from orchestrator.verdicts.rules_writer import Problem, problems_of, rules_for
from orchestrator.verdicts.signatures import is_same
from orchestrator.verdicts.snapshot import load_snapshot


@dataclass(frozen=True)
class RuleRequest:
    """What the flags say of the new rules."""

    expect: Expect | None
    issue: str | None
    reason: str | None


@dataclass(frozen=True)
class Addition:
    """What was added to a file."""

    rules: list[Rule]
    covered: dict[str, str]
    """The tests that needed no rule, with the place of the one that they have."""
    warnings: list[str]


class _Coverage:
    """What one file says of the failures of one job, without its other lists and its baseline."""

    def __init__(
        self, folder: RunFolder, job: Result, listing: ExpectationList, expect: Expect | None
    ) -> None:
        run, suite = folder.record, job.suite
        cell, self._expect = run.cells[job.cell], expect
        conditions = Conditions(cell, suite, run.locks[job.cell], run.hosts[job.cell])
        meanings = [expect] if expect else ["fail", "flaky"]
        entries = conditions.applicable(each for each in listing.entries if each.expect in meanings)
        causes = listing.causes + load_snapshot(folder.expectations(job.cell, suite)).causes
        own = ExpectationList(entries, causes=causes)
        self._judge = Judge(cell, suite, own, all_backends(run))
        self._matcher = matcher_for(entries, cell, suite)

    def place(self, result: Result) -> str | None:
        """Of a rule for it, if all its failures have one."""
        file, name = result.last.file, result.last.name
        if self._expect == "skip":
            decision = self._judge.decisions(file, result.path, [name]).get(name)
            return decision.rule if decision else None
        is_new = (self._judge.is_new(a, result.path) for a in result.attempts if a.has_failed)
        return None if any(is_new) else self._judged(result).rule

    def lacking(self, result: Result) -> Iterator[Problem]:
        file, name = result.last.file, result.last.name
        entries = self._matcher.matches(file, result.path, [name]).get(name, [])
        # Judged again, since the file's `causes` may have changed since the run.
        judged = replace(self._judged(result), verdict=result.verdict)
        for problem in problems_of(judged, self._expect):
            kind = problem.kind
            if not kind or not any(
                each.signature and is_same(kind, each.signature)
                for each in entries
                if each.cause in (None, kind.cause) and not each.message
            ):
                yield problem

    def _judged(self, result: Result) -> Result:
        name = result.last.name
        record = FileRecord([name], result.path, attempts={name: list(result.attempts)})
        return self._judge.results(result.last.file, record, "")[0]


def add_rules(
    folder: RunFolder, results: Sequence[Result], path: Path, request: RuleRequest
) -> Addition:
    """`results` are failures of one suite."""

    def coverage(content: bytes) -> dict[str, _Coverage]:
        listing, jobs = read_rules(path, content), {each.cell: each for each in results}
        return {cell: _Coverage(folder, jobs[cell], listing, request.expect) for cell in jobs}

    # Two commands at once would each write the file without the other's rule.
    with locked(cache_dir() / "locks" / f"{digest(str(path.resolve()))}.lock"):
        before = coverage(content := read_limited(path, MAX_MB))
        places = [(each, before[each.cell].place(each)) for each in results]
        uncovered = [result for result, place in places if not place]
        covered = {result.last.id: place for result, place in places if place}
        for result in uncovered:
            covered.pop(result.last.id, None)
        if not uncovered:
            return Addition([], covered, [])
        warnings = list(_wider_than_asked(folder, uncovered))
        if request.expect == "skip":
            _check_skippable(folder, uncovered, warnings)
        problems = (each for result in uncovered for each in before[result.cell].lacking(result))
        notes = {"issue": request.issue, "reason": request.reason}
        rules = [
            each.model_copy(update=notes) for each in rules_for(problems, _cell_counts(folder))
        ]
        after = coverage(content := with_rules_added(path, content, rules))
        if left := next((each for each in uncovered if not after[each.cell].place(each)), None):
            raise InputError(
                f"a rule with the id {left.last.id} would not match that test, so {path} was not changed",
                "Write the rule yourself, and replace the unusual part of the id with `*`.",
            )
        _replace(path, content)
    return Addition(rules, covered, warnings)


def _cell_counts(folder: RunFolder) -> dict[str, int]:
    """The cells that did not run count too: nothing says that a test fails in them."""
    absent = len({*folder.record.other_cells, *folder.record.left_out})
    counts = Counter(suite for _, suite in folder.jobs())
    return {suite: count + absent for suite, count in counts.items()}


def _wider_than_asked(folder: RunFolder, results: Sequence[Result]) -> Iterator[str]:
    """A rule has no way to say a plain `*`."""
    asked = {each.last.id for each in results}
    starred = {each.last.id: each for each in results if "*" in each.last.id}
    for pattern, result in starred.items():
        files = read_journal(folder.journal(result.cell, result.suite)).files
        ids = (join_id(file, name) for file in files for name in files[file].tests or ())
        if others := [each for each in ids if each not in asked and glob_fits(pattern, each)]:
            count = counted(len(others), "other test")
            yield f"`*` is a wildcard in a rule, so {pattern} also matches {count}, such as {others[0]}"


def _check_skippable(folder: RunFolder, results: Sequence[Result], wider: Sequence[str]) -> None:
    advice = "Run the command again without --skip."
    for result in results:
        runner = runner_of(folder.record.cells[result.cell].suites[result.suite])
        if scope_of(name := result.last.name) or (name and not runner.lists_tests):
            raise InputError(
                f"{result.last.id} is not started as a separate test, so it cannot be skipped",
                advice,
            )
    if wider:
        raise InputError(f"{wider[0]}, which would be skipped too", advice)


def _replace(path: Path, content: bytes) -> None:
    """A link stays a link, and the file keeps its permissions."""
    if not os.access(path, os.W_OK):
        raise InputError(
            f"{path} is read-only", "Make the file writable, or choose another file with --to."
        )
    with replacing(path.resolve(), "wb") as file:
        shutil.copymode(path, file.name)
        file.write(content)
