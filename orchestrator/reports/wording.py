"""Words that every view of a run shares."""

import re
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence

from orchestrator.model.attempt import Result
from orchestrator.model.summary import JobSummary, RunSummary

# Control characters, lone surrogates, and those that reorder or break a line.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u2028-\u202e\u2066-\u2069]"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def printable(text: str) -> str:
    """Safe in XML and in a terminal: what is not is spelt out."""
    if text.isprintable():
        return text
    text = _COLOUR.sub("", text.replace("\r\n", "\n"))
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, width: int = 200) -> str:
    line = printable(text.strip().partition("\n")[0][: width + 1]).replace("\t", " ")
    return line if len(line) <= width else f"{line[: width - 3]}..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    return (
        f"{minutes} min {rest:02} s"
        if minutes
        else f"{seconds:.1f} s"
        if seconds < 10
        else f"{rest} s"
    )


def tally(outcomes: Counter[str], verdicts: Counter[str]) -> str:
    parts = {
        "new": verdicts["new"],
        "not run": outcomes["not-run"],
        "passed": outcomes["passed"],
        "known": verdicts["known"],
        "fixed": verdicts["fixed"],
        "flaky": verdicts["flaky"],
        "skipped": outcomes["skipped"],
        "xfailed": outcomes["xfailed"],
    }
    return ", ".join(f"{count:,} {word}" for word, count in parts.items() if count) or "no tests"


def job_state(summary: RunSummary, job: JobSummary) -> str:
    if job.problems or job.cell in summary.run.problems:
        return "incomplete"
    return "failed" if job.verdicts["new"] else "ok"


def verdict_sentence(summary: RunSummary) -> str:
    new, total = summary.verdicts["new"], summary.outcomes.total()
    scope = f"{counted(total, 'test')} in {counted(len(summary.run.cells), 'cell')}"
    failures = f"{counted(new, 'new failure')} in {counted(len(summary.groups), 'group')}"
    if summary.problems:
        missing = summary.outcomes["not-run"]
        what = (
            f"{missing:,} of {scope} did not run"
            if missing
            else one_line(summary.problems[0]).rstrip(".:")
        )
        return f"Incomplete: {what}{f'; {failures}' if new else ''}."
    if new:
        return f"Failed: {failures}, among {scope}."
    return f"Passed: no new failure among {scope}."


def command(words: Sequence[str], windows: bool = sys.platform == "win32") -> str:
    if not windows:
        return shlex.join(words)
    quoted = (subprocess.list2cmdline([word]) for word in words)
    return " ".join(
        f'"{word}"' if re.search(r"[&|<>^()]", word) and word[0] != '"' else word for word in quoted
    )


def rerun_command(run_folder: str, result: Result) -> str:
    return command(
        [
            "orchestrate",
            "repro",
            run_folder,
            "--cell",
            result.cell,
            "--suite",
            result.suite,
            "--test",
            result.last.id,
        ]
    )
