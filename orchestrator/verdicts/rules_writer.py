"""Writes a run's failures out as expectations."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from orchestrator.errors import InputError
from orchestrator.model.attempt import FailureKind
from orchestrator.model.summary import RunSummary
from orchestrator.system.files import read_text, write_text
from orchestrator.verdicts.list_reader import MAX_MB

_MARK = "# Written by `orchestrate report --write-expectations`"
_HEADER = f"""{_MARK}, which replaces all of it each time.
# Keep your own rules in a file that `extends` this one.
"""


class _Problem(NamedTuple):
    suite: str
    test_id: str
    expect: str
    kind: FailureKind


def failures_as_rules(summary: RunSummary) -> list[dict[str, Any]]:
    """A rule for each problem. It names cells only if the test did otherwise in another."""
    cells: defaultdict[_Problem, list[str]] = defaultdict(list)
    for result in (each for job in summary.jobs for each in job.notable):
        expect = "flaky" if result.verdict == "flaky" else "fail"
        for kind in result.kinds:
            cells[_Problem(result.suite, result.last.id, expect, kind)].append(result.cell)
    has_one_suite = len({job.suite for job in summary.jobs}) == 1
    rules: dict[object, dict[str, Any]] = {}
    for (suite, test_id, expect, kind), failing in sorted(cells.items()):
        when: dict[str, object] = {} if has_one_suite else {"suite": suite}
        if len(failing) < sum(job.suite == suite for job in summary.jobs):
            when["cell"] = failing
        rule = {"expect": expect, "cause": kind.cause, "signature": kind.signature, "when": when}
        fresh: dict[str, Any] = {key: value for key, value in rule.items() if value} | {"tests": []}
        rules.setdefault(repr(rule), fresh)["tests"].append(test_id)
    return list(rules.values())


def check_replaceable(path: Path) -> None:
    text = read_text(path, MAX_MB) if path.exists() else ""
    if text.strip() and not text.startswith(_MARK):
        raise InputError(
            f"{path} exists, and --write-expectations did not write it",
            "Give another name, and list that file under `extends` in this one.",
        )


def write_rules(path: Path, rules: list[dict[str, Any]]) -> None:
    text = yaml.safe_dump({"version": 1, "rules": rules}, sort_keys=False, width=10_000)
    write_text(path, _HEADER + text)
