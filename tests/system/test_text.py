"""Lists that are cut say how much is left out."""

from orchestrator.system.text import first_lines, first_names


def test_only_a_list_that_is_too_long_counts_its_rest():
    names = list(map(str, range(1500)))
    assert first_names(names[:2], 2) == "0, 1" and first_names([], 2) == ""
    assert first_names(names, 2) == "0, 1 and 1,498 more"
    assert first_lines(names[:2], 2) == ["0", "1"]
    assert first_lines(names[:3], 2) == ["0", "1", "and 1 more"]
