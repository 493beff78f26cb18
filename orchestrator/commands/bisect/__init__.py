"""`bisect`: finds the pin that broke a test. A step is an ordinary run with another lock."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.consent import consent_terms
from orchestrator.cli.flags import Cells, IgnoreHost, Json, LockPath, Offline, Suites, Trust
from orchestrator.cli.output import print_json, say
from orchestrator.cli.overrides import Backend, Image, Index, NoNetwork, Python, anchored
from orchestrator.commands.bisect.from_report import bisect_report, is_report
from orchestrator.commands.bisect.modes import BisectRequest, PinEnds, bisect_pin, bisect_runs
from orchestrator.commands.bisect.pin_range import Conclusion
from orchestrator.commands.bisect.steps import JudgedStep, StepSettings
from orchestrator.errors import ExitCode, InputError
from orchestrator.model.ids import printed_id
from orchestrator.model.run import RunOptions
from orchestrator.reproduce.overrides import Overrides
from orchestrator.system.text import one_line, printable

app = typer.Typer()

_FORMS = (
    "Give MATRIX with --good, --bad and either --source or --package. "
    "You can also give a good run and a bad run, or a bug report with --good."
)


@app.command(
    epilog="Example: orchestrate bisect matrix.yaml --test test_nn.py::TestNN::test_pad "
    "--package torch --good 2.9.0.dev20250701 --bad 2.9.0.dev20250801"
)
def bisect(
    first: Annotated[
        str,
        typer.Argument(
            metavar="MATRIX|GOOD_RUN|REPORT",
            help="A matrix file, a run in which the test passed, or a bug report's file or URL.",
        ),
    ],
    test: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="The test, class or file that fails. Default for a bug report: the report's test.",
        ),
    ] = None,
    second: Annotated[
        Path | None, typer.Argument(metavar="[BAD_RUN]", help="A run in which the test failed.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Search this source's commits.")
    ] = None,
    package: Annotated[
        str | None, typer.Option(metavar="NAME", help="Search this package's published versions.")
    ] = None,
    good: Annotated[
        str | None, typer.Option(metavar="A", help="A commit or version at which the test passes.")
    ] = None,
    bad: Annotated[
        str | None,
        typer.Option(
            metavar="B",
            help="A commit or version at which the test fails. Default for a bug report: the report's torch version.",
        ),
    ] = None,
    cell: Cells = None,
    suite: Suites = None,
    repeat: Annotated[
        int,
        typer.Option(
            min=1, metavar="N", help="Count a step as good only if the test passes N times."
        ),
    ] = 1,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Find where this metric got worse. Each step uses the median of --repeat measurements (at least 3).",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The folder for the steps. Default: a folder in runs/.bisect."
        ),
    ] = None,
    lock: LockPath = None,
    ignore_host: IgnoreHost = False,
    offline: Offline = False,
    backend: Backend = None,
    index: Index = None,
    python: Python = None,
    image: Image = None,
    no_network: NoNetwork = False,
    as_json: Json = False,
    trust: Trust = False,
) -> None:
    """Find the commit or version that broke a test.

    With --metric, find the commit or version that made the test slower.
    """
    settings = StepSettings(
        printed_id(test) if test else "",
        repeat,
        RunOptions(ignore_host=ignore_host, offline=offline),
        metric=metric,
    )
    request = BisectRequest(
        settings, cell or (), suite or (), out, say, lambda step: _tell(step, as_json)
    )
    flags = Overrides(
        backend=backend,
        index=index and anchored(index),
        python=python,
        image=image,
        no_network=no_network,
    )
    has_report = not second and is_report(first)
    if not has_report and flags != Overrides():
        raise InputError(
            "--backend, --index, --python, --image and --no-network are for a bug report",
            "A matrix or a run has its own settings, so remove these options.",
        )
    if not (has_report or test):
        raise InputError("there is no test to run", "Give --test ID.")
    if second:
        if source or package or good or bad or lock:
            raise InputError(
                "--source, --package, --good, --bad and --lock cannot be used with two runs", _FORMS
            )
        conclusion = bisect_runs(Path(first), second, request, consent_terms(trust, offline))
    elif source and package:
        raise InputError(
            "--source and --package cannot be used together", "Bisect one pin at a time."
        )
    elif has_report and good and not lock:
        pin = PinEnds(source or package or "torch", bool(source), good, bad)
        conclusion = bisect_report(first, pin, flags, request, consent_terms(trust, offline))
    elif (name := source or package) and good and bad:
        conclusion = bisect_pin(Path(first), PinEnds(name, bool(source), good, bad), lock, request)
    else:
        raise InputError("there is no range to search", _FORMS)
    _conclude(conclusion, as_json)


def _tell(judged: JudgedStep, as_json: bool) -> None:
    message, run = judged.step.message, judged.run and str(judged.run)
    if as_json:
        print_json({"step": judged.label, "result": judged.verdict, "message": message, "run": run})
    earlier = " (tried before)" if judged.is_remembered else ""
    why = one_line(" ".join(message.split()))  # a failed set-up gives its reason on later lines
    say(judged.label, f"{judged.verdict}{earlier}{why and ': '}{why}")


def _conclude(conclusion: Conclusion, as_json: bool) -> None:
    pin, culprit, candidates = conclusion.pin, conclusion.culprit, conclusion.candidates
    if culprit:
        lines = [f"First bad: {pin} {culprit} {conclusion.subject}".rstrip()]
    elif candidates:
        lines = [
            f"Some steps could not be tested. The first bad one is among these {len(candidates)} candidates:"
        ]
        lines += [f"  {pin} {each}" if pin else f"  {each}" for each in candidates]
    else:
        lines = [f"The cause is in {pin}, but no single commit was found."]
    lines += [f"Last good: {pin} {conclusion.last_good}"] if conclusion.last_good else []
    text = printable("\n".join([*lines, *conclusion.notes]))
    if as_json:
        say("bisect", text)
        print_json(
            {"pin": pin, "culprit": culprit} | ({} if culprit else {"candidates": candidates})
        )
    else:
        print(text)
    raise typer.Exit(ExitCode.OK if culprit else ExitCode.INCOMPLETE)
