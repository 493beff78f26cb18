"""Reads the facts in someone's bug report. Nothing in it is run, fetched or opened."""

from dataclasses import replace
from typing import cast

from orchestrator.intake.claims import Findings
from orchestrator.intake.forms import (
    case_lines,
    collect_env,
    disabled,
    gtest_output,
    labels,
    node_ids,
    printed_versions,
    prose,
    pytest_output,
    skip_lists,
    steps,
    tables,
    traces,
    unittest_output,
)
from orchestrator.intake.hardware import backend_of
from orchestrator.intake.lines import Line, read_lines
from orchestrator.model.backend import Os
from orchestrator.model.facts import Facts

_READERS = (
    skip_lists.read,
    case_lines.read,
    node_ids.read,
    disabled.read,
    pytest_output.read,
    unittest_output.read,
    gtest_output.read,
    collect_env.read,
    printed_versions.read,
    tables.read,
    labels.read,
    steps.read,
    traces.read,
    prose.read,
)


def read_facts(text: str) -> Facts:
    lines, struck = read_lines(text)
    found = _findings(lines)
    tests = found.tests.merged(struck=_findings(struck).tests)
    return replace(
        found.steps,
        tests=tests,
        python=found.best("python"),
        torch=found.best("torch"),
        index_url=found.best("index_url"),
        commits=found.commits(),
        packages=found.table("packages"),
        driver=found.best("driver"),
        os=cast("Os | None", found.best("os")),
        backend=backend_of(tests, found, lines),
        env=found.table("env"),
        repositories=found.table("repositories"),
        branches=found.table("branches"),
        folder=found.best("folder"),
        installs=list(dict.fromkeys(found.steps.installs)),
        requirement_files=list(dict.fromkeys(found.steps.requirement_files)),
        scripts=list(dict.fromkeys(found.steps.scripts)),
        error=found.best("error"),
    )


def _findings(lines: list[Line]) -> Findings:
    found = Findings()
    for read in _READERS:
        read(lines, found)
    return found
