"""Bisects one pin: over a source's commits, or over a package's published versions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from orchestrator.commands.bisect.search import narrow
from orchestrator.commands.bisect.steps import Point, StepRunner
from orchestrator.errors import InputError
from orchestrator.locking.locker import Locker
from orchestrator.locking.pin_update import PinUpdater
from orchestrator.model.cell import Cell
from orchestrator.model.lock import Lock, differences
from orchestrator.model.ports import Say
from orchestrator.pipeline.locks import target_platform_of
from orchestrator.system.git_history import CommitHistory
from orchestrator.system.text import counted


@dataclass(frozen=True)
class Conclusion:
    """What a bisection found."""

    pin: str | None
    candidates: list[str]
    """One of them is the culprit. Empty where only the pin is known."""
    last_good: str = ""
    subject: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def culprit(self) -> str | None:
        return self.candidates[0] if self.pin and len(self.candidates) == 1 else None


def search(points: Sequence[Point], noun: str, runner: StepRunner, say: Say) -> tuple[int, int]:
    def is_bad(place: int, suspects: int) -> bool | None:
        steps = counted((suspects - 1).bit_length(), "step")
        say(
            "bisect", f"{counted(suspects, noun)} left, about {steps}: trying {points[place].label}"
        )
        return runner.is_bad(points[place])

    return narrow(len(points), is_bad)


class PinRange:
    """Moves one pin of a cell's lock."""

    def __init__(
        self, cell: Cell, lock: Lock, locker: Locker, runner: StepRunner, say: Say
    ) -> None:
        self._cell, self._lock, self._locker = cell, lock, locker
        self._runner, self._say = runner, say
        self.known: dict[str, Point] = {}
        """Commits or versions that were tried in another way, by swapping two runs' pins."""

    @cached_property
    def updater(self) -> PinUpdater:
        target = target_platform_of(
            self._cell, self._locker.offline, self._say, image=self._lock.image
        )
        return PinUpdater(self._cell, self._lock, self._locker, target)

    def over_versions(self, name: str, good: str, bad: str) -> Conclusion:
        def point(version: str) -> Point:
            lock = partial(self.updater.package, name, version)
            return self.known.get(version) or Point(f"{name} {version}", self._cell, lock)

        if not self.known:
            self._runner.check_ends(point(good), point(bad))
        versions = self._runner.state.listed(
            f"versions of {name}", lambda: self.updater.versions_between(name, good, bad)
        )
        return self._conclude(name, name, versions, "version", point)

    def over_commits(self, name: str, good: str, bad: str) -> Conclusion:
        history = CommitHistory(self._cell.spec.sources[name].url, self._locker.offline)

        def point(commit: str) -> Point:
            lock = partial(self.updater.source, name, commit)
            return self.known.get(commit) or Point(f"{name} {commit[:12]}", self._cell, lock)

        def line_to(tip: str, excluding: str) -> list[str]:
            key = f"{excluding}..{tip}"
            return self._runner.state.listed(key, lambda: history.line_to(tip, excluding))

        commits = line_to(bad, good)
        if not self.known:
            if commits == [bad] and bad in line_to(good, bad)[:1]:
                raise InputError(
                    f"the bad commit, {bad[:12]}, comes before the good one, {good[:12]}",
                    "Swap --good and --bad.",
                )
            self._runner.check_ends(point(good), point(bad))
        if len(commits) < 2 or (
            commits[0] != good and self._runner.is_bad(point(commits[0])) is not False
        ):
            note = (
                f"{bad[:12]} does not come after {good[:12]}, and the test does not pass at "
                f"{commits[0][:12]}, where their histories diverge. Bisect from an older good commit."
            )
            return Conclusion(name, [], notes=[note])
        while True:
            found = self._conclude(name, f"source {name}", commits, "commit", point)
            if not found.culprit:
                return found
            culprit = history.describe(found.culprit)
            found = replace(found, subject=culprit.subject)
            if len(culprit.parents) != 2:
                return found
            # A merge is to blame itself only if the branch that it brings in is not.
            commits = line_to(culprit.parents[1], culprit.parents[0])
            ends = ((commits[-1], True), (commits[0], False))
            if not all(self._runner.is_bad(point(commit)) is is_bad for commit, is_bad in ends):
                return found

    def _conclude(
        self, name: str, pin: str, values: list[str], noun: str, point: Callable[[str], Point]
    ) -> Conclusion:
        points = list(map(point, values))
        good, bad = search(points, noun, self._runner, self._say)
        before, after = (self._runner.state.record.steps[points[at].label] for at in (good, bad))
        notes = self._runner.how_it_fails(points[bad])
        old, new = ({**each.lock.pins(), pin: ""} if each.lock else {} for each in (before, after))
        if moved := differences(old, new):
            notes.append(
                f"These pins changed at the same step, and may be the cause: {', '.join(moved)}"
            )
        return Conclusion(name, values[good + 1 : bad + 1], values[good], notes=notes)
