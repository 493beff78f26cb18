"""The reports of a run with hostile names."""

import pytest

from orchestrator.pipeline.report_writer import write_reports
from support.hostile import hostile_run


@pytest.fixture
def hostile(tmp_path):
    return write_reports(hostile_run(tmp_path))
