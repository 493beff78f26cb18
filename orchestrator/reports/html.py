"""report.html: one file that needs no server, no network and no particular folder.

The overview is written here, so it shows at once, and also where a CI server forbids scripts.
"""

import base64
import contextlib
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlencode

from orchestrator.model.attempt import Result
from orchestrator.model.ids import name_parts
from orchestrator.model.lock import shown_pin
from orchestrator.model.summary import Group, RunSummary
from orchestrator.reports.metrics import series_mean, table_row
from orchestrator.reports.overview import overview_of
from orchestrator.reports.page_data import page_data
from orchestrator.reports.phrases import (
    group_title,
    job_size,
    resume_advice,
    shared_finding,
    status_word,
    tally,
)
from orchestrator.reports.pins import pin_rows
from orchestrator.system.cache import bytecode_dir
from orchestrator.system.text import counted, duration, first_names, printable

_PARTS = Path(__file__).with_name("page")
_SCRIPTS = (
    "elements",
    "address",
    "theme",
    "results",
    "absent",
    "commands",
    "accuracy",
    "list",
    "detail",
    "main",
)
_STYLES = ("base", "overview", "tests", "accuracy")
_MAX_COMPARED_CELLS = 60
_LONGEST_VALUE = 2_000
_WORDS = {
    each.__name__: each
    for each in (
        *(counted, duration, first_names, job_size, resume_advice, series_mean),
        *(shared_finding, shown_pin, status_word, table_row, tally),
    )
}
_STAND_IN = re.compile(r"\b(N|NAME|DTYPE|PATH|ADDRESS|TEST|UNIT)\b")


def _joined(names: Sequence[str], suffix: str) -> str:
    return "\n".join((_PARTS / f"{name}{suffix}").read_text("utf-8") for name in names)


def _link(**state: object) -> str:
    return "#" + urlencode(state, errors="replace")


def _test_link(cell: str, suite: str, test_id: str, **state: object) -> str:
    return _link(**state, test=test_id, **{"in": cell, "of": suite})


def _title_pieces(group: Group) -> list[str]:
    """Every second one is a word that a signature puts in place of what varies."""
    title = group_title(group)
    return _STAND_IN.split(title) if title == group.signature else [title]


def report_page(summary: RunSummary, evidence: Sequence[Result]) -> str:
    """`evidence` is the failures that still have their texts, the most telling first."""
    from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
    from jinja2.bccache import Bucket

    def as_text(value: object) -> object:
        if type(value) is not str:
            return value  # a number, or our own markup
        is_long = len(value) > _LONGEST_VALUE and not value.startswith("#")
        half = _LONGEST_VALUE // 2  # the end of a build's output is where its error is
        return printable(f"{value[:half]} [...] {value[-half:]}" if is_long else value)

    class OptionalCache(FileSystemBytecodeCache):
        """A page is written even if the cache is full, gone or read-only."""

        def dump_bytecode(self, bucket: Bucket) -> None:
            with contextlib.suppress(OSError):
                super().dump_bytecode(bucket)

    jinja = Environment(
        loader=FileSystemLoader(_PARTS),
        bytecode_cache=OptionalCache(str(bytecode_dir())),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    jinja.filters["n"] = "{:,}".format
    script, overview = _joined(_SCRIPTS, ".js"), overview_of(summary)
    compared = overview["cells"][:_MAX_COMPARED_CELLS]
    return jinja.get_template("page.html.j2").render(
        overview,
        summary=summary,
        run=summary.run,
        words=_WORDS,
        link=_link,
        test_link=_test_link,
        title_pieces=_title_pieces,
        name_parts=name_parts,
        compared=compared,
        pins=pin_rows(summary, compared),
        data=page_data(summary, evidence),
        style=_joined(_STYLES, ".css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
