"""What the readers have found so far. Where two disagree, the better source wins."""

import re
from dataclasses import dataclass, field
from enum import IntEnum

from orchestrator.intake.lines import Line
from orchestrator.intake.mentions import Mentions
from orchestrator.model.facts import Facts

_BUILT_FROM = re.compile(r"\+git([0-9a-f]{7,40})$")


class Reliability(IntEnum):
    """From the least to the most reliable."""

    SERIES = -1
    """A sentence's "PyTorch 2.11", which any exact version beats."""
    PROSE = 0
    TRACE = 1
    """A side effect, such as a path in a traceback."""
    TITLE = 2
    LABEL = 3
    STEP = 4
    TOOL = 5
    """Printed by a program on the machine that failed."""


@dataclass
class Findings:
    """Every claim that a report makes about each fact, with its reliability."""

    tests: Mentions = field(default_factory=Mentions)
    steps: Facts = field(default_factory=Facts)
    """What only the steps can say, so that nothing competes for it."""
    has_run: bool = False
    """Whether the steps read so far ran a test."""
    _claims: dict[tuple[str, str], list[tuple[tuple[bool, int, int], str]]] = field(
        default_factory=dict
    )

    def claim(self, kind: str, value: str, source: Reliability, line: Line, name: str = "") -> None:
        """The report beats its comments, then the better source wins, then the earlier line."""
        if source == Reliability.STEP and value:
            self.undo_steps(kind, name, line)
        if value:
            order = (line.is_reply, -source, line.number)
            self._claims.setdefault((kind, name), []).append((order, value))

    def undo_steps(self, kind: str, name: str, line: Line) -> None:
        """What the last step before the test left is what the test had."""
        if not self.has_run and not line.is_reply and (claims := self._claims.get((kind, name))):
            claims[:] = [each for each in claims if each[0][1] != -Reliability.STEP]

    def package(self, name: str, version: str, source: Reliability, line: Line) -> None:
        if name.lower() in ("torch", "pytorch"):
            self.claim("torch", version, source, line)
        else:
            self.claim("packages", version, source, line, name.lower())

    def best(self, kind: str, name: str = "") -> str | None:
        claims = sorted(self._claims.get((kind, name), []), key=lambda claim: claim[0])
        if not claims:
            return None
        (is_reply, *_), chosen = claims[0]
        for order, value in claims:
            if order[0] == is_reply and _is_fuller(kind, value, chosen):
                chosen = value
        return chosen

    def table(self, kind: str) -> dict[str, str]:
        names = [name for each, name in self._claims if each == kind]
        return {name: value for name in names if (value := self.best(kind, name))}

    def commits(self) -> dict[str, str]:
        commits = self.table("commits")
        if built := _BUILT_FROM.search(self.best("torch") or ""):
            commits.setdefault("pytorch", built[1])
        return commits


def _is_fuller(kind: str, value: str, than: str) -> bool:
    """Whether it says the same more exactly: 3.10.19 for 3.10, or a whole hash for a short one."""
    if kind == "commits":
        return value.startswith(than) and "." not in than
    is_version = kind in ("python", "torch", "packages")
    return is_version and value.startswith((f"{than}.", f"{than}+", f"{than}a"))
