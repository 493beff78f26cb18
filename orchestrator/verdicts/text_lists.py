"""Skip lists that are plain text: `Cases:` blocks and node ids."""

import re
from collections.abc import Iterable

from orchestrator.errors import InputError
from orchestrator.model.cases import HEADING, CaseLine, block_lines, parse_case
from orchestrator.model.ids import normal_id
from orchestrator.verdicts.entries import (
    OTHER_FORMAT,
    Expectation,
    ExpectationList,
    Flaw,
    checked_pattern,
)

_COMMENT = re.compile(r"""\s+#(?![^\[]*\]|.*"\]@regexp).*""")
_REGEXP = re.compile(r"""[^\[]+::[^\[]+\[r"(.*)"\]@regexp""")
_TEST_NAME = re.compile(r"[^\W\d][^,\[]*(\[.*\])?")


def plain_lines(text: str) -> Iterable[tuple[int, str]]:
    lines = enumerate((line.strip() for line in text.split("\n")), 1)
    return [(number, line) for number, line in lines if line and not line.startswith(("#", "~~"))]


def _names_a_test(case: CaseLine | None) -> bool:
    if case is None or not _TEST_NAME.fullmatch(case.name):
        return False
    is_dotted = bool(re.search(r"\.[^\W\d]", case.classname)) and not case.classname.endswith(".py")
    return is_dotted or "test" in case.name.lower()


def looks_like_cases(text: str, file: str) -> bool:
    """Refuses any other table, whose rows would be entries that never apply."""
    if any(map(HEADING.match, text.split("\n"))):
        return True
    lines = list(plain_lines(text))
    if not lines or not parse_case(*lines[0]) or "::" in lines[0][1].partition(",")[0]:
        return False
    others = [line for line in lines if not _names_a_test(parse_case(*line))]
    if 2 * len(others) >= len(lines):
        raise InputError(
            f"{file}:{others[0][0]}: expected SUITE,CLASS,NAME, but found '{others[0][1][:100]}'",
            "A CSV of cases has no header, and its lines look like `op_ut,test_a.TestA,test_b`."
            f" If this file is such a CSV, set `format: cases`. {OTHER_FORMAT}",
        )
    return True


def case_entry(case: CaseLine, file: str) -> Expectation:
    return Expectation("case", case.name, file, case.line, "fail", case.classname, case.suite)


def read_cases(text: str, file: str, is_ours: bool = True) -> ExpectationList:
    """In a file of the user's own, a line that is no case is a mistake. In an issue it is prose."""
    listing, has_heading = ExpectationList(), any(map(HEADING.match, text.split("\n")))
    for number, line in block_lines(text) if has_heading or not is_ours else plain_lines(text):
        if case := parse_case(number, line):
            listing.entries.append(case_entry(case, file))
        elif is_ours and not has_heading:
            raise InputError(
                f"{file}:{number}: expected SUITE,CLASS,NAME, but found '{line[:100]}'"
            )
        else:
            listing.flaws.append(
                Flaw(file, number, line, "dead", "the line does not have the form SUITE,CLASS,NAME")
            )
    return listing


def node_id_entry(text: str, file: str, line: int) -> Expectation:
    entry = Expectation("node-id", normal_id(text), file, line, "skip")
    if text.endswith("@regexp"):
        if not (match := _REGEXP.fullmatch(text)):
            raise InputError(
                f"""{file}:{line}: expected FILE::NAME[r"PATTERN"]@regexp, but found '{text[:100]}'"""
            )
        entry.parameters = checked_pattern(match[1] or ".*", f"{file}:{line}")
    elif "::" not in text and not re.fullmatch(r"[^,;\t]+\.py|[\w./\\-]+", text):
        raise InputError(
            f"{file}:{line}: expected a test id such as test_a.py::TestA::test_b, but found '{text[:100]}'",
            f"If the file is not a list of test ids, set its `format`. For patterns, use a rules file. {OTHER_FORMAT}",
        )
    return entry


def read_node_ids(text: str, file: str) -> ExpectationList:
    return ExpectationList(
        [node_id_entry(_COMMENT.sub("", line), file, number) for number, line in plain_lines(text)]
    )
