"""Reading JUnit files as one side of a comparison."""

import pytest

from orchestrator.errors import InputError
from orchestrator.pipeline.result_sets import read_result_set


def junit(*cases):
    inside = "".join(f'<testcase classname="A" name="test">{each}</testcase>' for each in cases)
    return f'<testsuite name="s">{inside}</testsuite>'


@pytest.mark.parametrize(
    ("files", "outcome"),
    [
        ([junit("<failure/>", "")], "passed"),
        ([junit("<failure/>"), junit("")], "failed"),
        ([junit(""), junit("<error/>"), "<coverage/>"], "failed"),
        ([junit(""), junit("<skipped/>")], "passed"),
        ([f"<testsuites><testsuite>{junit('<failure/>')}</testsuite></testsuites>"], "failed"),
    ],
)
def test_a_case_that_junit_files_list_twice(tmp_path, files, outcome):
    for number, text in enumerate(files):
        (tmp_path / f"{number}.xml").write_text(text)
    assert read_result_set(tmp_path).cells[""]["", "A::test"].outcome == outcome


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is not a JUnit file"),
        ("<html/>", "is not a JUnit file"),
        (junit("")[:-5], "is a damaged JUnit file"),
        (junit(), "contains no run and no JUnit test case"),
    ],
)
def test_a_side_that_cannot_be_read(tmp_path, text, words):
    (path := tmp_path / "side.xml").write_text(text)
    with pytest.raises(InputError, match=words):
        read_result_set(path)
