"""The attempts that the rows of a command's CSV file stand for."""

from collections.abc import Iterator
from dataclasses import replace

from orchestrator.agent.metrics import number_in
from orchestrator.errors import InputError
from orchestrator.model.attempt import Attempt, Outcome
from orchestrator.model.metrics import Numbers
from orchestrator.model.suite import CsvReport, Suite, row_id
from orchestrator.system.csv_table import MAX_CSV_MB, CsvRow, CsvTable, read_table
from orchestrator.system.files import MEGABYTE, as_text
from orchestrator.system.secrets import redact


def attempts_of_rows(
    suite: Suite, report: CsvReport, whole: Attempt, name: str, content: bytes
) -> Iterator[Attempt]:
    """Each is named by its row's id alone. Raises InputError for a file that cannot be used."""
    if len(content) > MAX_CSV_MB * MEGABYTE:
        raise InputError(f"{name}: is larger than the limit of {MAX_CSV_MB} MB")
    table = read_table(as_text(content, name), name)
    keys = report.id_columns(table.columns, suite.metrics)
    table.require(keys, "`csv.id`")
    table.require([report.status] if report.status else [], "`csv.status`")
    judged = [each for each, metric in suite.metrics.items() if not metric.pattern]
    for row in table.rows:
        if not (own_id := row_id(row.cells, keys)):
            raise InputError(f"{name}:{row.line}: the row has no id in {', '.join(keys)}")
        numbers = _numbers(table, row, [*keys, report.status or ""])
        outcome, message = _outcome(report, row, numbers, judged)
        if outcome == "passed" and judged and not any(each in row.cells for each in judged):
            raise table.lacking(judged, "`metrics`")
        attempt = replace(
            whole, name=redact(own_id), outcome=outcome, message=message, metrics=numbers
        )
        attempt.reason_code = "csv-status" if attempt.has_failed else None
        attempt.output = whole.output if attempt.has_failed else ""
        attempt.duration /= len(table.rows)
        yield attempt


def _numbers(table: CsvTable, row: CsvRow, left_out: list[str]) -> Numbers:
    """Where `;` separates the cells, a comma may be the decimal mark."""
    return {
        column: number
        for column, cell in row.cells.items()
        if column not in left_out
        if (number := number_in(cell.replace(",", ".") if table.delimiter == ";" else cell))
        is not None
    }


def _outcome(
    report: CsvReport, row: CsvRow, numbers: Numbers, judged: list[str]
) -> tuple[Outcome, str]:
    if report.status:
        status = row.cells[report.status]
        if (outcome := report.outcome_of(status)) != "passed":
            return outcome, status or f"the row has no status in {report.status}"
    for name in judged:
        if row.cells.get(name) and name not in numbers:
            return "failed", f"{name} is '{row.cells[name][:100]}', which is not a finite number"
    # PyTorch writes a row of zeros for a model that did not run. That must not pass for a fast one.
    telling = [each for each in judged if each in row.cells] or list(numbers)
    if not report.status and not any(map(numbers.get, telling)):
        return (
            "failed",
            f"the row has no measurement: {', '.join(telling) or 'every column'} is 0 or empty",
        )
    return "passed", ""
