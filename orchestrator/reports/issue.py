"""A group of failures as a bug report, within GitHub's limits."""

import json
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.execution.runners import runner_of
from orchestrator.model.attempt import Result
from orchestrator.model.cell import WORKSPACE, Cell
from orchestrator.model.ids import junit_names
from orchestrator.model.reproducer import Reproducer
from orchestrator.model.summary import Group
from orchestrator.reports.markdown import bullets, fenced, table, text
from orchestrator.reports.reproduction import pins_of
from orchestrator.reports.tracebacks import own_traceback
from orchestrator.system.secrets import has_placeholder
from orchestrator.system.text import and_more, counted, one_line

MAX_CHARACTERS = 65_536
_CASES_CHARACTERS = 12_000


@dataclass(frozen=True)
class Issue:
    """The title and the Markdown of a bug report."""

    title: str
    body: str

    def __str__(self) -> str:
        return f"# {text(self.title)}\n\n{self.body}"


def title_of(group: Group, cell: Cell) -> str:
    ids = list(dict.fromkeys(result.last.id for result in group.results))
    others = f" {and_more(len(ids), 1)}".rstrip()
    name = one_line(ids[0].rpartition("::")[2] if "[" not in ids[0] else ids[0], 100)
    return f"[{cell.spec.backend}] {name}{others}: {one_line(group.signature, 120)}"


def case_line(result: Result, cell: Cell) -> str:
    """As torch-xpu-ops spells it: the class name starts at the outermost repository."""
    path, folder = result.path, cell.suites[result.suite].dir
    if folder.startswith(f"{WORKSPACE}/") and runner_of(cell.suites[result.suite]).imports_tests:
        path = posixpath.normpath(f"{folder}/{result.last.file}").removeprefix(f"{WORKSPACE}/")
        tops = [
            top for top in map(cell.source_path, cell.spec.sources) if path.startswith(f"{top}/")
        ]
        path = path.removeprefix(f"{min(tops, key=len, default='')}/")
    classname, name = junit_names(
        path if result.last.name else path or result.last.file, result.last.name
    )
    return one_line(f"{result.suite},{classname},{name}", 1000)


def _cases(lines: Sequence[str]) -> str:
    shown, room = [], _CASES_CHARACTERS
    for line in lines:
        if (room := room - len(line) - 1) > 0:
            shown.append(line)
    left_out = len(lines) - len(shown)
    more = f"\n\n{counted(left_out, 'further case')} did not fit here." if left_out else ""
    return fenced("\n".join(["Cases:", *shown])) + more


def _clipped(said: str, size: int) -> str:
    return said if len(said) <= size else f"{said[: size // 2]}\n[...]\n{said[-size // 2 :]}"


def _folded(summary: str, inside: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{inside}\n\n</details>"


def issue_body(
    group: Group,
    cases: Sequence[str],
    reproducer: Reproducer,
    steps: tuple[str, str] | None,
    block: str | None,
    verified: str | None,
) -> str:
    first = group.results[0].deciding
    count = len({result.last.id for result in group.results})
    cells = ", ".join(group.cells[:10]) + (", ..." if len(group.cells) > 10 else "")
    blocks = [
        "### Describe the bug",
        f"{counted(count, 'test')} failed with the cause `{group.cause}`. Cells: {text(cells, 1000)}.",
        bullets(group.hints, 5),
        _cases(cases),
        fenced(_clipped(first.message.strip(), 3000)),
        first.details
        and _folded("Traceback", fenced(_clipped(own_traceback(first).strip(), 4000))),
        "### Versions",
        table(
            ["", "version"],
            (
                [text(name), text(value, 500)]
                for name, value in (*pins_of(reproducer), *reproducer.host.items())
            ),
        ),
        "### To reproduce",
        verified,
        reproducer.in_order
        and "The test fails only when it runs after the listed tests, in the same process.",
        reproducer.needs
        and f"You also need these items, which this report does not contain:\n\n{bullets(reproducer.needs)}",
        has_placeholder(json.dumps(reproducer.stored()))
        and "`{login}` replaces a login. `{secret.NAME}` replaces the value of the variable NAME.",
    ]
    if block:
        blocks.append(
            "With torch-test-orchestrator, run `orchestrate repro` with the URL of this issue,"
            " or with a file that contains its text."
        )
    else:
        blocks.append(
            "The reproducer is too large for an issue. Save it with `repro --save`, and attach the file."
        )
    if steps:
        image = reproducer.lock and reproducer.lock.image
        place = f"inside the image {text(image)}" if image else "in an empty folder"
        blocks += [
            f"Without torch-test-orchestrator, run this script {place}:",
            fenced(steps[1], steps[0]),
        ]
    blocks.append(block and _folded("The reproducer", block))
    return "\n\n".join(block for block in blocks if isinstance(block, str) and block) + "\n"
