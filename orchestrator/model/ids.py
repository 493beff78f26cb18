"""Test ids: `file::Class::name[params]`, or a file alone."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

WHOLE_SUITE = "."
"""Stands for a suite's folder where a file is expected, as when the search for files fails."""

EXIT_SCOPE, SETUP_SCOPE, SUITE_SCOPE = "(exit)", "(setup)", "(suite)"
_SCOPE = re.compile(r"(?:^|::)(\((?:setup|teardown|session teardown|exit|suite)\))$")
_OUTCOMES = "FAILED|ERROR|PASSED|SKIPPED|XFAIL|XPASS|RERUN|SUBFAILED"
_OUTCOME_BEFORE = re.compile(
    rf"^(?:\[gw\d+\] +)?(?:\[ *\d+%\] +)?(?:{_OUTCOMES})"
    r"(?:\[.*?\](?: \(.*?\))?|\(.*?\))? +(?:\[[\d.]+s\] +)?"
)
_ID = r"([^\[]+?(?:\[.*?\])?)"
_BEFORE_MESSAGE = re.compile(rf"{_ID} (?:-|<-) ")
_BEFORE_OUTCOME = re.compile(rf"{_ID} (?:<- |(?:{_OUTCOMES})\b)")


def scope_of(name: str) -> str | None:
    """The last part of a name or an id such as `TestA::(teardown)`, which stands for no test."""
    match = name.endswith(")") and _SCOPE.search(name)
    return match[1] if match else None


def tests_around(name: str) -> str:
    """What must run to reach this name: itself, or the class or the file (empty) of a scope."""
    return _SCOPE.sub("", name)


def is_incidental(result_id: str, asked: Sequence[str]) -> bool:
    """Whether a result says nothing about the ids that `repro` or `bisect` was asked for."""
    if result_id in asked or "::" not in result_id or not all("::" in each for each in asked):
        return False
    # The tests of a scope run only to reach it. A crash at the exit may follow any test.
    return bool(asked) and (all(map(scope_of, asked)) or scope_of(result_id) == EXIT_SCOPE)


def split_suffix(text: str) -> tuple[str, str]:
    """`Bert[float32]` is the entry `Bert` at the point `[float32]` of a suite's `params`."""
    at = text.rfind("[") if text.endswith("]") else 0
    return (text[:at], text[at:]) if at > 0 else (text, "")


def join_id(file: str, name: str) -> str:
    return f"{file}::{name}" if name else file


def split_id(test_id: str) -> tuple[str, str]:
    file, _, name = test_id.partition("::")
    return file, name


def covers(pattern: str, file: str) -> bool:
    """Whether a file, a folder or a pattern in the matrix stands for this file."""
    return (
        pattern in (file, WHOLE_SUITE)
        or file.startswith(f"{pattern}/")
        or fnmatchcase(file, pattern)
    )


def with_suffix(file: str, name: str, suffix: str) -> str:
    """The id of a row of the entry `file` at this point. The suffix stands once, at the end."""
    return f"{file.removesuffix(suffix)}::{name.removesuffix(suffix)}{suffix}"


def normal_id(text: str) -> str:
    """An id as people type it, with the file spelt as in the results."""
    file, name = split_id(text.strip())
    return join_id(posixpath.normpath(file.replace("\\", "/")), name)


def printed_id(text: str) -> str:
    """The id in a line of pytest's, such as `FAILED a.py::test_b - Error` or `a.py::test_b PASSED`."""
    text, is_summary = _OUTCOME_BEFORE.subn("", text.strip())
    if match := (_BEFORE_MESSAGE if is_summary else _BEFORE_OUTCOME).match(text):
        text = match[1]
    return normal_id(text)


def spellings(file: str, folder: str) -> list[str]:
    """What a path can be from a suite's folder. pytest prints it from a folder above, or whole."""
    parts = [part for part in folder.replace("\\", "/").split("/") if part not in ("", ".")]
    found = [file]
    given = [part for part in file.split("/") if part not in ("", "..")]
    for up in range(1, len(parts) + 1):
        below, shared = parts[-up:], 0
        while shared < min(up, len(given) - 1) and below[shared] == given[shared]:
            shared += 1
        found.append("/".join([*[".."] * (up - shared), *given[shared:]]))
    return list(dict.fromkeys(sorted(found, key=lambda each: each != file and ".." in each)))


def name_parts(name: str) -> list[str]:
    """The classes, then the test's own name. Parameters may hold `::` themselves."""
    plain, bracket, parameters = name.partition("[")
    parts = plain.split("::")
    parts[-1] += bracket + parameters
    return parts


def selectors_of(name: str) -> list[str]:
    """Everything that selects this test on pytest's command line, after the file."""
    parts = name.partition("[")[0].split("::")
    return [name, *("::".join(parts[:count]) for count in range(1, len(parts) + 1))]


def keyword_names(file: str, name: str) -> list[str]:
    """What `-k` looks at."""
    return [part.lower() for part in (*file.split("/"), *name_parts(name))]


def junit_names(path: str, name: str) -> tuple[str, str]:
    """`classname` and `name` as pytest writes them. `path` is relative to pytest's rootdir."""
    module = path.replace("/", ".").removesuffix(".py")
    if not name:
        return "", module
    *classes, own = name_parts(name)
    return ".".join(filter(None, [module, *classes])), own
