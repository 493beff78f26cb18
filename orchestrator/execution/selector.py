"""Which files and tests a job selects, and which of the names it was given match nothing."""

import fnmatch
import glob
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial

from orchestrator.execution.runners import runner_of
from orchestrator.model.ids import (
    covers,
    normal_id,
    scope_of,
    selectors_of,
    spellings,
    split_id,
    tests_around,
)
from orchestrator.model.job import Job
from orchestrator.model.keywords import compile_keywords


class Selector:
    """Applies a suite's `tests` and `ignore`, and the run's `--test` and `-k`."""

    def __init__(self, job: Job) -> None:
        self._job, self._runner = job, runner_of(job.suite)
        self._covers = job.suite.covers
        self._entries: defaultdict[str, list[str]] = defaultdict(list)
        for file, name in map(split_id, self._runner.entries(job.suite_name, job.suite)):
            if not self._is_ignored(file):
                self._entries[file].append(name)
        self._asked: defaultdict[str, list[str]] = defaultdict(list)
        spelt = cache(partial(_as_in_folder, job.suite.dir))
        for file, name in map(job.suite.split_id, job.selection.tests):
            if self._runner.lists_tests:
                file, name = spelt(file), tests_around(name)
            self._asked[file].append(name)
        self._names: defaultdict[str, list[str]] = defaultdict(list)
        self._named: set[str] = set()

    @property
    def entries(self) -> list[str]:
        return list(self._entries)

    def _is_ignored(self, file: str) -> bool:
        return any(self._covers(pattern, file) for pattern in self._job.suite.ignore)

    def plain_files(self) -> dict[str, dict[str, int]] | None:
        """What the agent would find, where every entry is a file that is visible from here."""
        paths = {entry: os.path.join(self._job.suite.dir, entry) for entry in self._entries}
        if self._job.suite.tests and all(map(os.path.isfile, paths.values())):
            return {entry: {entry: os.path.getsize(path)} for entry, path in paths.items()}
        return None

    def files(self, found: Mapping[str, Mapping[str, int]]) -> tuple[dict[str, int], list[str]]:
        """The files to load with their sizes, and the entries that led to no file."""
        sizes, absent = {}, []
        for entry, files in found.items():
            if not files and entry in self._entries and not self.may_be_empty(entry):
                absent.append(entry)
            for plain, size in zip(map(normal_id, files), files.values(), strict=True):
                for file in self._at_each_point(plain):
                    if not self._is_ignored(file):
                        sizes[file] = size
                        self._names[file] += self._entries.get(entry, [""])
                        self._named |= {file} & {entry}
        wanted = {file: size for file, size in sizes.items() if self._is_asked(file)}
        return wanted, list(filter(self._is_asked, absent))

    def _at_each_point(self, file: str) -> list[str]:
        """One that names its point of `params` runs there alone."""
        suite = self._job.suite
        return [file] if suite.point_of(file) else [file + each for each in suite.points]

    def absent_settings(self) -> list[str]:
        """The keys of `files` that name nothing on the disk, as far as it is visible from here."""
        suite = self._job.suite
        return [pattern for pattern in suite.files if not glob.glob(pattern, root_dir=suite.dir)]

    def fits_no_file(self, pattern: str) -> bool:
        return not any(self._covers(pattern, file) for file in self._names)

    def _is_asked(self, file: str) -> bool:
        suite, keyword = self._job.suite, self._job.selection.keyword
        if (
            keyword
            and (suite.params or suite.csv)
            and not compile_keywords(keyword)([file.lower()])
        ):
            return False
        return not self._asked or any(self._covers(pattern, file) for pattern in self._asked)

    def wants_folder(self, folder: str) -> bool:
        holds_asked = any(covers(folder, file) for file in self._asked)
        return not self._is_ignored(folder) and (holds_asked or self._is_asked(folder))

    def may_be_empty(self, file: str) -> bool:
        return any(self._covers(pattern, file) for pattern in self._job.suite.may_be_empty)

    def must_hold_tests(self, file: str) -> bool:
        return file in self._named and not self.may_be_empty(file)

    def _asked_of(self, file: str) -> list[str]:
        return [
            name
            for pattern, each in self._asked.items()
            if self._covers(pattern, file)
            for name in each
        ]

    def unmatched(self, entry: str, names: Sequence[str]) -> list[str]:
        """The ids that were asked for, and that a command has not reported."""
        wanted = {name for name in self._asked_of(entry) if name and not scope_of(name)}
        return sorted(wanted.difference(*_hits(wanted, names).values()))

    def tests(
        self, file: str, names: Sequence[str], deselected: Sequence[str]
    ) -> tuple[list[str], list[str]]:
        """The selected tests of a file, and the ids that match none of its tests."""
        if not self._runner.lists_tests:
            return list(names), []
        asked = self._asked_of(file)
        selected, unmatched = list(names), []
        for selectors in (self._names[file], asked):
            if wanted := set(selectors) - {""}:
                hits = _hits(wanted, selected)
                unmatched += sorted(wanted.difference(*hits.values()))
                selected = [name for name in selected if hits[name] or "" in selectors]
        selected = self._runner.filtered(self._job, file, selected)
        if self._job.selection.in_order:
            position = {name: number for number, name in enumerate(asked)}
            selected.sort(key=lambda name: position.get(name, 0))
        # `-k` may be why an id of the matrix found nothing, and that is no mistake.
        filtered = set().union(*_hits(set(unmatched), deselected if unmatched else ()).values())
        return selected, [name for name in unmatched if name not in filtered or name in asked]


def _as_in_folder(folder: str, file: str) -> str:
    found = (each for each in spellings(file, folder) if os.path.exists(os.path.join(folder, each)))
    return next((each for each in found if not os.path.isabs(each)), file)


def _hits(wanted: set[str], names: Sequence[str]) -> dict[str, set[str]]:
    """The selectors of each name. In one that names nothing as it stands, `*` is a wildcard."""
    hits = {name: wanted.intersection(selectors_of(name)) for name in names}
    for selector in wanted.difference(*hits.values()):
        pattern = re.compile(fnmatch.translate(re.sub(r"[?[]", r"[\g<0>]", selector)))
        for name in names if "*" in selector else ():
            if any(map(pattern.match, selectors_of(name))):
                hits[name].add(selector)
    return hits
