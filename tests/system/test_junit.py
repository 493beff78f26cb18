"""Other programs' JUnit files."""

import io

import pytest

from orchestrator.errors import InputError
from orchestrator.system.junit import NotJUnit, read_cases

# As CTest 3.25 writes them.
CTEST = """<testsuite name="(empty)" tests="4" failures="1" disabled="1" skipped="2">
<testcase name="a" classname="a" status="fail"><failure message=""/></testcase>
<testcase name="b" classname="b" status="notrun"><skipped message="Unable to find executable"/></testcase>
<testcase name="c" classname="c" status="notrun"><skipped message="SKIP_RETURN_CODE=77"/></testcase>
<testcase name="d" classname="d" status="disabled"/>
</testsuite>"""


def read(text):
    cases = read_cases(io.BytesIO(text.encode()), "r.xml")
    return [(f"{case.classname}::{case.name}", case.outcome) for case in cases]


def test_a_test_that_ctest_could_not_start_has_not_run():
    assert [outcome for _, outcome in read(CTEST)] == ["failed", "not-run", "skipped", "skipped"]


@pytest.mark.parametrize(
    "text",
    [
        '<testsuite name="S"><error message="no device"/>{}</testsuite>',
        '<testsuites><testsuite name="S">{}<failure>leak</failure></testsuite></testsuites>',
        '<testsuite name="S" errors="1">{}</testsuite>',
        '<testsuites name="S"><error/><testsuite><testsuite>{}</testsuite></testsuite></testsuites>',
    ],
)
def test_a_failure_of_the_suite_is_a_case_of_its_own(text):
    cases = read(text.format('<testcase classname="S" name="a"/>'))
    assert cases == [("S::a", "passed"), ("S::(suite)", "failed")]


def test_a_file_that_is_cut_anywhere_is_an_error_and_no_other_kind_of_xml():
    whole = f'<?xml version="1.0" encoding="UTF-8"?>\n<!-- made by ctest -->\n{CTEST}'
    for length in range(len(whole)):
        with pytest.raises(InputError) as caught:
            read(whole[:length])
        assert not isinstance(caught.value, NotJUnit), whole[:length]
