"""`expect`: adds a failure of a run to a file of rules."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.flags import Cells, RunPath, Suites
from orchestrator.cli.output import say
from orchestrator.commands.expect.addition import Addition, RuleRequest, add_rules
from orchestrator.commands.expect.rules_files import SuiteFiles
from orchestrator.errors import InputError
from orchestrator.model.attempt import Result
from orchestrator.model.expectations import Expect
from orchestrator.model.ids import normal_id
from orchestrator.pipeline.repro_input import chosen_results, of_results
from orchestrator.runs.folder import RunFolder
from orchestrator.system.secrets import redact, without_credentials
from orchestrator.system.text import counted
from orchestrator.verdicts.rules_writer import block_lines

app = typer.Typer()


@app.command(
    epilog="Example: orchestrate expect runs/last-night --test test_nn.py::TestNN::test_a"
    " --to known.yaml --issue https://github.com/intel/torch-xpu-ops/issues/1818"
)
def expect(
    run: RunPath,
    test: Annotated[
        list[str],
        typer.Option(
            metavar="ID",
            help="The test that failed. For a class or a file, its failures are added. Repeatable.",
        ),
    ],
    to: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The rules file to add to, which must exist. Default: the suite's rules file, if it has exactly one.",
        ),
    ] = None,
    issue: Annotated[
        str, typer.Option(metavar="URL", help="The issue that tracks the failure.")
    ] = "",
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why the failure is expected.")] = "",
    flaky: Annotated[
        bool, typer.Option("--flaky", help="Write `expect: flaky`: the test may pass or fail.")
    ] = False,
    skip: Annotated[
        bool, typer.Option("--skip", help="Write `expect: skip`: the test will not run.")
    ] = False,
    cell: Cells = None,
    suite: Suites = None,
) -> None:
    """Record a failure of a run as an expected failure.

    The command adds a rule with the failure's cause and signature to a rules file.
    The file keeps its comments and its layout.
    """
    if flaky and skip:
        raise InputError("a rule cannot be both --flaky and --skip", "Give one of them.")
    folder = RunFolder.open(run)
    results = _failures(folder, test, cell or [], suite or [])
    files = SuiteFiles(folder.record, results, of_results(folder, results[:1]).matrix)
    path = files.checked(to) if to else files.only_one()
    wanted: Expect | None = "skip" if skip else "flaky" if flaky else None
    request = RuleRequest(wanted, _public(issue), _public(reason))
    _tell(path, add_rules(folder, results, path, request))
    for warning in files.warnings(path):
        say(str(path), f"warning: {warning}")


def _failures(
    folder: RunFolder, tests: list[str], cells: list[str], suites: list[str]
) -> list[Result]:
    """Of a class or a file, without those that another list already excuses."""
    found = chosen_results(folder, tests, cells, suites, of_one_cell=False)
    asked = set(map(normal_id, tests))
    failed = [each for each in found if each.cause]
    if passed := sorted(asked & {each.last.id for each in found} - {r.last.id for r in failed}):
        tests = passed
    if passed or not failed:
        raise InputError(
            f"{', '.join(tests)} did not fail in {folder.path}",
            "Give a run and a cell in which the test failed.",
        )
    return [each for each in failed if each.verdict != "known" or each.last.id in asked] or failed


def _public(text: str) -> str | None:
    return redact(without_credentials(text)).encode(errors="backslashreplace").decode() or None


def _tell(path: Path, addition: Addition) -> None:
    for test, place in addition.covered.items():
        say(place, f"this rule already covers {test}")
    if addition.rules:
        print("\n".join(block_lines(addition.rules)), flush=True)
    say(
        str(path),
        f"added {counted(len(addition.rules), 'rule')}" if addition.rules else "unchanged",
    )
    for warning in addition.warnings:
        say(str(path), f"warning: {warning}")
