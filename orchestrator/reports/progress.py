"""Progress on stderr: a live display in a terminal, and plain periodic lines in a log."""

import contextlib
import os
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

from orchestrator.model.attempt import Attempt
from orchestrator.model.job import Job
from orchestrator.model.slot import Slot
from orchestrator.reports.phrases import repro_command
from orchestrator.reports.terminal import indented
from orchestrator.system.secrets import redact
from orchestrator.system.text import counted, duration, one_line

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

PERIOD_SECONDS = 30
MAX_ANNOUNCED = 200


class Display:
    """Shows a run's progress and its new failures as they happen."""

    def __init__(self, is_quiet: bool = False, is_silent: bool = False, side: str = "") -> None:
        """A quiet one announces no failure. `side` starts each subject, such as `base`."""
        self._is_silent, self._side = is_silent, f"{side} of " if side else ""
        self.run_folder: str | None = None
        self._is_quiet = is_quiet
        self._console: Console | None = None
        self._lock = threading.Lock()
        self._counts = Counter[str]()
        self._files_left: dict[str, int] = {}
        self._slots: dict[Slot, tuple[Job, str, float]] = {}
        self._began = time.monotonic()
        self._samples: deque[tuple[float, int]] = deque(maxlen=600)
        self.jobs_left = 0

    def print(self, line: str, style: str = "") -> None:
        """In a terminal, the first line gets the style."""
        if self._is_silent:
            return
        with contextlib.suppress(OSError):  # a closed terminal must not cost the results
            if self._console:
                from rich.text import Text

                first, *rest = redact(line).partition("\n")
                self._console.print(Text.assemble((first, style), *rest), soft_wrap=True)
            else:
                sys.stderr.write(f"{redact(line)}\n")
                sys.stderr.flush()

    def say(self, subject: str, text: str) -> None:
        self.print(indented(f"{self._side}{one_line(subject)}: {text}"))

    def expect(self, job: Job, tests: int, files_left: int) -> None:
        with self._lock:
            self._counts["total"] += tests
            self._files_left[str(job)] = max(files_left, 0)

    def job_ended(self, job: Job) -> None:
        with self._lock:
            self._files_left.pop(str(job), None)

    def doing(self, job: Job, slot: Slot, what: str | None) -> None:
        if what is None:
            self._slots.pop(slot, None)
        else:
            self._slots[slot] = job, what, time.monotonic()

    def done(self, job: Job, attempt: Attempt, is_new: bool) -> None:
        with self._lock:
            self._counts["done"] += 1
            self._counts[
                "new" if is_new else "known" if attempt.has_failed else attempt.outcome
            ] += 1
            new = self._counts["new"]
            if not self._samples:  # so that the first line of a log has an estimate too
                self._samples.append((time.monotonic(), 1))
        if not is_new or self._is_quiet or new > MAX_ANNOUNCED:
            return
        headline = f"{attempt.outcome.upper()} {one_line(attempt.id, 500)} ({one_line(str(job))})"
        rest = indented(f"\n| {one_line(redact(attempt.message))}")
        if self.run_folder:
            rerun = repro_command(self.run_folder, job.cell.name, job.suite_name, attempt.id)
            rest += f"\n    {rerun}"
        self.print(indented(headline) + rest, "red")
        if new == MAX_ANNOUNCED:
            self.print(
                "From here on, failures are counted but not printed. The report lists all of them."
            )

    def status(self) -> str:
        with self._lock:
            counts, files = self._counts.copy(), sum(self._files_left.values())
        now, done = time.monotonic(), counts["done"]
        more = [f"{counted(files, 'file')} to load"] * bool(files) + [
            f"{counted(self.jobs_left, 'suite')} to start"
        ] * bool(self.jobs_left)
        parts = [f"{done:,}/{counts['total']:,}{'+' if more else ''} tests"]
        parts += [
            f"{counts[name]:,} {name}"
            for name in ("passed", "new", "known", "skipped", "xfailed")
            if counts[name]
        ]
        if self._samples and now - self._samples[-1][0] >= 1:
            self._samples.append((now, done))
        if self._samples and done > self._samples[0][1] and now - self._samples[0][0] >= 2:
            left = (
                (counts["total"] - done)
                * (now - self._samples[0][0])
                / (done - self._samples[0][1])
            )
            if left >= 1:
                parts.append(f"{'over' if more else 'about'} {duration(left)} left")
        return f"[{duration(now - self._began)}] {', '.join([*parts, *more])}"

    def _slot_lines(self) -> list[str]:
        lines = []
        for slot, (job, what, since) in sorted(
            self._slots.copy().items(),
            key=lambda pair: (pair[0].backend, pair[0].number),
        ):
            waited = time.monotonic() - since
            name = f"{slot.backend}:{slot.device or slot.number}"
            line = f"{name:7} {duration(waited) if waited >= 1 else '':>11}  {one_line(what, 500)}"
            lines.append(indented(f"  {line}  ({one_line(str(job))})"))
        return lines

    def _render(self) -> "Text":
        from rich.text import Text

        assert self._console is not None
        rendered = Text(no_wrap=True, overflow="ellipsis")
        for line in self._slot_lines()[: max(self._console.height - 4, 1)]:
            rendered.append(f"{redact(line)}\n", "dim")
        return rendered.append(self.status(), "bold")

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        # Some CI engines give a job a terminal, and keep every redrawn frame in its log.
        is_log = bool(os.environ.get("CI")) or os.environ.get("TERM") in ("dumb", "unknown")
        with self._live() if sys.stderr.isatty() and not is_log else self._periodic():
            yield

    @contextlib.contextmanager
    def _live(self) -> Iterator[None]:
        from rich.console import Console
        from rich.live import Live

        self._console = Console(stderr=True)
        try:
            with Live(
                console=self._console,
                get_renderable=self._render,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            ):
                yield
        finally:
            self._console = None

    @contextlib.contextmanager
    def _periodic(self) -> Iterator[None]:
        ended = threading.Event()

        def tick() -> None:
            while not ended.wait(PERIOD_SECONDS):
                self.print("\n".join([self.status(), *self._slot_lines()[:16]]))

        threading.Thread(target=tick, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
