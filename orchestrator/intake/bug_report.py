"""Reads the facts in someone's bug report. Nothing in it is run, fetched or opened."""

import posixpath
import re
from dataclasses import replace
from typing import cast

from orchestrator.intake.benchmarks import read_benchmarks, read_statuses
from orchestrator.intake.claims import Findings
from orchestrator.intake.forms import (
    case_lines,
    collect_env,
    disabled,
    gtest_output,
    labels,
    links,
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
from orchestrator.intake.scripts import read_script
from orchestrator.intake.vocabulary import first
from orchestrator.model.backend import Os
from orchestrator.model.facts import Facts, ReportedScript, ReportedTest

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
    links.read,
    prose.read,
)

# Beside a script, such a test is one that misses the fault.
_NO_COVERAGE = re.compile(r"(?:not|n't) (?:cover|catch|caught|exercis)")


def read_facts(text: str) -> Facts:
    lines, struck = read_lines(text)
    found = _findings(lines)
    tests = found.tests.merged(struck=_findings(struck).tests)
    if script := read_script(text, lines, found.best("torch")):
        wished = " ".join(line.text for line in lines if _NO_COVERAGE.search(line.text))
        tests = [test for test in tests if not _is_of_script(test, script)]
        tests = [test for test in tests if not (test.name and test.name in wished)]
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
        script=script,
        benchmarks=read_benchmarks(lines),
        statuses=read_statuses(lines),
        ran_in=found.best("ran_in"),
        linked=list(dict.fromkeys(found.steps.linked)),
        amd_target=first(r"\b(gfx\d{2,3}[\da-f])\b", text) or None,
    )


def _is_of_script(test: ReportedTest, script: ReportedScript) -> bool:
    """A report's own `test_repro.py` or `def test_it` is in no repository."""
    if test.file:
        return posixpath.basename(test.file) in script.files
    name = re.split(r"\W", test.name or "")[0]
    return name in script.defined and test.test_class in (None, *script.defined)


def _findings(lines: list[Line]) -> Findings:
    found = Findings()
    for read in _READERS:
        read(lines, found)
    return found
