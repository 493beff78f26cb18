"""What `run` and `submit` are asked to run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.model.job import Selection
from orchestrator.model.overrides import PinOverrides
from orchestrator.model.run import RunOptions


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """The flags that choose tests, pins and earlier runs."""

    matrix: Path | None
    cells: Sequence[str] = ()
    suites: Sequence[str] = ()
    selection: Selection = field(default_factory=Selection)
    options: RunOptions = field(default_factory=RunOptions)
    out: Path | None = None
    lock: Path | None = None
    update: bool = False
    runnable: bool = False
    durations: Path | None = None
    baseline: Path | None = None
    overrides: PinOverrides = field(default_factory=PinOverrides)
    compare_base: bool = False
    wheels: Path | None = None

    def __post_init__(self) -> None:
        if self.lock and self.update:
            raise InputError("--lock and --update cannot be used together", "Give one of them.")
