"""The local files of rules that a suite reads, and whether a rule may be added to a file."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.errors import InputError, OrchestratorError
from orchestrator.model.attempt import Result
from orchestrator.model.expectations import ExpectationSource
from orchestrator.model.run import RunRecord
from orchestrator.pipeline.matrices import open_matrix
from orchestrator.verdicts.conditions import Conditions
from orchestrator.verdicts.list_reader import is_file_of_rules, read_source
from orchestrator.verdicts.rules_writer import is_written_by_report


class SuiteFiles:
    """By the matrix as it is today, or else as the run recorded it."""

    def __init__(self, run: RunRecord, results: Sequence[Result], matrix: Path | None) -> None:
        self._run, self._suite = run, results[0].suite
        self._cells = list(dict.fromkeys(each.cell for each in results))
        cells = [run.cells[self._cells[0]]]
        with contextlib.suppress(OrchestratorError):
            cells[:0] = open_matrix(matrix).cells if matrix else ()
        suite = next(cell.suites[self._suite] for cell in cells if self._suite in cell.suites)
        self._sources = [
            (Path(each.file), each)
            for each in suite.expectations
            if each.file and not each.file.startswith("{")
        ]

    def only_one(self) -> Path:
        paths = dict.fromkeys(
            _shown(path)
            for path, source in self._sources
            if is_file_of_rules(path, source.format) and not is_written_by_report(path)
        )
        if len(paths) != 1:
            found = f"several rules files: {', '.join(map(str, paths))}"
            raise InputError(
                f"the suite {self._suite} has {found if paths else 'no local rules file to add to'}",
                "Choose one with --to."
                if paths
                else "Create an empty known.yaml, add it to the suite's `expectations` in the matrix,"
                " and give it with --to.",
            )
        return next(iter(paths))

    def checked(self, path: Path) -> Path:
        if not path.exists():
            raise InputError(
                f"there is no file {path}",
                "Check the name, or create the file. It may be empty.",
            )
        given = (each.format for own, each in self._sources if own.resolve() == path.resolve())
        if not is_file_of_rules(path, next(given, None)):
            raise InputError(
                f"{path} is not a rules file, and only a rules file can store a signature",
                "Pass a YAML file with `rules` to --to, and list that file in the suite's `expectations`.",
            )
        if is_written_by_report(path):
            raise InputError(
                f"`report --write-expectations` overwrites {path}, so the rule would be lost",
                "Pass a file of your own to --to, and list the generated file under its `extends`.",
            )
        return path

    def warnings(self, path: Path) -> Iterator[str]:
        """Why the next run may not take a rule of this file as it is written."""
        readers = [source for _, source in self._sources if _reads(source, path)]
        if not readers:
            yield f"the suite {self._suite} does not read this file; add the file to its `expectations`"
            return
        run = self._run
        for cell in self._cells:
            conditions = Conditions(run.cells[cell], self._suite, run.locks[cell], run.hosts[cell])
            if not any(conditions.hold(each.when) for each in readers):
                yield f"this file does not apply to the cell {cell}, because of its `when` in the suite's `expectations`"
        for expect in dict.fromkeys(each.expect for each in readers if each.expect):
            yield f"the suite's `expectations` override every rule of this file with `expect: {expect}`"


def _reads(source: ExpectationSource, path: Path) -> bool:
    """Itself, or through `extends`."""
    files = [Path(source.file or "")]
    with contextlib.suppress(InputError):
        files += [file for file, _ in read_source(source, offline=True).files.values()]
    return path.resolve() in map(Path.resolve, files)


def _shown(path: Path) -> Path:
    return Path(os.path.relpath(path)) if path.is_relative_to(Path.cwd()) else path
