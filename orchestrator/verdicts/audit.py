"""Finds the entries of skip lists that are dead, duplicate, too broad, or no longer needed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from orchestrator.model.ids import join_id, name_parts, scope_of, split_id, split_suffix
from orchestrator.model.job import FileRecord
from orchestrator.model.keywords import WORD
from orchestrator.verdicts.entries import (
    Expectation,
    ExpectationKind,
    ExpectationList,
    Finding,
    Flaw,
    SkipDictKey,
)
from orchestrator.verdicts.expected_csv import model_of
from orchestrator.verdicts.matcher import Matcher, class_and_name, glob_fits, variants_of
from orchestrator.verdicts.speller import Speller

Identity = tuple[str, int, str, str]
Test = tuple[str, str]
"""Its file, and its name there."""


def identity(entry: Expectation) -> Identity:
    """The same in every job that reads the entry."""
    return entry.file, entry.line, entry.scope, entry.text


def _flaw(entry: Expectation, finding: Finding, detail: str, is_removable: bool = True) -> Flaw:
    return Flaw(entry.file, entry.line, entry.text, finding, detail, is_removable)


def _hint(name: str | None) -> str:
    return f"; did you mean '{name}'?" if name else ""


@dataclass
class AuditedJob:
    """What one job collected, and the entries that apply to it."""

    listing: ExpectationList
    matcher: Matcher
    files: Mapping[str, FileRecord]
    on_disk: set[str]
    """Of the files that the entries and keys name, those that exist, or lie outside the checkouts."""
    lists_tests: bool = True
    hits: dict[Expectation, list[Test]] = field(init=False)

    def __post_init__(self) -> None:
        self.hits = defaultdict(list)
        for file, record in self.files.items():
            for name, entries in self.matcher.matches(
                file, record.path, record.tests or ()
            ).items():
                for entry in entries:
                    self.hits[entry].append((file, name))
        self._spellers: dict[tuple[ExpectationKind, str], Speller] = {}
        self._unread = {file for file in self.files if self._is_unread(file)}

    def _is_unread(self, file: str) -> bool:
        record = self.files[file]
        if not self.lists_tests and (own := record.attempts.get("")):
            # A command that ran to its end has shown all its results.
            return own[-1].outcome != "passed" and own[-1].reason_code != "csv-status"
        is_absent = any(each.reason_code == "no-such-file" for each in record.attempts.get("", ()))
        return (record.tests is None or "" in record.tests) and not is_absent

    def _is_skipped(self, file: str) -> bool:
        return any(each.outcome == "skipped" for each in self.files[file].attempts.get("", ()))

    def runs(self, file: str) -> bool:
        return file in self.files and file in self.on_disk

    def uncollected(self, entry: Expectation) -> set[str]:
        """The files that could not be collected, and may hold tests that the entry matches."""
        return {file for file in self._unread if self._may_hold(file, entry)}

    def _may_hold(self, file: str, entry: Expectation) -> bool:
        named = file_named_by(entry)
        if entry.kind == "csv":  # a row of another entry, if no entry is this model
            is_entry = any(split_suffix(each)[0] == model_of(entry) for each in self.files)
            return not is_entry and not self._is_skipped(file)
        if entry.kind == "node-id":
            return self.matcher.test_file(file, self.files[file].path).is_spelt(named)
        if entry.kind == "case":
            module = file.rpartition("/")[2].removesuffix(".py")
            return module in (entry.scope or entry.text).split(".")
        return not named or glob_fits(named, file)

    def likely(self, entry: Expectation) -> str | None:
        key = entry.kind, entry.scope if entry.kind == "keyword" else ""
        if key not in self._spellers:
            self._spellers[key] = Speller(self._spellings(*key))
        test_class = entry.scope.rpartition(".")[2] if entry.kind != "keyword" else ""
        return self._spellers[key].closest(join_id(test_class, entry.text).removeprefix("::"))

    def _spellings(self, kind: ExpectationKind, only_file: str) -> Iterator[str]:
        for file in [only_file] if only_file else self.files:
            for name in self.files.get(file, FileRecord()).tests or [""]:
                test_class, own = class_and_name(name)
                if kind in ("glob", "node-id"):
                    yield from (file, join_id(file, name), join_id(file, name.partition("[")[0]))
                elif kind in ("keyword", "precision"):
                    yield from (test_class, *variants_of(test_class, own.partition("[")[0])[0], own)
                else:
                    yield from (f"{test_class}::{each}" for each in variants_of(test_class, own)[0])


def file_named_by(entry: Expectation) -> str:
    """Or the pattern for it. Empty where the format names none."""
    if entry.kind in ("glob", "node-id"):
        file, name = split_id(entry.text)
        return file if name or "*" not in file else f"{file.partition('*')[0]}*"
    return entry.scope if entry.kind == "keyword" else ""


def _is_meant(word: str, name: str) -> bool:
    """Whether the keyword names this test, or its class, without cutting a word in two."""
    before, after = ("(?<![a-z0-9])" if word[0].isalnum() else ""), "(?![a-z0-9])"
    whole = before + re.escape(word) + (after if word[-1].isalnum() else "")
    *classes, own = name_parts(name.lower())
    return any(word in each for each in classes) or bool(re.search(whole, own))


def _strays(entry: Expectation, tests: list[Test]) -> list[str]:
    """The tests that a keyword skips although it seems to speak of others."""
    words = [each for each in WORD.findall(entry.text.lower()) if each not in ("and", "or", "not")]
    if entry.kind != "keyword" or entry.text.endswith((".py", ".py::")):
        return []
    names = [name for _, name in tests]
    bare = (class_and_name(name.partition("[")[0]) for name in names)
    exact = [entry.text in variants_of(*each)[0] for each in bare]
    if any(exact):
        return [name for name, is_exact in zip(names, exact, strict=True) if not is_exact]
    return [name for name in names if not any(_is_meant(word, name) for word in words)]


def _applies_wherever(first: Expectation, second: Expectation) -> bool:
    platforms = not first.platforms or first.platforms == second.platforms
    sections = not first.sections or (bool(second.sections) and second.sections <= first.sections)
    return platforms and sections and all(when in second.when for when in first.when)


def _widest_first(entry: Expectation) -> tuple[int, bool, bool, int]:
    return len(entry.when), bool(entry.platforms), bool(entry.sections), -len(entry.sections)


def _originals(entries: Iterable[Expectation]) -> Iterator[tuple[Expectation, Expectation]]:
    """Each entry that says nothing new, with the one that says it."""
    seen: defaultdict[object, list[Expectation]] = defaultdict(list)
    unique = {identity(entry): entry for entry in entries}.values()
    for entry in sorted(unique, key=_widest_first):
        text = entry.text.lower() if entry.kind == "keyword" else entry.text
        meaning = entry.expect, entry.cause, entry.message, entry.signature, str(entry.tolerance)
        tests = entry.kind, entry.scope, entry.suite, text, entry.parameters, entry.is_slow
        alike = seen[tests, meaning]
        if first := next((each for each in alike if _applies_wherever(each, entry)), None):
            yield entry, first
        else:
            alike.append(entry)


class Audit:
    """A finding must hold in every job that the entry applies to."""

    def __init__(self, jobs: Sequence[AuditedJob]) -> None:
        self._jobs = jobs
        self._uses: defaultdict[Identity, list[tuple[AuditedJob, Expectation]]] = defaultdict(list)
        for job in jobs:
            for entry in job.listing.entries:
                self._uses[identity(entry)].append((job, entry))
        self._static = dict.fromkeys(flaw for each in jobs for flaw in each.listing.flaws)
        self.size = len(self._uses)
        self.uncollected: set[str] = set()
        """Files that could not be collected, so that some entry could not be judged."""
        self.candidates: set[Identity] = set()
        """The entries whose tests have passed every time so far."""
        self.flaws = [*self._static, *self._dead_keys(), *self._judge_entries()]

    def _dead_keys(self) -> Iterator[Flaw]:
        readers: defaultdict[SkipDictKey, list[AuditedJob]] = defaultdict(list)
        for job in self._jobs:
            for key in job.listing.keys:
                readers[key].append(job)
        for key, jobs in readers.items():
            if any(job.runs(key.test_file) for job in jobs):
                continue
            exists = any(key.test_file in job.on_disk for job in jobs)
            if exists and not key.entries:
                continue
            if exists:
                detail = "the suite does not run this file"
            else:
                files = {file for each in jobs for file in each.files} - {key.test_file}
                close = get_close_matches(key.test_file.replace("\t", "/t"), files, 1, 0.92)
                escape = " (Python reads the backslash as an escape)" * (not key.text.isprintable())
                detail = f"there is no such file{escape}{_hint(next(iter(close), None))}"
            count = f"{key.entries:,} {'entry has' if key.entries == 1 else 'entries have'}"
            detail = f"{count} no effect: " * bool(key.entries) + detail
            yield Flaw(key.file, key.line, key.text, "dead", detail, not exists)

    def _judge_entries(self) -> Iterator[Flaw]:
        repeats: defaultdict[Identity, list[Expectation]] = defaultdict(list)
        for job in self._jobs:
            for entry, first in _originals(job.listing.entries):
                repeats[identity(entry)].append(first)
        explained = {(f.file, f.line, f.entry) for f in self._static if f.finding != "duplicate"}
        for key, uses in self._uses.items():
            entry = uses[0][1]
            key_file = entry.scope if entry.kind == "keyword" else ""
            is_under_dead_key = key_file and not any(job.runs(key_file) for job, _ in uses)
            if is_under_dead_key or (entry.file, entry.line, entry.text) in explained:
                continue
            if len(repeats[key]) == len({id(job) for job, _ in uses}):
                yield _flaw(entry, "duplicate", f"it repeats the entry at {repeats[key][0].place}")
            else:
                yield from self._judge(entry, uses)

    def _judge(
        self, entry: Expectation, uses: list[tuple[AuditedJob, Expectation]]
    ) -> Iterator[Flaw]:
        if scope_of(entry.text):
            return  # such a result exists only while it fails, and no list of tests has it
        if entry.kind == "csv" and not entry.expect:
            return  # it only says that a model passes
        tests = list(dict.fromkeys(test for each, own in uses for test in each.hits.get(own, ())))
        unread = {file for job, own in uses for file in job.uncollected(own)}
        self.uncollected |= unread - {file for file, name in tests if not name}
        if not tests and not unread:
            job = uses[0][0]
            if entry.kind == "csv":  # the row also serves suites that this matrix may lack
                yield _flaw(entry, "dead", "the suite does not run this model", False)
            elif (file := file_named_by(entry)) in job.on_disk and file not in job.files:
                yield _flaw(entry, "dead", "the suite does not run this file", False)
            else:
                yield _flaw(entry, "dead", f"it matches no test{_hint(job.likely(entry))}")
        strays = _strays(entry, tests)
        if len(strays) > max(len(tests) - len(strays), 1):
            detail = f"{len(strays):,} of the {len(tests):,} tests that it skips have other names, such as {strays[0]}"
            yield _flaw(entry, "broad", detail, False)
        # An audit has no earlier number, so a test that is still slow would pass.
        can_be_tried = not (entry.tolerance or entry.cause == "performance")
        if tests and not unread and entry.expect in ("skip", "fail") and can_be_tried:
            self.candidates.add(identity(entry))

    def files_to_rerun(self) -> list[str]:
        uses = (use for key in self.candidates for use in self._uses[key])
        return sorted({file for job, entry in uses for file, _ in job.hits.get(entry, ())})

    def learn(self, runs: Sequence[Mapping[str, FileRecord]]) -> None:
        """Takes one run of the candidates' tests: for each job, the files of its job."""
        files = {id(job): each for job, each in zip(self._jobs, runs, strict=True)}

        def outcomes(key: Identity) -> Iterator[str]:
            for job, entry in self._uses[key]:
                for file, name in job.hits.get(entry, ()):
                    tries = files[id(job)].get(file, FileRecord()).attempts.get(name)
                    yield from (each.outcome for each in tries) if tries else ["not-run"]

        self.candidates = {
            key
            for key in self.candidates
            if set(outcomes(key)) - {"skipped", "xfailed"} == {"passed"}
        }

    def passing(self, times: int) -> list[Flaw]:
        detail = f"none of its tests failed in {times} {'run' if times == 1 else 'runs'}"
        return [_flaw(self._uses[key][0][1], "passing", detail) for key in self.candidates]


def only(listing: ExpectationList, candidates: set[Identity] | None) -> ExpectationList:
    """With tolerances as they are, and as skips just these entries. None stands for all."""
    entries = []
    for entry in listing.entries:
        is_tried = entry.expect in ("fail", "skip") and (
            candidates is None or identity(entry) in candidates
        )
        if is_tried and not entry.tolerance:
            entries.append(replace(entry, expect="skip"))
        elif entry.tolerance or entry.kind == "csv":
            entries.append(replace(entry, expect=None))
    return ExpectationList(entries, causes=listing.causes)
