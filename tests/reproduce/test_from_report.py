"""Turning the facts of a bug report into a cell."""

import json
from pathlib import Path

import pytest

from orchestrator.intake.bug_report import read_facts
from orchestrator.pipeline.repro_runner import cell_of
from orchestrator.reproduce.from_report import plan_of
from orchestrator.reproduce.overrides import Overrides, retargeted
from support.project import ROOT


@pytest.mark.parametrize(
    "sample", sorted((ROOT / "tests/samples/reports").glob("*.md")), ids=lambda path: path.stem
)
def test_every_sample_report_becomes_a_valid_cell(sample):
    facts = json.loads(sample.with_suffix(".json").read_bytes())
    plan = plan_of(read_facts(sample.read_text(encoding="utf-8")), Overrides(), sample.name)
    cell = cell_of(retargeted(plan.reproducer, Overrides())[0], Path("m.yaml"))
    (suite,) = cell.suites.values()
    for test in facts["tests"]:
        assert (test["name"] or test["file"]) in " ".join(
            [*plan.reproducer.tests, suite.select or ""]
        )
