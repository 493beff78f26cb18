"""What the page's script reads: every result in columns, and the texts of failures in chunks.

Each part is JSON, gzipped, in Base64, so no test's text can end the element that holds it.
"""

import base64
import gzip
import json
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.model.attempt import Attempt, Result
from orchestrator.model.summary import ABSENT, STATES, JobSummary, RunSummary, status_of
from orchestrator.reports.wording import group_title

MAX_BYTES = 8_500_000
"""Of all parts together. It leaves room for the rest of a page of 10 MB."""
MAX_NOTES, MAX_PLOTTED = 10_000, 2_000
_LEAST_FOR_TEXTS = 500_000
_CHUNK = 16
_LONGEST_NOTE, _LONGEST_TEXT = 400, 16_000
_NO_ROOM = "(the page has no room for this text: see results.jsonl)"


@dataclass
class PageData:
    index: str
    chunks: list[str]
    places: str
    """The job and row of each result in each chunk."""
    detailed: int
    """How many results the chunks hold."""


def _packed(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), check_circular=False)
    return base64.b64encode(gzip.compress(text.encode(errors="replace"), 5, mtime=0)).decode()


class _Numbering(dict[Hashable, int]):
    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]


def _note_number(notes: _Numbering, cause: str | None, text: str, is_new: bool = False) -> int:
    """A note is the line that results share: a group's signature, or a reason for skipping."""
    note = cause, text[:_LONGEST_NOTE], is_new
    return notes[note if len(notes) < MAX_NOTES or note in notes else (cause, _NO_ROOM, False)]


def _columns(job: JobSummary, notes: _Numbering, op_sets: _Numbering) -> dict[str, Any]:
    note_of, ops_of = [0] * len(job.codes), [0] * len(job.codes)
    for result in job.notable:
        text = result.signature if result.cause else f"expected to fail by {result.rule}"
        number = _note_number(notes, result.cause, text or "", result.verdict == "new")
        note_of[job.rows[result.last.id]] = number
    for reason, rows in job.reasons.items():
        number = _note_number(notes, None, reason)
        for row in rows:
            note_of[row] = number
    for test_id, ops in job.fallbacks.items():
        ops_of[job.rows[test_id]] = op_sets[tuple(ops)]
    milliseconds = [round(seconds * 1000) for seconds in job.seconds]
    return {"codes": list(job.codes), "ms": milliseconds, "notes": note_of, "ops": ops_of}


def _clipped(text: str) -> str:
    if (extra := len(text) - _LONGEST_TEXT) <= 0:
        return text
    head = _LONGEST_TEXT // 4
    gap = f"\n[... {extra:,} characters left out: see the run folder's journal ...]\n"
    return text[:head] + gap + text[head + extra :]


def _attempt(attempt: Attempt) -> dict[str, Any]:
    facts = ("outcome", "duration", "device", "tolerance")
    texts = {name: _clipped(getattr(attempt, name)) for name in ("message", "details", "output")}
    return {name: getattr(attempt, name) for name in facts} | texts


def _detail(result: Result) -> dict[str, Any]:
    return {
        "rule": result.rule,
        "mismatch": result.mismatch,
        "passing": result.passing_tolerance,
        "attempts": [_attempt(each) for each in result.attempts],
    }


def page_data(summary: RunSummary, evidence: Sequence[Result]) -> PageData:
    numbers = {(job.cell, job.suite): number for number, job in enumerate(summary.jobs)}

    def place(result: Result) -> tuple[int, int]:
        number = numbers[result.cell, result.suite]
        return number, summary.jobs[number].rows[result.last.id]

    notes, op_sets = _Numbering({(None, "", False): 0}), _Numbering({(): 0})
    for group in summary.groups:  # so that a note's number is its group's, from 1
        _note_number(notes, group.cause, group.signature, is_new=True)
    jobs = [
        {"cell": job.cell, "suite": job.suite, **_columns(job, notes, op_sets)}
        for job in summary.jobs
    ]
    measured = [result for result in evidence if result.mismatch][:MAX_PLOTTED]
    index = _packed(
        {
            "states": [[*state, status_of(*state)] for state in STATES],
            "absent": ABSENT,
            "ids": list({job.suite: list(job.rows) for job in summary.jobs}.items()),
            "jobs": jobs,
            "notes": list(notes),
            "titles": [group_title(group) for group in summary.groups[:MAX_NOTES]],
            "separations": [group.separated_by[:8] for group in summary.groups[:MAX_NOTES]],
            "opSets": list(op_sets),
            "mismatches": [[*place(result), result.mismatch] for result in measured],
        }
    )
    chunks, places = list[str](), list[list[tuple[int, int]]]()
    room = max(MAX_BYTES - len(index), _LEAST_FOR_TEXTS)
    for start in range(0, len(evidence), _CHUNK):
        results = evidence[start : start + _CHUNK]
        chunk = _packed([_detail(result) for result in results])
        if (room := room - len(chunk)) < 0:
            break
        chunks.append(chunk)
        places.append([place(result) for result in results])
    return PageData(index, chunks, _packed(places), sum(map(len, places)))
