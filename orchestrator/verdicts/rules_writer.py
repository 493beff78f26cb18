"""Writes a run's failures out as expectations."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from orchestrator.errors import InputError
from orchestrator.model.attempt import FailureKind, Result
from orchestrator.model.expectations import Expect, Rule, When
from orchestrator.model.summary import RunSummary
from orchestrator.system.files import read_limited, read_text, write_text
from orchestrator.verdicts.list_reader import MAX_MB

_MARK = "# Written by `orchestrate report --write-expectations`"
_HEADER = f"""{_MARK}, which overwrites this file each time.
# Keep your own rules in a file that `extends` this one.
"""


class Problem(NamedTuple):
    """One way in which one test fails in one cell, and what a rule should expect of it."""

    suite: str
    test_id: str
    expect: Expect
    kind: FailureKind | None
    """None for a skip, which holds however the test would end."""
    cell: str


def problems_of(result: Result, expect: Expect | None = None) -> list[Problem]:
    expect = expect or ("flaky" if result.verdict == "flaky" else "fail")
    kinds: Sequence[FailureKind | None] = [None] if expect == "skip" else result.kinds
    return [Problem(result.suite, result.last.id, expect, kind, result.cell) for kind in kinds]


def rules_for(problems: Iterable[Problem], cell_counts: Mapping[str, int]) -> list[Rule]:
    """`cell_counts` is by suite. A rule names cells only if a problem is not in all of them."""
    cells: defaultdict[Problem, list[str]] = defaultdict(list)
    for problem in problems:
        cells[problem._replace(cell="")].append(problem.cell)
    tests: defaultdict[tuple[Problem, tuple[str, ...]], list[str]] = defaultdict(list)
    for problem, failing in sorted(cells.items()):
        named = tuple(failing) if len(failing) < cell_counts[problem.suite] else ()
        tests[problem._replace(test_id=""), named].append(problem.test_id)
    # Not validated: a test chooses its own signature.
    return [
        Rule.model_construct(
            tests=ids,
            expect=expect,
            when=When(cell=list(named), suite=[suite] if len(cell_counts) > 1 else []),
            cause=kind.cause if kind else None,
            signature=kind.signature or None if kind else None,
        )
        for ((suite, _, expect, kind, _), named), ids in tests.items()
    ]


def failures_as_rules(summary: RunSummary) -> list[Rule]:
    results = (each for job in summary.jobs for each in job.notable)
    problems = (each for result in results for each in problems_of(result))
    return rules_for(problems, Counter(job.suite for job in summary.jobs))


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """On one line, so that it can be indented."""
        style = None if text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


class _IndentingDumper(_Dumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


_Dumper.add_representer(str, _Dumper.represent_text)


def rule_lines(rule: Rule, is_flow: bool = False, indents_lists: bool = True) -> list[str]:
    """Without the dash before it."""
    tree: dict[str, Any] = rule.model_dump(exclude_defaults=True)
    text = yaml.dump(
        tree,
        Dumper=_IndentingDumper if indents_lists else _Dumper,
        default_flow_style=is_flow or (False if rule.tests[1:] else None),
        sort_keys=False,
        allow_unicode=True,
        width=sys.maxsize,
    )
    return text.splitlines()


def block_lines(rules: Sequence[Rule], dash: str = "  - ") -> list[str]:
    """`dash` is what stands before the first key of each."""
    return [
        (" " * len(dash) if number else dash) + line
        for rule in rules
        for number, line in enumerate(rule_lines(rule, indents_lists=dash.startswith(" ")))
    ]


def is_written_by_report(path: Path) -> bool:
    return read_limited(path, MAX_MB).removeprefix("\ufeff".encode()).startswith(_MARK.encode())


def check_replaceable(path: Path) -> None:
    if path.exists() and read_text(path, MAX_MB).strip() and not is_written_by_report(path):
        raise InputError(
            f"{path} exists, and --write-expectations did not write it",
            "Choose another file name. Then list the new file under `extends` in your existing file.",
        )


def write_rules(path: Path, rules: Sequence[Rule]) -> None:
    lines = ["version: 1", "rules:" if rules else "rules: []", *block_lines(rules, "- ")]
    write_text(path, _HEADER + "\n".join(lines) + "\n")
