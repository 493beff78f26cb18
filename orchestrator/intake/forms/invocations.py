"""Commands that run tests, among them the one under PyTorch's "To execute this test"."""

import re
from collections.abc import Iterator

from orchestrator.intake.claims import Findings, Reliability
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import MentionRole
from orchestrator.intake.vocabulary import (
    PYTHON,
    TEST_FILE,
    TEST_NAME,
    first,
    from_dotted,
)
from orchestrator.model.facts import ReportedTest

_LAUNCHER = re.compile(
    r"(?:.*[/\\])?(?:python[\d.]*|py|pytest|py\.test|torchrun|mpirun|mpiexec|gdb|timeout|uv|numactl)(?:\.exe)?"
)
_DOTTED = re.compile(rf"((?:[\w-]+\.)*\w+)\.({TEST_NAME})")
_TAKES_A_FILE = ("--ignore", "--deselect", "-x", "--exclude")
_GTEST_NAME = re.compile(r"([\w/]+)\.([\w/]+)")


def read_invocation(words: list[str], line: Line, found: Findings) -> bool:
    """Whether the command runs tests or a script. Node ids have a reader of their own."""
    filters = [word.partition("=")[2] for word in words if word.startswith("--gtest_filter=")]
    for pattern in "".join(filters[:1]).partition("-")[0].split(":"):
        if name := _GTEST_NAME.fullmatch(pattern):
            found.tests.add(
                ReportedTest(None, name[1], name[2], is_gtest=True), MentionRole.RUN, line
            )
    is_script = words[0].endswith(".py") and ("/" in words[0] or "-k" in words)
    if not is_script and not _LAUNCHER.fullmatch(words[0]):
        return bool(filters)
    python = first(
        rf"(?:^py -(?:V:)?|(?<![\w.])python){PYTHON}(?:\.exe)? ", " ".join([*words[:2], ""])
    )
    found.claim("python", python, Reliability.TRACE, line)
    words = [word.rstrip(".,)") if ".py" in word[-6:] else word for word in words]
    pairs = list(zip(["", *words], words, strict=False))
    is_pytest = any("pytest" in word for word in words[:3])
    files = [
        word
        for before, word in pairs
        if re.fullmatch(TEST_FILE, word)
        if before not in _TAKES_A_FILE or (before == "-x" and is_pytest)
    ]
    if any(word.endswith("run_test.py") for word in words):
        files = [f"test/{word.removesuffix('.py')}.py" for word in _included(words)] or files
    elif not is_pytest:
        del files[1:]  # Python runs one file, so the sentence has gone on
    file = files[0] if len(files) == 1 else None
    tests = _selected(pairs)
    for test, role in tests:
        found.tests.add(ReportedTest(test.file or file, test.test_class, test.name), role, line)
    for each in () if tests else files:
        found.tests.add(ReportedTest(each, None, None), MentionRole.RUN, line)
    is_build = any(word.endswith("setup.py") or "build" in word[:5] for word in words[1:3])
    return not is_build and (is_pytest or bool(tests) or any(".py" in word for word in words))


def _included(words: list[str]) -> Iterator[str]:
    """run_test.py's option takes every word up to the next option."""
    option = ""
    for word in words:
        if word.startswith("-"):
            option = word
        elif option in ("-i", "--include") and re.fullmatch(r"[\w/.]+", word) and "test" in word:
            yield word
        else:
            option = ""


def _selected(pairs: list[tuple[str, str]]) -> list[tuple[ReportedTest, MentionRole]]:
    tests = []
    for before, word in pairs:
        is_keyword = before == "-k" or word.startswith("-k")
        expression = word.removeprefix("-k").removeprefix("=") if is_keyword else word
        expression = expression.rstrip(".,:" if "(" in expression else ".,:)")
        terms = expression.split() if is_keyword else [expression]
        if "not" in terms:
            continue
        classes = [term for term in terms if re.fullmatch(r"Test\w+", term)]
        test_class = classes[0] if len(classes) == 1 and "or" not in terms else None
        for term in terms:
            if dotted := _DOTTED.fullmatch(term):
                # PyTorch prints this form with the file that defines the test.
                tests.append((from_dotted(dotted[1], dotted[2]), MentionRole.TRACED))
            elif is_keyword and re.fullmatch(TEST_NAME, term):
                tests.append((ReportedTest(None, test_class, term), MentionRole.NAMED))
    return tests
