"""Expected CSVs as expectations."""

import pytest

from orchestrator.errors import InputError
from orchestrator.model.attempt import Attempt
from orchestrator.model.cell import Cell
from orchestrator.model.expectations import ExpectationSource
from orchestrator.model.job import FileRecord, JobRecord
from orchestrator.model.suite import Suite
from orchestrator.verdicts.expected_csv import models_in, read_expected_csv
from orchestrator.verdicts.judge import Judge


def suite(status="accuracy", **params):
    csv = {"file": "r.csv", "status": status}
    return Suite(runner="command", command="x", csv=csv, params=params or {"dtype": ["fp16"]})


def judge(path, of):
    cell = Cell(name="e", environment="e", spec={}, backend={}, suites={"s": of})
    return Judge(cell, "s", read_expected_csv(ExpectationSource(file=str(path)), of), [])


def verdict(path, of, status, entry="M[fp16]"):
    attempt = Attempt(entry, "", of.csv.outcome_of(status), message=status)
    attempt.reason_code = "csv-status" if attempt.has_failed else None
    return judge(path, of).results(entry, FileRecord([""], attempts={"": [attempt]}), "")[0].verdict


@pytest.mark.parametrize(
    ("expected", "status", "by_dtype", "by_status"),
    [
        ("pass", "pass", "ok", "ok"),
        ("pass", "pass_due_to_skip", "ok", "ok"),
        ("pass", "fail_accuracy", "new", "new"),
        ("pass_due_to_skip", "fail_to_run", "new", "new"),
        ("fail_accuracy", "pass", "fixed", "fixed"),
        ("fail_accuracy", "fail_accuracy", "known", "known"),
        ("fail_accuracy", "eager_fail_to_run", "known", "new"),
        ("eager_fail_to_run", "fail_to_run", "known", "new"),
        ("fail_accuracy", "timeout", "new", "new"),
        ("timeout", "timeout", "new", "new"),
        ("", "fail_accuracy", "new", "new"),
    ],
)
def test_each_form_is_judged_as_its_own_project_judges_it(
    tmp_path, expected, status, by_dtype, by_status
):
    path = tmp_path / "e.csv"
    path.write_text(f"name,fp32,fp16\n# a link\nM,pass,{expected}\nM,pass,fail_to_run\n")
    assert verdict(path, suite(), status) == by_dtype
    path.write_text(f"name,accuracy,graph_breaks\n\n\n\nM,{expected},0\n")
    assert verdict(path, suite(), status) == by_status


def test_a_parameter_can_choose_the_file_and_its_models(tmp_path):
    (tmp_path / "infer.csv").write_text("name,fp16\nM,pass\nN,pass")
    (tmp_path / "train.csv").write_text("name,fp16\nM,fail_accuracy")
    path, of = tmp_path / "{mode}.csv", suite(dtype=["fp16"], mode=["infer", "train"])
    entries = models_in(str(path), of)
    assert entries == ["M[fp16-infer]", "N[fp16-infer]", "M[fp16-train]"]
    assert [verdict(path, of, "fail_accuracy", each) for each in entries] == ["new", "new", "known"]


def test_a_model_with_wrong_results_is_expected_to_give_numbers(tmp_path):
    (path := tmp_path / "e.csv").write_text("name,fp16\nM,fail_accuracy\nN,eager_fail_to_run")
    found = [verdict(path, suite(None), "no measurement", f"{each}[fp16]") for each in "MN"]
    assert found == ["new", "known"]


def test_a_model_whose_command_wrote_only_other_rows_is_lost(tmp_path):
    (path := tmp_path / "e.csv").write_text("name,fp16\nM,pass\nNotInTheSuite,pass")
    record = JobRecord({"M[fp16]": FileRecord(["Other[fp16]"])})
    assert [each.last.id for each in judge(path, suite()).lost(record, True)] == ["M[fp16]"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model,fp16\nM,pass", "has no column 'name'"),
        ("name,fp32\nM,pass", "has no column 'fp16' or 'accuracy'"),
        ("name,fp16\n,pass", "e.csv:2: the row has no id"),
    ],
)
def test_what_is_missing_is_named(tmp_path, text, cause):
    (path := tmp_path / "e.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        judge(path, suite())


def test_a_row_is_lost_once_every_entry_that_might_write_it_has_run(tmp_path):
    (path := tmp_path / "e.csv").write_text("name,fp16\nA,pass\nB,pass\nC,pass")
    row = Attempt("rest[fp16]", "B[fp16]", "passed")
    record = JobRecord({row.file: FileRecord([row.name], attempts={row.name: [row]})})

    def lost(*entries):
        of = suite().model_copy(update={"tests": entries})
        return [each.last.id for each in judge(path, of).lost(record, is_whole=False)]

    assert lost("A", "rest") == ["rest::C[fp16]"]
    assert lost("A", "rest", "more") == []
