"""Skip lists that are text or JSON: `Cases:` blocks, node ids, and PyTorch's disabled tests."""

import json
import re
from collections.abc import Iterable

from orchestrator.errors import InputError
from orchestrator.model.cases import HEADING, CaseLine, block_lines, parse_case
from orchestrator.model.ids import normal_id
from orchestrator.verdicts.entries import Expectation, ExpectationList, Flaw

_DISABLED = re.compile(r"\s*(\S.*?) +\((?:[\w.]*\.)?(\w+)\)\s*")
_TEST_NAME = re.compile(r"[^\W\d][^,\[]*(\[.*\])?")


def _plain_lines(text: str) -> Iterable[tuple[int, str]]:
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
    lines = list(_plain_lines(text))
    if not lines or not parse_case(*lines[0]) or "::" in lines[0][1].partition(",")[0]:
        return False
    others = [line for line in lines if not _names_a_test(parse_case(*line))]
    if 2 * len(others) >= len(lines):
        raise InputError(
            f"{file}:{others[0][0]}: expected SUITE,CLASS,NAME, but found '{others[0][1][:100]}'",
            "A CSV of cases has no header, and lines like `op_ut,test_a.TestA,test_b`."
            " If this file is one, give `format: cases`.",
        )
    return True


def read_cases(text: str, file: str, is_ours: bool = True) -> ExpectationList:
    """In a file of the user's own, a line that is no case is a mistake. In an issue it is prose."""
    listing, has_heading = ExpectationList(), any(map(HEADING.match, text.split("\n")))
    for number, line in block_lines(text) if has_heading or not is_ours else _plain_lines(text):
        if case := parse_case(number, line):
            listing.entries.append(
                Expectation("case", case.name, file, number, "fail", case.classname, case.suite)
            )
        elif is_ours and not has_heading:
            raise InputError(
                f"{file}:{number}: expected SUITE,CLASS,NAME, but found '{line[:100]}'"
            )
        else:
            listing.flaws.append(Flaw(file, number, line, "dead", "it is not SUITE,CLASS,NAME"))
    return listing


def read_node_ids(text: str, file: str) -> ExpectationList:
    listing = ExpectationList()
    for number, line in _plain_lines(text):
        test_id = re.sub(r"\s+#(?![^\[]*\]).*", "", line)
        path = test_id.partition("::")[0]
        if test_id.endswith("@regexp") or (
            "::" not in test_id and not re.fullmatch(r"[^,;\t]+\.py|[\w./\\-]+", path)
        ):
            raise InputError(
                f"{file}:{number}: expected a test id such as test_a.py::TestA::test_b, but found '{line[:100]}'",
                "If this is no list of ids, give its `format`. For patterns, use rules.",
            )
        listing.entries.append(Expectation("node-id", normal_id(test_id), file, number, "skip"))
    return listing


def read_disabled(text: str, file: str) -> ExpectationList:
    try:
        pairs = json.loads(text, object_pairs_hook=lambda pairs: tuple(pairs))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{file}:{getattr(error, 'lineno', 1)}: this is not valid JSON: {getattr(error, 'msg', error)}"
        ) from None
    if not isinstance(pairs, tuple):
        raise InputError(f'{file}:1: expected {{"NAME (__main__.CLASS)": [URL, [PLATFORMS]]}}')
    listing, position, line = ExpectationList(), 0, 1
    keys = re.compile(r'"((?:[^"\\]|\\.)*)"(\s*:)?')
    places = (match.start() for match in keys.finditer(text) if match[2])
    for (key, value), start in zip(pairs, places, strict=False):
        line, position = line + text.count("\n", position, start), start
        is_pair = isinstance(value, list) and len(value) == 2 and isinstance(value[1], list | str)
        if not is_pair:
            raise InputError(
                f"{file}:{line}: the value of '{key[:100]}' must be [URL, [PLATFORMS]]"
            )
        if not (match := _DISABLED.fullmatch(key)):
            # PyTorch passes over such a key too.
            listing.flaws.append(Flaw(file, line, key, "dead", "it is not `NAME (__main__.CLASS)`"))
            continue
        platforms = [str(each) for each in ([value[1]] if isinstance(value[1], str) else value[1])]
        listing.entries.append(
            Expectation(
                "disabled",
                match[1],
                file,
                line,
                "skip",
                match[2],
                reason=str(value[0] or ""),
                platforms=platforms,
            )
        )
    return listing
