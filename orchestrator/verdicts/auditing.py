"""Finds the entries of skip lists that are dead, duplicate, too broad, or no longer needed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from orchestrator.model.ids import join_id, name_parts, split_id
from orchestrator.model.job import FileRecord
from orchestrator.model.keywords import WORD
from orchestrator.verdicts.entries import Entry, Finding, Flaw, Key, Kind, Listing
from orchestrator.verdicts.matching import Matcher, class_and_name, glob_fits, variants_of
from orchestrator.verdicts.spelling import Speller

Identity = tuple[str, int, str, str]
Test = tuple[str, str]
"""Its file, and its name there."""


def identity(entry: Entry) -> Identity:
    """The same in every job that reads the entry."""
    return entry.file, entry.line, entry.scope, entry.text


def _flaw(entry: Entry, finding: Finding, detail: str, is_removable: bool = True) -> Flaw:
    return Flaw(entry.file, entry.line, entry.text, finding, detail, is_removable)


def _hint(name: str | None) -> str:
    return f"; did you mean '{name}'?" if name else ""


@dataclass
class Survey:
    """What one job collected, and the entries that apply to it."""

    listing: Listing
    matcher: Matcher
    files: Mapping[str, FileRecord]
    on_disk: set[str]
    """Of the files that the entries and keys name, those that exist, or lie outside the checkouts."""
    hits: dict[Entry, list[Test]] = field(init=False)

    def __post_init__(self) -> None:
        self.hits = defaultdict(list)
        for file, record in self.files.items():
            for name, entries in self.matcher.matches(
                file, record.path, record.tests or ()
            ).items():
                for entry in entries:
                    self.hits[entry].append((file, name))
        self._spellers: dict[tuple[Kind, str], Speller] = {}
        self._unread = {file for file in self.files if self._is_unread(file)}

    def _is_unread(self, file: str) -> bool:
        record = self.files[file]
        is_absent = any(
            each.message.endswith("no such file") for each in record.attempts.get("", ())
        )
        return (record.tests is None or "" in record.tests) and not is_absent

    def runs(self, file: str) -> bool:
        return file in self.files and file in self.on_disk

    def blind_spots(self, entry: Entry) -> set[str]:
        """The files that could not be collected, and may hold tests that the entry matches."""
        return {file for file in self._unread if self._may_hold(file, entry)}

    def _may_hold(self, file: str, entry: Entry) -> bool:
        named = file_named_by(entry)
        if entry.kind == "node-id":
            return self.matcher.test_file(file, self.files[file].path).is_spelt(named)
        if entry.kind == "case":
            module = file.rpartition("/")[2].removesuffix(".py")
            return module in (entry.scope or entry.text).split(".")
        return not named or glob_fits(named, file)

    def likely(self, entry: Entry) -> str | None:
        key = entry.kind, entry.scope if entry.kind == "keyword" else ""
        if key not in self._spellers:
            self._spellers[key] = Speller(self._spellings(*key))
        test_class = entry.scope.rpartition(".")[2] if entry.kind != "keyword" else ""
        return self._spellers[key].closest(join_id(test_class, entry.text).removeprefix("::"))

    def _spellings(self, kind: Kind, only_file: str) -> Iterator[str]:
        for file in [only_file] if only_file else self.files:
            for name in self.files.get(file, FileRecord()).tests or [""]:
                test_class, own = class_and_name(name)
                if kind in ("glob", "node-id"):
                    yield from (file, join_id(file, name), join_id(file, name.partition("[")[0]))
                elif kind in ("keyword", "precision"):
                    yield from (test_class, *variants_of(test_class, own.partition("[")[0])[0], own)
                else:
                    yield from (f"{test_class}::{each}" for each in variants_of(test_class, own)[0])


def file_named_by(entry: Entry) -> str:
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


def _strays(entry: Entry, tests: list[Test]) -> list[str]:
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


def _applies_wherever(first: Entry, second: Entry) -> bool:
    platforms = not first.platforms or first.platforms == second.platforms
    return platforms and all(when in second.when for when in first.when)


def _originals(entries: Iterable[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Each entry that says nothing new, with the one that says it."""
    seen: defaultdict[object, list[Entry]] = defaultdict(list)
    unique = {identity(entry): entry for entry in entries}.values()
    for entry in sorted(unique, key=lambda each: (len(each.when), bool(each.platforms))):
        text = entry.text.lower() if entry.kind == "keyword" else entry.text
        meaning = entry.expect, entry.cause, entry.message, str(entry.tolerance)
        alike = seen[entry.kind, entry.scope, entry.suite, text, meaning]
        if first := next((each for each in alike if _applies_wherever(each, entry)), None):
            yield entry, first
        else:
            alike.append(entry)


class Audit:
    """A finding must hold in every job that the entry applies to."""

    def __init__(self, surveys: Sequence[Survey]) -> None:
        self._surveys = surveys
        self._uses: defaultdict[Identity, list[tuple[Survey, Entry]]] = defaultdict(list)
        for survey in surveys:
            for entry in survey.listing.entries:
                self._uses[identity(entry)].append((survey, entry))
        self._static = dict.fromkeys(flaw for each in surveys for flaw in each.listing.flaws)
        self.size = len(self._uses)
        self.blind_spots: set[str] = set()
        """Files that could not be collected, so that some entry could not be judged."""
        self.candidates: set[Identity] = set()
        """The entries whose tests have passed every time so far."""
        self.flaws = [*self._static, *self._dead_keys(), *self._judge_entries()]

    def _dead_keys(self) -> Iterator[Flaw]:
        readers: defaultdict[Key, list[Survey]] = defaultdict(list)
        for survey in self._surveys:
            for key in survey.listing.keys:
                readers[key].append(survey)
        for key, surveys in readers.items():
            if any(survey.runs(key.test_file) for survey in surveys):
                continue
            exists = any(key.test_file in survey.on_disk for survey in surveys)
            if exists and not key.entries:
                continue
            if exists:
                detail = "the suite does not run this file"
            else:
                files = {file for each in surveys for file in each.files} - {key.test_file}
                close = get_close_matches(key.test_file.replace("\t", "/t"), files, 1, 0.92)
                escape = " (Python reads its backslash as an escape)" * (not key.text.isprintable())
                detail = f"there is no such file{escape}{_hint(next(iter(close), None))}"
            count = f"{key.entries:,} {'entry' if key.entries == 1 else 'entries'} without effect: "
            detail = count * bool(key.entries) + detail
            yield Flaw(key.file, key.line, key.text, "dead", detail, not exists)

    def _judge_entries(self) -> Iterator[Flaw]:
        repeats: defaultdict[Identity, list[Entry]] = defaultdict(list)
        for survey in self._surveys:
            for entry, first in _originals(survey.listing.entries):
                repeats[identity(entry)].append(first)
        explained = {(f.file, f.line, f.entry) for f in self._static if f.finding != "duplicate"}
        for key, uses in self._uses.items():
            entry = uses[0][1]
            is_under_dead_key = entry.kind == "keyword" and not any(
                survey.runs(entry.scope) for survey, _ in uses
            )
            if is_under_dead_key or (entry.file, entry.line, entry.text) in explained:
                continue
            if len(repeats[key]) == len({id(survey) for survey, _ in uses}):
                yield _flaw(entry, "duplicate", f"{repeats[key][0].place} says the same")
            else:
                yield from self._judge(entry, uses)

    def _judge(self, entry: Entry, uses: list[tuple[Survey, Entry]]) -> Iterator[Flaw]:
        tests = list(dict.fromkeys(test for each, own in uses for test in each.hits.get(own, ())))
        unread = {file for survey, own in uses for file in survey.blind_spots(own)}
        self.blind_spots |= unread - {file for file, name in tests if not name}
        if not tests and not unread:
            survey = uses[0][0]
            if (file := file_named_by(entry)) in survey.on_disk and file not in survey.files:
                yield _flaw(entry, "dead", "the suite does not run this file", False)
            else:
                yield _flaw(entry, "dead", f"it matches no test{_hint(survey.likely(entry))}")
        strays = _strays(entry, tests)
        if len(strays) > max(len(tests) - len(strays), 1):
            detail = f"{len(strays):,} of the {len(tests):,} tests that it skips have other names, such as {strays[0]}"
            yield _flaw(entry, "broad", detail, False)
        if tests and not unread and entry.expect in ("skip", "fail") and not entry.tolerance:
            self.candidates.add(identity(entry))

    def files_to_rerun(self) -> list[str]:
        uses = (use for key in self.candidates for use in self._uses[key])
        return sorted({file for survey, entry in uses for file, _ in survey.hits.get(entry, ())})

    def learn(self, runs: Sequence[Mapping[str, FileRecord]]) -> None:
        """Takes one run of the candidates' tests: for each survey, the files of its job."""
        files = {id(survey): each for survey, each in zip(self._surveys, runs, strict=True)}

        def outcomes(key: Identity) -> Iterator[str]:
            for survey, entry in self._uses[key]:
                for file, name in survey.hits.get(entry, ()):
                    tries = files[id(survey)].get(file, FileRecord()).attempts.get(name)
                    yield from (each.outcome for each in tries) if tries else ["not-run"]

        self.candidates = {
            key
            for key in self.candidates
            if set(outcomes(key)) - {"skipped", "xfailed"} == {"passed"}
        }

    def passing(self, times: int) -> list[Flaw]:
        detail = f"none of its tests failed in {times} {'run' if times == 1 else 'runs'}"
        return [_flaw(self._uses[key][0][1], "passing", detail) for key in self.candidates]


def only(listing: Listing, candidates: set[Identity] | None) -> Listing:
    """With tolerances as they are, and as skips just these entries. None stands for all."""
    entries = []
    for entry in listing.entries:
        if entry.tolerance:
            entries.append(replace(entry, expect=None))
        elif entry.expect != "flaky" and (candidates is None or identity(entry) in candidates):
            entries.append(replace(entry, expect="skip"))
    return Listing(entries, causes=listing.causes)
