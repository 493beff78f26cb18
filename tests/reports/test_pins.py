"""The table of pins shows the baseline's values."""

from orchestrator.model.lock import pin_changes
from orchestrator.pipeline.summary import summarise
from orchestrator.reports.pins import pin_rows
from support.journals import write_run


def test_an_earlier_value_keeps_its_spaces_and_arrows(tmp_path):
    summary = summarise(write_run(tmp_path, {("e", "s"): []}))
    earlier = summary.facts["e"] | {"CFLAGS": "-O2 -g", "kind": "a -> b"}
    summary.baseline_changes["e"] = pin_changes(earlier, summary.facts["e"])
    rows = {row.name: (row.earlier, row.values) for row in pin_rows(summary, ["e"])}
    assert rows["CFLAGS"] == (["-O2 -g"], [None]) and rows["kind"] == (["a -> b"], ["venv"])
