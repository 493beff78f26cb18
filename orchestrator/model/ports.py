"""The protocols through which one stage uses another's service."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from orchestrator.model.attempt import Attempt

Say = Callable[[str, str], None]
"""Tells the user something: takes a subject, such as a cell's name, and a text."""
Notify = Callable[[str], None]
"""As `Say`, where the subject has been chosen."""


T = TypeVar("T")


class Resolutions(Protocol):
    """The pins that a run has resolved so far."""

    base: Path
    """The folder that relative paths start from."""
    offline: bool

    def once(self, question: object, answer: Callable[[], T]) -> T:
        """Every cell that asks the same gets the same answer."""


@dataclass(frozen=True)
class SkipDecision:
    """What expectations decide about a test before it runs."""

    rule: str
    skip_reason: str | None = None
    tolerance: dict[str, float] | None = None


class Policy(Protocol):
    """What the expectations say while a job runs."""

    @property
    def fallback_messages(self) -> list[str]: ...

    def decisions(self, file: str, path: str, names: Sequence[str]) -> dict[str, SkipDecision]: ...

    def is_new(self, failure: Attempt, path: str) -> bool: ...

    def is_model(self, file: str) -> bool:
        """Whether an expected CSV names this entry, which must then write a row of its own."""

    def is_sticky(self, attempt: Attempt) -> bool:
        """Whether its error would fail every later test of the same process."""


class Journal(Protocol):
    """Where a job records what happens."""

    def listed(self, files: Sequence[str], fingerprint: str = "") -> None: ...

    def collected(
        self, file: str, path: str, tests: Sequence[str], load: float, fingerprint: str
    ) -> None: ...

    def doubted(self, file: str, is_doubted: bool) -> None: ...

    def dropped(self, file: str, count: int) -> None: ...

    def voided(self, file: str, name: str) -> None:
        """The test's attempts so far do not count, so `resume` runs it again."""

    def claimed(self, process: int, file: str, tests: Sequence[str], alone: bool) -> None:
        """Replaces what the process may be running. It is on the disk when this returns."""

    def attempted(self, attempt: Attempt) -> None: ...

    def remarked(
        self,
        text: str,
        is_problem: bool,
        is_for_shard: bool = False,
        retired_device: str | None = None,
    ) -> None:
        """A problem makes the job incomplete. A note for a shard is dropped by `merge`."""
