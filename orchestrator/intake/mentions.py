"""A report names one test many times, each time in part. This makes one test of them."""

import bisect
import posixpath
from dataclasses import dataclass, replace
from enum import IntEnum

from orchestrator.intake.lines import Line
from orchestrator.model.facts import ReportedTest

_MOST_NAMESAKES = 50  # bounds the comparisons among tests of one name


class MentionRole(IntEnum):
    """How a test comes up, from the vaguest to the most certain."""

    ASIDE = 0
    """In passing. It counts only if the report names no test in any other way."""
    NAMED = 1
    """By a name that may be only the start of the real one, as after `-k`."""
    TRACED = 2
    """With the file that defines it, which need not be the file that runs it."""
    RUN = 3
    FAILED = 4
    LISTED = 5


@dataclass(slots=True)
class _Mention:
    test: ReportedTest
    role: MentionRole
    place: tuple[int, int]


class Mentions:
    """Every place where a report names a test."""

    def __init__(self) -> None:
        self._mentions: dict[ReportedTest, _Mention] = {}
        self._passed: set[tuple[str | None, str | None]] = set()
        self._ceilings: dict[int, MentionRole | None] = {}

    def limit(self, line: Line, most: MentionRole | None) -> None:
        """What is read from this line later counts for no more than that, or not at all."""
        self._ceilings[line.number] = most

    def add(self, test: ReportedTest, role: MentionRole, line: Line) -> None:
        if (most := self._ceilings.get(line.number, role)) is None:
            return
        role = min(role, most)
        if test.file and "\\" in test.file:
            test = replace(test, file=test.file.replace("\\", "/"))
        place = (line.number, len(self._mentions))
        known = self._mentions.setdefault(test, _Mention(test, role, place))
        known.role, known.place = max(known.role, role), min(known.place, place)

    def passed(self, test_class: str | None, name: str | None, line: Line) -> None:
        """That it passes for someone who replies says nothing about the report."""
        if not line.is_reply:
            self._passed |= {(test_class, name), (None, name)}

    def merged(self, struck: "Mentions") -> list[ReportedTest]:
        withdrawn = {(test.test_class, test.name) for test in struck._mentions if test.name}
        withdrawn |= {(None, name) for _, name in withdrawn}
        mentions = [
            each
            for each in self._mentions.values()
            if (each.role >= MentionRole.FAILED or _key(each) not in self._passed)
            and (each.role == MentionRole.LISTED or _key(each) not in withdrawn)
        ]
        modules = {name(each)[:-3] for each in mentions for name in (_base, _origin)}
        mentions = [
            each
            for each in mentions
            if each.test.name not in modules
            or each.test.test_class
            or each.test.file
            or each.role > MentionRole.NAMED
        ]
        tests = _without_abbreviations(_united([each for each in mentions if each.test.name]))
        files = _united([each for each in mentions if not each.test.name])
        tests = [each for each in tests if each.role > MentionRole.ASIDE] or (
            [] if any(each.role >= MentionRole.FAILED for each in files) else tests
        )
        whole = _whole_files(files, tests)
        return [each.test for each in sorted(tests + whole, key=lambda each: each.place)]


def _key(mention: _Mention) -> tuple[str | None, str | None]:
    return mention.test.test_class, mention.test.name


def _base(mention: _Mention) -> str:
    return posixpath.basename(mention.test.file or "")


def _origin(mention: _Mention) -> str:
    """torch-xpu-ops runs the tests of PyTorch's test_x.py from its own test_x_xpu.py."""
    return _base(mention).replace("_xpu.py", ".py")


def _united(mentions: list[_Mention]) -> list[_Mention]:
    by_name: dict[str, list[_Mention]] = {}
    for each in sorted(mentions, key=lambda each: (-each.role, each.place)):
        namesakes = by_name.setdefault(each.test.name or _base(each), [])
        same = next((one for one in namesakes[:_MOST_NAMESAKES] if _agree(one, each)), None)
        if same is None:
            namesakes.append(each)
            continue
        file = same.test.file or each.test.file
        if each.test.file and each.test.file.endswith(f"/{file}") and ".." not in each.test.file:
            file = each.test.file if each.role >= MentionRole.RUN else file
        test_class = same.test.test_class or each.test.test_class
        same.test = replace(same.test, file=file, test_class=test_class)
        same.place = min(same.place, each.place)
    return [each for namesakes in by_name.values() for each in namesakes]


def _agree(surer: _Mention, other: _Mention) -> bool:
    classes = surer.test.test_class, other.test.test_class
    if all(classes) and classes[0] != classes[1]:
        return False
    is_vaguer = other.role <= MentionRole.TRACED and other.role < surer.role
    if is_vaguer or not surer.test.file or not other.test.file:
        return True
    if _base(surer) == _base(other):
        folders = {
            (each.test.file or "").rpartition("/")[0].rpartition("/")[2] for each in (surer, other)
        }
        return len(folders - {"", ".", ".."}) < 2 or other.role < MentionRole.RUN
    return _origin(surer) == _origin(other)


def _without_abbreviations(tests: list[_Mention]) -> list[_Mention]:
    """Drops `test_add` where it only stands for `test_add_xpu_float32` or `test_add[1]`."""
    names = sorted(each.test.name or "" for each in tests if each.role > MentionRole.ASIDE)

    def is_extended(start: str) -> bool:
        index = bisect.bisect_right(names, start)
        return index < len(names) and names[index].startswith(start)

    return [
        each
        for each in tests
        if not is_extended(f"{each.test.name}{'' if each.role <= MentionRole.NAMED else '['}")
    ]


def _whole_files(files: list[_Mention], tests: list[_Mention]) -> list[_Mention]:
    """A file is reported as a whole unless it only says where the named tests are."""
    homeless = [each for each in tests if not each.test.file and not each.test.is_gtest]
    surest = max((each.role for each in files), default=MentionRole.ASIDE)
    homes = [each for each in files if each.role == surest]
    if homeless and len(homes) == 1 and surest < MentionRole.FAILED:
        for each in homeless:
            each.test = replace(each.test, file=homes[0].test.file)
    taken = {_origin(each) for each in tests}
    least = MentionRole.RUN if tests else min(surest, MentionRole.RUN)
    least = MentionRole.FAILED if "" in taken else least
    return [
        each
        for each in files
        if each.role == MentionRole.LISTED or (each.role >= least and _origin(each) not in taken)
    ]
