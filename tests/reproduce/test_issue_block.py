"""Finding a reproducer in the text of an issue."""

import json

import pytest

from orchestrator.reproduce.issue_block import blocks_in
from support.reproducers import reproducer


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("frame", ["Title\n```json\n{}\n```\nThanks", "The reproducer\n{}\nThanks"])
def test_a_pasted_reproducer_is_found_without_its_own_fence(indent, frame):
    tree = reproducer({"top": {"files": {"a.md": {"text": "```\n}\n"}}}}).stored()
    text = frame.format(json.dumps(tree, indent=indent))
    assert [json.loads(each) for each in blocks_in(text)] == [tree]
