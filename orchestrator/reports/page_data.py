"""What the page's script reads: every result in columns, and the texts of failures in chunks.

Each part is JSON, gzipped, in Base64, so no test's text can end the element that holds it.
"""

import base64
import gzip
import io
import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from orchestrator.model.attempt import Attempt, Cause, Result
from orchestrator.model.summary import ABSENT, STATES, JobSummary, RunSummary, status_of
from orchestrator.reports.phrases import findings_of, group_title
from orchestrator.system.text import one_line

MAX_BYTES = 7_500_000
"""Of all parts together. It leaves room for the rest of a page of 10 MB."""
MAX_SHARED, MAX_PLOTTED = 10_000, 2_000
_LEAST_FOR_TEXTS = 500_000
_CHUNK = 16
_LONGEST_NOTE, _LONGEST_TEXT = 400, 16_000
_NO_ROOM = "(the page has no room for this text: see results.jsonl)"
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


@dataclass
class PageData:
    """The compressed results that report.html carries."""

    index: str
    chunks: list[str]
    places: str
    """The job and row of each result in each chunk."""
    detailed: int
    """How many results the chunks hold."""


def _packed(items: Iterable[object]) -> str:
    """A list, encoded an item at a time so that its whole text is never in memory."""
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=5, mtime=0) as file:
        file.write(b"[")
        for number, item in enumerate(items):
            file.write(f"{',' if number else ''}{_encode(item)}".encode(errors="replace"))
        file.write(b"]")
    return base64.b64encode(packed.getvalue()).decode()


class _Numbering(dict[Hashable, int]):
    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]


class _Index:
    """A row holds numbers only. They point into tables of what many results share."""

    def __init__(self, summary: RunSummary, evidence: Sequence[Result]) -> None:
        self._summary, self._evidence = summary, evidence
        self._job_numbers = {(job.cell, job.suite): n for n, job in enumerate(summary.jobs)}
        self._groups = summary.groups[:MAX_SHARED]
        self._group_numbers = {(g.cause, g.signature): n for n, g in enumerate(self._groups, 1)}
        self._notes, self._op_sets = _Numbering({(None, ""): 0}), _Numbering({(): 0})
        for result in evidence:  # the first to be numbered are sure of their room
            self._note_of(result)

    def place(self, result: Result) -> tuple[int, int]:
        number = self._job_numbers[result.cell, result.suite]
        return number, self._summary.jobs[number].rows[result.last.id]

    def _note(self, cause: Cause | None, text: str) -> int:
        """A note is the first line of a message, or the reason for a skip."""
        note = cause, text[:_LONGEST_NOTE]
        has_room = len(self._notes) < MAX_SHARED or note in self._notes
        return self._notes[note if has_room else (cause, _NO_ROOM)]

    def _note_of(self, result: Result) -> int:
        if not result.cause:
            return self._note(None, f"{result.rule} expects it to fail")
        return self._note(result.cause, one_line(result.deciding.message))

    def _columns(self, job: JobSummary) -> dict[str, Any]:
        notes, groups, ops = ([0] * len(job.codes) for _ in range(3))
        for result in job.notable:
            notes[row := job.rows[result.last.id]] = self._note_of(result)
            if result.verdict == "new" and result.cause:
                groups[row] = self._group_numbers.get((result.cause, result.signature or ""), 0)
        for reason, rows in job.reasons.items():
            number = self._note(None, reason)
            for row in rows:
                notes[row] = number
        for test_id, names in job.fallbacks.items():
            ops[job.rows[test_id]] = self._op_sets[tuple(names)]
        ms = [round(seconds * 1000) for seconds in job.seconds]
        return {"codes": list(job.codes), "ms": ms, "notes": notes, "groups": groups, "ops": ops}

    def pieces(self) -> Iterator[dict[str, Any]]:
        """The suites' ids in slices, each job's columns, and last the tables."""
        jobs = self._summary.jobs
        for suite, rows in {job.suite: job.rows for job in jobs}.items():
            remaining = iter(rows)
            while ids := list(islice(remaining, 10_000)):
                yield {"suite": suite, "ids": ids}
        for job in jobs:
            yield {"cell": job.cell, "suite": job.suite, **self._columns(job)}
        measured = [result for result in self._evidence if result.mismatch][:MAX_PLOTTED]
        groups = [(group_title(group), group.separated_by[:8]) for group in self._groups]
        yield {
            "states": [[*state, status_of(*state)] for state in STATES],
            "absent": ABSENT,
            "notes": list(self._notes),
            "groups": [("", []), *groups],
            "opSets": list(self._op_sets),
            "mismatches": [[*self.place(result), result.mismatch] for result in measured],
        }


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
        "findings": findings_of(result),
        "mismatch": result.mismatch,
        "passing": result.passing_tolerance,
        "attempts": [_attempt(each) for each in result.attempts],
    }


def page_data(summary: RunSummary, evidence: Sequence[Result]) -> PageData:
    index = _Index(summary, evidence)
    packed_index = _packed(index.pieces())
    chunks, places = list[str](), list[list[tuple[int, int]]]()
    room = max(MAX_BYTES - len(packed_index), _LEAST_FOR_TEXTS)
    for start in range(0, len(evidence), _CHUNK):
        results = evidence[start : start + _CHUNK]
        chunk = _packed(map(_detail, results))
        if (room := room - len(chunk)) < 0:
            break
        chunks.append(chunk)
        places.append(list(map(index.place, results)))
    return PageData(packed_index, chunks, _packed(places), sum(map(len, places)))
