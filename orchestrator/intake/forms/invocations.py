"""Commands that run tests, among them the one under PyTorch's "To execute this test"."""

import re

from orchestrator.intake.findings import Findings
from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import Role
from orchestrator.intake.vocabulary import (
    TEST_FILE,
    TEST_NAME,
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
            found.tests.add(ReportedTest(None, name[1], name[2], is_gtest=True), Role.RUN, line)
    is_script = words[0].endswith(".py") and ("/" in words[0] or "-k" in words)
    if not is_script and not _LAUNCHER.fullmatch(words[0]):
        return bool(filters)
    pairs = list(zip(["", *words], words, strict=False))
    is_pytest = any("pytest" in word for word in words[:3])
    files = [
        word
        for before, word in pairs
        if re.fullmatch(TEST_FILE, word)
        if before not in _TAKES_A_FILE or (before == "-x" and is_pytest)
    ]
    if any(word.endswith("run_test.py") for word in words):
        included = (word for before, word in pairs if before in ("-i", "--include"))
        files += [f"test/{word.removesuffix('.py')}.py" for word in included]
    file = files[0] if len(files) == 1 else None
    tests = _selected(pairs)
    for test, role in tests:
        found.tests.add(ReportedTest(test.file or file, test.test_class, test.name), role, line)
    for each in () if tests else files:
        found.tests.add(ReportedTest(each, None, None), Role.RUN, line)
    is_build = any(word.endswith("setup.py") or "build" in word[:5] for word in words[1:3])
    return not is_build and (is_pytest or bool(tests) or any(".py" in word for word in words))


def _selected(pairs: list[tuple[str, str]]) -> list[tuple[ReportedTest, Role]]:
    tests = []
    for before, word in pairs:
        is_keyword = before == "-k" or word.startswith("-k")
        expression = word.removeprefix("-k").removeprefix("=") if is_keyword else word.rstrip(".,")
        terms = expression.split() if is_keyword else [expression]
        if "not" in terms:
            continue
        classes = [term for term in terms if re.fullmatch(r"Test\w+", term)]
        test_class = classes[0] if len(classes) == 1 and "or" not in terms else None
        for term in terms:
            if dotted := _DOTTED.fullmatch(term):
                # PyTorch prints this form with the file that defines the test.
                tests.append((from_dotted(dotted[1], dotted[2]), Role.TRACED))
            elif is_keyword and re.fullmatch(TEST_NAME, term):
                tests.append((ReportedTest(None, test_class, term), Role.NAMED))
    return tests
