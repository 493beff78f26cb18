"""The mode of `bisect` that takes its cell and its test or script from a bug report."""

from dataclasses import replace
from pathlib import Path

from orchestrator.commands.bisect.modes import (
    BisectRequest,
    PinEnds,
    check_pin,
    search_pin,
    step_runner,
)
from orchestrator.commands.bisect.pin_range import Conclusion
from orchestrator.errors import InputError
from orchestrator.model.cell import NIGHTLY, Matrix, is_url
from orchestrator.model.reproducer import PACKED
from orchestrator.pipeline.repro_input import STANDARD_INPUT, of_report
from orchestrator.pipeline.repro_plan import ReproPlanner
from orchestrator.pipeline.repro_runner import RULES, cell_of, with_rules
from orchestrator.reports.progress import Display
from orchestrator.reproduce.origin import is_named_as_report
from orchestrator.reproduce.overrides import Overrides, with_torch
from orchestrator.reproduce.packed_files import unpack
from orchestrator.reproduce.trust import ConsentTerms
from orchestrator.system.files import remove
from orchestrator.system.text import first_names


def is_report(name: str) -> bool:
    return (
        name == STANDARD_INPUT or is_url(name) or is_named_as_report(name) or name.endswith(".py")
    )


def bisect_report(
    name: str, pin: PinEnds, flags: Overrides, request: BisectRequest, terms: ConsentTerms
) -> Conclusion:
    """Without `pin.bad`, the bad end is the report's torch."""
    is_torch, test = pin.name == "torch" and not pin.is_source, request.settings.test
    if is_torch and pin.bad:
        flags = flags.model_copy(update={"torch": pin.bad})
    given = of_report(name, [test] if test else [], request.cells, request.suites, flags)
    reported = given.reproducer.reported
    if not pin.bad and not (is_torch and (not reported or reported.torch)):
        raise InputError(
            f"the report does not say which version of {pin.name} is bad", "Give --bad."
        )
    if pin.is_source and not given.reproducer.environment.sources:
        raise InputError("a script has no source to bisect", "Remove --source to bisect torch.")
    plan = ReproPlanner(name, given, flags, terms, Display()).plan("run", request.settings.options)
    reproducer, tests = plan.reproducer, plan.reproducer.tests
    if plan.absent or len(tests) != 1:
        raise InputError(
            "; ".join(plan.absent) or f"the report has several tests: {first_names(tests, 10)}",
            "Choose one with --test.",
        )
    if is_torch and (torch := reproducer.environment.torch):
        reproducer = with_torch(reproducer, torch.version, torch.index)
        pin = replace(pin, bad=None) if pin.bad == NIGHTLY else pin
    request = replace(request, settings=replace(request.settings, test=tests[0]))

    def matrix_in(folder: Path) -> Matrix:
        remove(folder / PACKED)  # of the interrupted bisection that this one goes on with
        unpack(reproducer, folder)
        path = folder.absolute() / "reproducer.yaml"
        cell = cell_of(with_rules(reproducer, folder / RULES), path)
        return Matrix(path=str(path), cells=[cell], backends=reproducer.backends)

    with step_runner([reproducer.stored(), repr(pin)], matrix_in, plan.origin, request) as runner:
        (cell,) = runner.matrix.cells
        check_pin(cell, pin)
        return search_pin(pin, reproducer.lock, runner, request, cell)
