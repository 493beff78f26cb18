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
from orchestrator.intake.mentions import Mentions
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

_WORDS_OF_A_SENTENCE = 8


def read_facts(text: str) -> Facts:
    lines, struck = read_lines(text)
    found = _findings(lines)
    withdrawn = _findings(struck).tests
    tests = found.tests.merged(struck=withdrawn)
    script = read_script(text, lines, found.best("torch"))
    if script and not script.is_fragment:
        tests = [test for test in tests if not _is_of_script(test, script)]
        script = replace(script, outranks_tests=_are_in_sentences(tests, lines))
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
        struck_tests=withdrawn.merged(struck=Mentions()),
        script=script,
        benchmarks=read_benchmarks(lines),
        statuses=read_statuses(lines),
        ran_in=found.best("ran_in"),
        linked=list(dict.fromkeys(found.steps.linked)),
        amd_target=first(r"\b(gfx\d{2,3}[\da-f])\b", text) or None,
    )


def _are_in_sentences(tests: list[ReportedTest], lines: list[Line]) -> bool:
    """As in "test_add does not cover this", and unlike in a title, a list, a log or a command."""
    names = [test.name or test.file or "" for test in tests[:20]]
    return all(
        not (line.is_code or line.is_title or re.search(r"FAIL|python|pytest", line.text))
        and line.text.count(" ") >= _WORDS_OF_A_SENTENCE
        for line in lines
        if any(name in line.text for name in names)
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
