"""report.html as a file: its size and its headline."""

import base64
import random
import re

from orchestrator.pipeline.report_writer import write_reports
from support.journals import failed, write_run


def test_the_page_stays_small_under_output_that_does_not_compress(tmp_path):
    noise = random.Random(0)
    attempts = [
        failed(
            f"test_{n}", "Out of memory", output=base64.b64encode(noise.randbytes(12_000)).decode()
        )
        for n in range(700)
    ]
    write_reports(write_run(tmp_path, {("e", "s"): attempts}))
    page = (tmp_path / "report.html").read_text("utf-8")
    assert 7_000_000 < len(page.encode()) < 10_000_000
    assert re.search(r"output of \d+ of\s+the 700 tests that failed", page)


def test_a_run_in_which_nothing_started_has_a_page(tmp_path):
    write_reports(write_run(tmp_path, {("e", "s"): []}, problems={"e": "there is no driver"}))
    assert "<h1>Incomplete: e: there is no driver.</h1>" in (tmp_path / "report.html").read_text(
        "utf-8"
    )
