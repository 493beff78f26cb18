"""What the rows of a command's CSV file mean."""

import pytest

from orchestrator.execution.runners import runner_of
from orchestrator.model.attempt import Attempt
from orchestrator.model.suite import Suite

CLEAN = "name,accuracy,ms\nA,pass,1.5\nB,fail_accuracy,2\n"
MS = {"ms": {"better": "lower"}}


def attempts(content, code=0, metrics=None, **report):
    csv = {"file": "r.csv", "status": "accuracy", **report}
    keys = {"command": "x {dtype}", "tests": ["A"], "params": {"dtype": ["f"]}}
    suite = Suite(runner="command", csv=csv, metrics=metrics or {}, **keys)
    whole = Attempt("A[f]", "", "failed" if code else "passed", message="exit" * bool(code))
    files = {"r.csv": content if isinstance(content, bytes) else content.encode()}
    return runner_of(suite).attempts_of(suite, whole, code, files)


def outcomes(*arguments, **keys):
    return {each.id: each.outcome for each in attempts(*arguments, **keys)}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").rstrip(),
        '# a "comment; really, one\n\n' + CLEAN.replace("\nB", "\n\n  # B fails\n,,\nB"),
        '"name","accuracy","ms",\n"A","PASS","1.5",\n"B","fail_accuracy",2,\n',
        CLEAN.replace("\nB", "\nname,accuracy,ms\nB"),
    ],
)
def test_a_file_as_people_save_it_gives_the_results_of_a_clean_one(content):
    assert [(each.id, each.outcome, each.metrics) for each in attempts(content)] == [
        ("A[f]", "passed", {"ms": 1.5}),
        ("A::B[f]", "failed", {"ms": 2}),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "r.csv is empty"),
        (
            "model,accuracy\nA,pass",
            "no column 'name', which `csv.id` names; its columns are model,",
        ),
        ("name,ms\nA,1", "no column 'accuracy', which `csv.status` names"),
        ("name,accuracy,us\nA,pass,1", "no column 'ms', which `metrics` names"),
        ("name,accuracy,ms\nA,pass,1,2", "r.csv:2: has 4 cells, but there are 3 columns"),
        ('name,accuracy,ms\n\nA,"pas', "r.csv:3: is not CSV, or is cut off"),
        ("name,accuracy,ms\nA", "the row has no status in accuracy"),
        ("name,accuracy,ms\n,pass,1", "r.csv:2: the row has no id in name"),
        ("name,accuracy,ms,ms\nA,pass,1,2", "two columns named 'ms'"),
        ("name,accuracy,ms\nA,pass,nan", "ms is 'nan', which is not a finite number"),
        (CLEAN.encode("utf-32"), "is binary"),
    ],
)
def test_a_file_that_cannot_be_used_fails_the_entry_with_the_cause(content, cause):
    [attempt] = attempts(content, metrics=MS)
    assert (attempt.id, attempt.outcome) == ("A[f]", "failed")
    assert cause in attempt.message


def test_a_header_alone_is_no_pass():
    assert outcomes("name,accuracy\n") == {"A[f]": "not-run"}


def test_a_row_of_zeros_is_a_model_that_did_not_run():
    rows = "name,batch_size,ms\nA,0,0.000000\nB,8,0.5\nC,8,\n"
    assert list(outcomes(rows, status=None, metrics=MS).values()) == ["failed", "passed", "failed"]
    assert list(outcomes("name,accuracy,ms\nA,pass,0", metrics=MS).values()) == ["passed"]


def test_a_failed_command_is_explained_only_by_a_failed_row_and_its_usual_code():
    assert outcomes(CLEAN, code=1) == {"A[f]": "passed", "A::B[f]": "failed"}
    assert outcomes(CLEAN, code=2) == {"A[f]": "failed", "A::B[f]": "failed"}
    assert outcomes("name,accuracy\nA,pass", code=1) == {"A[f]": "failed"}


def test_a_suite_can_name_its_own_statuses():
    rows = "name,accuracy\nA,OK\nB,pass\nC,n/a\nD,timeout"
    found = outcomes(rows, passed="ok", skipped="n/a")
    assert list(found.values()) == ["passed", "failed", "skipped", "timeout"]


def test_rows_are_keyed_by_all_other_columns_and_a_repeated_key_is_numbered():
    rows = "op;shape;dim;ms\nadd;[8, 16];;1\nadd;[8, 16];0;2\nadd;[8, 16];0;3"
    assert list(outcomes(rows, id="*", status=None, metrics=MS)) == [
        "A::op=add,shape=[8, 16][f]",
        "A::op=add,shape=[8, 16],dim=0[f]",
        "A::op=add,shape=[8, 16],dim=0 #2[f]",
    ]
