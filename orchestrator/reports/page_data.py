"""What the page's script reads: every result in columns, and the texts of failures in chunks.

Each part is JSON, gzipped, in Base64, so no test's text can end the element that holds it.
"""

import base64
import gzip
import io
import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from orchestrator.model.attempt import Attempt, Cause, Result
from orchestrator.model.metrics import Measurement, number_text
from orchestrator.model.summary import ABSENT, STATES, JobSummary, RunSummary, status_of
from orchestrator.reports.evidence import URGENCY
from orchestrator.reports.metrics import table_row
from orchestrator.reports.phrases import findings_of, group_title
from orchestrator.reports.tracebacks import own_traceback
from orchestrator.system.artifacts import artifacts_of
from orchestrator.system.text import one_line

MAX_BYTES = 7_500_000
"""Of all parts together. It leaves room for the rest of a page of 10 MB."""
MAX_SHARED, MAX_NUMBERS = 10_000, 50_000
MAX_PLOTTED, MAX_LISTED = 2_000, 200
"""Of the accuracy failures in one strip, and of those that are not drawn for one reason."""
_LEAST_FOR_TEXTS = 500_000
_CHUNK = 16
_LONGEST_NOTE, _LONGEST_REASON, _LONGEST_TEXT = 400, 1_000, 16_000
_NO_ROOM = "(the page has no room for this text: see results.jsonl)"
_NO_ROOM_FOR_FINDINGS = "has a rule or findings that the page has no room for: see results.jsonl"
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


def _urgency(job: JobSummary, test_id: str) -> int:
    state = job.state(test_id)
    return URGENCY.get(state[1] if state else "ok", len(URGENCY))


def _metric_row(name: str, value: float, judged: Measurement | None) -> tuple[str, ...]:
    cells = table_row(judged)[1:] if judged else ("", number_text(value), "", "")
    return one_line(name), *cells


def _factor(result: Result) -> float:
    return result.excess.factor if result.excess else 0.0


def _spread(ranked: list[Result], most: int) -> list[Result]:
    """At even steps from the first to the last, so the plot keeps its shape and both its ends."""
    if len(ranked) <= most:
        return ranked
    return [ranked[step * (len(ranked) - 1) // (most - 1)] for step in range(most)]


class _Index:
    """A row holds numbers only. They point into tables of what many results share."""

    def __init__(self, summary: RunSummary, evidence: Sequence[Result]) -> None:
        self._summary = summary
        self._job_numbers = {(job.cell, job.suite): n for n, job in enumerate(summary.jobs)}
        self._groups = summary.groups[:MAX_SHARED]
        self._group_numbers = {(g.cause, g.signature): n for n, g in enumerate(self._groups, 1)}
        self._notes, self._op_sets = _Numbering({(None, ""): 0}), _Numbering({(): 0})
        self._findings = _Numbering({None: 0, (None, "", (_NO_ROOM_FOR_FINDINGS,), ()): 1})
        notable = (result for job in summary.jobs for result in job.notable)
        self._notable = sorted(notable, key=lambda result: URGENCY[result.verdict])
        # The first to be numbered are sure of their room.
        for result in chain(evidence, self._notable):
            if len(self._notes) < MAX_SHARED and result.verdict == "new":
                self._note_of(result)
        for result in evidence:
            self._note_of(result)
        for result in self._notable:
            self._findings_of(result)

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

    def _findings_of(self, result: Result) -> int:
        """They are in the index, so a failure that has lost its texts still has them."""
        lines = tuple(findings_of(result)) if result.cause else ()
        if not (result.rule or lines):
            return 0
        reason = result.rule_reason[:_LONGEST_REASON]
        findings = result.rule, reason, lines, tuple(result.polluted_by or ())
        has_room = len(self._findings) < MAX_SHARED or findings in self._findings
        return self._findings[findings] if has_room else 1

    def _columns(self, job: JobSummary) -> dict[str, Any]:
        notes, groups, ops, findings = ([0] * len(job.codes) for _ in range(4))
        for result in job.notable:
            notes[row := job.rows[result.last.id]] = self._note_of(result)
            findings[row] = self._findings_of(result)
            if result.verdict == "new" and result.cause:
                groups[row] = self._group_numbers.get((result.cause, result.signature or ""), 0)
        for reason, rows in job.reasons.items():
            number = self._note(None, reason)
            for row in rows:
                notes[row] = number
        for test_id, names in job.fallbacks.items():
            ops[job.rows[test_id]] = self._op_sets[tuple(names)]
        ms = [round(seconds * 1000) for seconds in job.seconds]
        columns = {"notes": notes, "groups": groups, "ops": ops, "findings": findings}
        return {"codes": list(job.codes), "ms": ms, **columns}

    def _products(self) -> dict[tuple[str, str], dict[int, object]]:
        """By job and row, a test's metrics and its artifacts, or None if there is no room for them."""
        jobs, room = self._summary.jobs, MAX_NUMBERS
        products: dict[tuple[str, str], dict[int, object]] = {key: {} for key in self._job_numbers}
        judged = {
            (each.cell, each.suite, each.id, each.name): each
            for job in jobs
            for each in job.measurements
        }
        tests = [(job, test_id) for job in jobs for test_id in job.metrics | job.artifacts]
        for job, test_id in sorted(tests, key=lambda test: _urgency(*test)):
            numbers, product = job.metrics.get(test_id, {}), None
            if (room := room - 1 - len(numbers)) >= 0:
                rows = [
                    _metric_row(name, value, judged.get((job.cell, job.suite, test_id, name)))
                    for name, value in numbers.items()
                ]
                product = rows, job.artifacts.get(test_id)
            products[job.cell, job.suite][job.rows[test_id]] = product
        return products

    def _accuracy(self) -> Iterator[dict[str, Any]]:
        """A strip or a list for each kind of excess, of the new failures and of the others."""
        kinds: dict[tuple[bool, str], list[Result]] = {}
        for result in self._notable:
            if result.excess:
                kinds.setdefault((result.verdict == "new", result.excess.kind), []).append(result)
        for (is_new, kind), members in kinds.items():
            members.sort(key=_factor, reverse=True)
            shown = _spread(members, MAX_PLOTTED) if _factor(members[0]) else members[:MAX_LISTED]
            tests = [(*self.place(each), _factor(each)) for each in shown]
            yield {"isNew": is_new, "kind": kind, "count": len(members), "tests": tests}

    def pieces(self) -> Iterator[dict[str, Any]]:
        """The suites' ids in slices, each job's columns, and last the tables."""
        jobs = self._summary.jobs
        for suite, rows in {job.suite: job.rows for job in jobs}.items():
            remaining = iter(rows)
            while ids := list(islice(remaining, 10_000)):
                yield {"suite": suite, "ids": ids}
        products = self._products()
        for job in jobs:
            yield {
                "cell": job.cell,
                "suite": job.suite,
                "artifacts": artifacts_of(job.cell, job.suite),
                "products": products[job.cell, job.suite],
                **self._columns(job),
            }
        groups = [(group_title(group), group.hints[:8]) for group in self._groups]
        yield {
            "states": [[*state, status_of(*state)] for state in STATES],
            "absent": ABSENT,
            "notes": list(self._notes),
            "groups": [("", []), *groups],
            "opSets": list(self._op_sets),
            "findings": list(self._findings),
            "accuracy": list(self._accuracy()),
        }


def _clipped(text: str) -> str:
    if (extra := len(text) - _LONGEST_TEXT) <= 0:
        return text
    head = _LONGEST_TEXT // 4
    gap = f"\n[... {extra:,} characters left out: see the run folder's journal ...]\n"
    return text[:head] + gap + text[head + extra :]


def _attempt(attempt: Attempt) -> dict[str, Any]:
    facts = ("outcome", "duration", "device", "tolerance", "artifacts")
    texts = {name: _clipped(getattr(attempt, name)) for name in ("message", "details", "output")}
    if (own := own_traceback(attempt)) != attempt.details:
        texts["ownFrames"] = _clipped(own)
    return {name: getattr(attempt, name) for name in facts} | texts


def _detail(result: Result) -> dict[str, Any]:
    return {
        "unexcused": result.unexcused and _clipped(result.unexcused.message),
        "mismatch": result.mismatch,
        "excess": result.excess,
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
