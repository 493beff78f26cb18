"""Completes a reproducer before it runs: the user's flags, consent, and what has to be looked up."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from orchestrator.errors import InputError, SetupError
from orchestrator.hardware.backends import built_in_backends
from orchestrator.model.reproducer import Reproducer
from orchestrator.model.run import RunOptions
from orchestrator.pipeline.repro_input import ReproInput
from orchestrator.pipeline.repro_lookup import Lookup
from orchestrator.pipeline.repro_runner import cell_of, check_host
from orchestrator.reports.progress import Display
from orchestrator.reports.reproduction import plan_lines, script_lines
from orchestrator.reproduce.origin import Origin
from orchestrator.reproduce.overrides import Overrides, retargeted
from orchestrator.reproduce.packed_files import unpack
from orchestrator.reproduce.trust import Consent, ConsentTerms

Purpose = Literal["run", "save", "matrix"]


@dataclass(frozen=True)
class ReproPlan:
    """A reproducer that may run."""

    reproducer: Reproducer
    origin: Origin
    assumed: list[str]
    absent: list[str] = field(default_factory=list)
    """Why some of the reported tests are not in it."""


class ReproPlanner:
    """Prints the plan, whether or not it can be completed."""

    def __init__(
        self, name: str, given: ReproInput, flags: Overrides, terms: ConsentTerms, display: Display
    ) -> None:
        self._given, self._display = given, display
        self._flags = flags.with_image_for(given.reproducer.environment)
        name = "this report" if given.is_report else name
        self.consent = Consent(name, given.origin, terms, self._flags)

    def show(self) -> None:
        """This is how to read something before trusting it, so nothing is fetched or asked."""
        reproducer, assumed = self._retargeted("run")
        self.consent.show(reproducer)
        self._print_plan(reproducer, assumed)

    def plan(self, purpose: Purpose, options: RunOptions) -> ReproPlan:
        given, consent, absent = self._given, self.consent, list[str]()
        reproducer, assumed = self._retargeted(purpose)
        lookup = Lookup(options.offline, self._display.say)
        try:
            _check_backend(reproducer)
            consent.check(reproducer)
            if purpose == "run":
                check_host(reproducer, options)
            consent.check_pins(reproducer, lookup.resolve)
            if given.is_loose:
                reproducer, notes = lookup.with_available_torch(
                    reproducer, self._flags, given.is_index_guessed, may_replace=purpose == "run"
                )
                assumed += notes
                found = lookup.look_into(reproducer)
                consent.check(found.reproducer)
                reproducer, absent = found.reproducer, found.absent
                assumed += found.assumed
            consent.conclude()
        except SetupError as error:
            if purpose == "run" or not given.is_loose:
                raise
            assumed.append(
                f"the report's commits and file paths are correct. They could not be checked: {error.cause}"
            )
        finally:
            self._print_plan(reproducer, assumed)
        return ReproPlan(reproducer, consent.origin, assumed, absent)

    def _retargeted(self, purpose: Purpose) -> tuple[Reproducer, list[str]]:
        """It prints the script, so that the user has read it before any question."""
        reproducer, assumed = retargeted(self._given.reproducer, self._flags)
        if self._given.is_loose and purpose != "matrix":
            observed = {key: None for key in ("os", "driver") if not getattr(self._flags, key)}
            spec = reproducer.environment.model_copy(update=observed)
            reproducer = reproducer.model_copy(update={"environment": spec})
        for line in script_lines(reproducer):
            self._display.print(line)
        return reproducer, [*self._given.assumed, *assumed]

    def _print_plan(self, reproducer: Reproducer, assumed: list[str]) -> None:
        for line in plan_lines(reproducer, assumed):
            self._display.print(line)


def _check_backend(reproducer: Reproducer) -> None:
    name, known = reproducer.environment.backend, [*built_in_backends(), *reproducer.backends]
    if name not in known:
        raise InputError(
            f"there is no back end '{name}'", f"Give --backend with one of: {', '.join(known)}."
        )


def unpacked(reproducer: Reproducer, matrix: Path) -> Reproducer:
    """With its files beside the matrix, and every path absolute."""
    if not reproducer.files:
        return reproducer
    unpack(reproducer, matrix.parent)
    cell = cell_of(reproducer.model_copy(update={"sample": None}), matrix)
    changes = {
        "environment": cell.spec,
        "suite": cell.suites[reproducer.suite_name],
        "backends": dict.fromkeys(reproducer.backends, cell.backend),
        "files": {},
    }
    return reproducer.model_copy(update=changes)
