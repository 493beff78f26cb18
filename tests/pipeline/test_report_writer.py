"""Writing all the reports of a run folder."""

from orchestrator.pipeline.report_writer import write_reports
from orchestrator.runs.folder import RunFolder
from support.journals import failed, write_run


def test_reports_do_not_depend_on_where_they_were_written(tmp_path):
    write_reports(write_run(here := tmp_path / "here", {("e", "s"): [failed("test_it", "no")]}))
    before = [(here / name).read_bytes() for name in ("report.html", "summary.md")]
    write_reports(RunFolder.open(there := here.rename(tmp_path / "there")))
    assert [(there / name).read_bytes() for name in ("report.html", "summary.md")] == before
