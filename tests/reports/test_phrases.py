"""The title of a group of failures."""

from orchestrator.pipeline.summary import summarise
from orchestrator.reports.phrases import group_title
from support.journals import failed, write_run


def test_a_group_is_titled_by_its_message_only_if_all_share_it(tmp_path):
    messages = ["waited for 3 s", "waited for 4 s", "exit code 7", "exit code 7"]
    attempts = [failed(f"test_{n}", message) for n, message in enumerate(messages)]
    summary = summarise(write_run(tmp_path, {("e", "s"): attempts}))
    assert [group_title(group) for group in summary.groups] == ["waited for N s", "exit code 7"]
