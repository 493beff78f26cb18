"""How a script's end and output compare with its symptom. The scripts really run."""

import subprocess
import sys

import pytest

from orchestrator.execution.runners.script import RUNNER
from orchestrator.model.attempt import Attempt
from orchestrator.model.suite import Suite

SAME, UNDECIDED, LACKING = "as-reported", "nothing-to-compare", "incomplete-script"
SHAPES = "RuntimeError: The size of tensor a (2) must match the size of tensor b (3)"


def attempt_of(tmp_path, code, symptom):
    (tmp_path / "a.py").write_text(code)
    ran = subprocess.run(
        [sys.executable, "-uIS", "a.py"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    outcome = "crashed" if ran.returncode < 0 else "failed" if ran.returncode else "passed"
    whole = Attempt("a.py", "", outcome, output=ran.stdout)
    whole.reason_code = "exit-status" if outcome == "failed" else None
    suite = Suite(runner="script", command=["python"], symptom=symptom)
    (attempt,) = RUNNER.attempts_of(suite, whole, ran.returncode, {})
    return attempt


@pytest.mark.parametrize(
    ("code", "symptom", "outcome", "reason"),
    [
        ("{}[1]", {"errors": "KeyError"}, "failed", SAME),
        ("[][1]  # KeyError", {"errors": "KeyError"}, "failed", None),
        ("", {"errors": "KeyError"}, "passed", None),
        (
            f"raise RuntimeError({SHAPES[14:].replace('3', '7')!r})",
            {"errors": SHAPES},
            "failed",
            SAME,
        ),
        (f"raise NotImplementedError({SHAPES[14:]!r})", {"errors": SHAPES}, "failed", SAME),
        ("raise RuntimeError('No CUDA GPUs are available')", {"errors": SHAPES}, "failed", None),
        (
            "raise RuntimeError('`mul` is not there')",
            {"errors": "RuntimeError: `add` is not there"},
            "failed",
            None,
        ),
        ("", {"errors": "KeyError", "may_hide_fault": True}, "passed", UNDECIDED),
        ("print('need 2 cards'); raise SystemExit(1)", {"checks_itself": True}, "failed", LACKING),
        ("print('before'); print('after')", {"output": "before"}, "passed", UNDECIDED),
        ("print('cores 2'); print(3)", {"output": ["cores 64", "3"]}, "passed", UNDECIDED),
        ("print('cpu 3'); print('torch 2.8.0')", {"output": "xpu 3"}, "failed", SAME),
        ("model()", {"errors": SHAPES}, "failed", LACKING),
        ("import unheard_of", {}, "failed", LACKING),
        ("x = (1 2)", {"checks_itself": True}, "failed", LACKING),
        ("import nope", {"errors": "ModuleNotFoundError: No module named 'nope'"}, "failed", SAME),
        ("assert 1 == 2", {"checks_itself": True}, "failed", SAME),
        ("import sys; sys.exit(1)", {"checks_itself": True}, "failed", SAME),
        (
            "import unittest\nunittest.TestCase().assertTrue(0)",
            {"checks_itself": True},
            "failed",
            SAME,
        ),
        ("assert 1 == 2", {"checks_itself": True, "errors": SHAPES}, "failed", None),
        ("1 / 0\nassert 1", {"checks_itself": True}, "failed", None),
        ("assert 1", {"checks_itself": True}, "passed", None),
        ("import os; os.kill(os.getpid(), 9)", {"crashes": True}, "crashed", SAME),
        ("import os; os.kill(os.getpid(), 9)", {"errors": SHAPES}, "crashed", None),
        ("print(1)", {}, "passed", UNDECIDED),
        ("print('t([0.0,\\n 2.])')", {"output": "t([0., 2.], device='mps:0')"}, "failed", SAME),
        ("print('t([0., 1.])')", {"output": "t([0., 2.])"}, "passed", None),
        ("print('t([0., 2., 2.])')", {"output": "t([0., 2.])"}, "passed", UNDECIDED),
        ("print(10)", {"output": "0"}, "passed", None),
        ("print(True); print(False)", {"output": ["False", "True"]}, "passed", None),
        ("print('diff 0.1')", {"output": "diff 0.5", "varies": True}, "passed", UNDECIDED),
        ("print('0.1 True')", {"output": "0.5 False", "varies": True}, "passed", None),
        ("print('cpu 1')", {"output": ["cpu 1", "gpu 2"]}, "passed", UNDECIDED),
        ("print('one')", {"output": ["one", "KeyError: 1"]}, "passed", None),
    ],
)
def test_only_the_reported_fault_counts(tmp_path, code, symptom, outcome, reason):
    attempt = attempt_of(tmp_path, code, symptom)
    assert (attempt.outcome, attempt.reason_code) == (outcome, reason), attempt


def test_without_a_symptom_its_exception_is_the_message_and_its_output_is_kept(tmp_path):
    failed, passed = (attempt_of(tmp_path, f"print('hi')\n{end}", None) for end in ("{}[1]", ""))
    assert (failed.message, failed.output, "line 2" in failed.details) == (
        "KeyError: 1",
        "hi\n",
        True,
    )
    assert (passed.outcome, passed.output, passed.reason_code) == ("passed", "hi\n", None)
