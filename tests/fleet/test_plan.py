"""Reading a plan file."""

import pytest

from orchestrator.errors import InputError
from orchestrator.fleet.plan import read_plan


@pytest.mark.parametrize("text", ["", "[]", '{"include": []}', '{"include": [{"cell": 1}]}'])
def test_a_file_that_is_no_plan(tmp_path, text):
    (path := tmp_path / "plan.json").write_text(text)
    with pytest.raises(InputError, match=r"plan\.json"):
        read_plan(path)
