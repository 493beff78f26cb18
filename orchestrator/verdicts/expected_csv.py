"""Expected CSVs, as torch-xpu-ops and PyTorch keep them: a row for each model, with its status."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.model.attempt import Attempt
from orchestrator.model.expectations import ExpectationSource
from orchestrator.model.ids import split_suffix
from orchestrator.model.job import FileRecord, JobRecord
from orchestrator.model.params import ParamPoint, paths_at
from orchestrator.model.suite import CsvReport, Suite, row_id
from orchestrator.system.csv_table import MAX_CSV_MB, CsvTable, read_table
from orchestrator.system.files import read_text
from orchestrator.verdicts.entries import Expectation, ExpectationList, Flaw
from orchestrator.verdicts.sections import refuse_sections

_OF_WRONG_RESULTS = ("fail_accuracy", "eager_two_runs_differ")
"""Such a model runs, so it has numbers in a suite that has no `status`."""


def is_expected_csv(source: ExpectationSource, suite: Suite) -> bool:
    """In other suites, a file of this name holds `Cases:` lines."""
    is_csv = suite.csv and (source.file or "").lower().endswith(".csv")
    return source.format == "expected-csv" or bool(is_csv and not source.format)


def table_of(text: str, name: str) -> CsvTable:
    return read_table(re.sub(r"[ \t]+#.*", "", text), name)


def _models(table: CsvTable, suite: Suite) -> list[str]:
    """By the columns of the results, or else by `name`."""
    keys = (suite.csv or CsvReport(file="")).id
    if keys == ["*"] or not set(keys) <= set(table.columns):
        if "name" not in table.columns:
            raise table.lacking([*keys, "name"], "`csv.id`")
        keys = ["name"]
    for row in table.rows:
        if not row_id(row.cells, keys):
            raise InputError(f"{table.name}:{row.line}: the row has no id in {', '.join(keys)}")
    return [row_id(row.cells, keys) for row in table.rows]


def models_in(path: str, suite: Suite) -> list[str]:
    """For `tests_from`. Where the path has placeholders, each file lists the models of its points."""
    files, entries = paths_at(path, suite.points), []
    for file, points in files.items():
        if not (models := _models(table_of(read_text(Path(file), MAX_CSV_MB), file), suite)):
            raise InputError(f"{file} has no rows, so `tests_from` finds no tests")
        entries += (
            [m + each.suffix for m in models for each in points] if len(files) > 1 else models
        )
    return entries


def read_expected_csv(source: ExpectationSource, suite: Suite) -> ExpectationList:
    """An entry for each cell that applies. One for a pass expects nothing, and only names a model."""
    refuse_sections(source.file, source.section)
    if not suite.csv:
        raise InputError(
            f"{source.file}: an expected CSV can only be used in a suite that sets `csv`"
        )
    listing = ExpectationList()
    for file, points in paths_at(source.file or "", suite.points).items():
        table = table_of(read_text(Path(file), MAX_CSV_MB), file)
        listing.files[file] = Path(file), "expected-csv"
        first: dict[str, int] = {}
        by_column = _by_column(table, suite.csv, points)
        for model, row in zip(_models(table, suite), table.rows, strict=True):
            if first.setdefault(model, row.line) != row.line:  # both projects take the first row
                why = f"line {first[model]} has the same model name, and only the first row is used"
                listing.flaws.append(Flaw(file, row.line, model, "duplicate", why, False))
                continue
            for column, suffixes in by_column.items():
                entry = Expectation("csv", f"{model}[{column}]", file, row.line, None)
                entry.points, entry.reason = suffixes, row.cells[column]
                listing.entries += [_meant(entry, suite.csv, column)] if entry.reason else []
    return listing


def _by_column(
    table: CsvTable, report: CsvReport, points: Sequence[ParamPoint]
) -> dict[str, list[str]]:
    suffixes = defaultdict(list)
    for point in points:
        choices = [*point.labels.values(), report.status or "accuracy"]
        if (column := next((each for each in choices if each in table.columns), None)) is None:
            raise table.lacking(choices, "`params` or `csv.status`")
        suffixes[column].append(point.suffix)
    return suffixes


def _meant(entry: Expectation, report: CsvReport, column: str) -> Expectation:
    status = entry.reason
    if report.outcome_of(status) == "failed" and (report.status or status not in _OF_WRONG_RESULTS):
        entry.expect = "fail"
        # PyTorch's check wants the very status. torch-xpu-ops' takes any failure for another.
        entry.message = f"^{re.escape(status)}$" if column == report.status else None
    return entry


def model_of(entry: Expectation) -> str:
    return split_suffix(entry.text)[0]


def expected_models(entries: Iterable[Expectation]) -> dict[str, Expectation]:
    """By the model's name with the suffix of each point."""
    return {model_of(e) + suffix: e for e in entries if e.kind == "csv" for suffix in e.points}


def lost_models(
    expected: Mapping[str, Expectation], suite: Suite, record: JobRecord, is_whole: bool
) -> Iterator[Attempt]:
    """Those that a command should have reported, and did not. `is_whole`: all entries were chosen."""
    writers = _writers(expected, suite, record, is_whole) if expected else {}
    rows = (
        {name for file in record.files.values() for name in file.tests or ()} if writers else set()
    )
    for model, entry in expected.items():
        why = f"{entry.place} lists this model, but the command wrote no row for it"
        suffix = model.removeprefix(model_of(entry))
        if own := record.files.get(model):
            if own.tests and "" not in own.tests:
                yield Attempt(model, "", "not-run", message=why)
        elif suffix in writers and model not in rows:
            is_entry = any(suite.covers(each, model) for each in suite.tests if "*" not in each)
            if not (is_entry or any(suite.covers(each, model) for each in suite.ignore)):
                yield Attempt(writers[suffix], model, "not-run", message=why, id_suffix=suffix)


def _writers(
    expected: Collection[str], suite: Suite, record: JobRecord, is_whole: bool
) -> dict[str, str]:
    """By point, an entry that writes the rows of models, if all that might do so there have run."""
    found: dict[str, str] = {}
    for file, each in record.files.items():
        names = each.tests or [""]
        if file not in expected and ("" not in names or any(name in expected for name in names)):
            found.setdefault(file.removeprefix(suite.entry_of(file)), file)

    def has_run(entry: str) -> bool:
        return entry in expected or bool(record.files.get(entry, FileRecord()).attempts)

    return {
        suffix: file
        for suffix, file in found.items()
        if is_whole
        or (not suite.tests_from and all(has_run(each + suffix) for each in suite.tests))
    }
