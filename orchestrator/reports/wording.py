"""Words that every view of a run shares."""

import re
import shlex
import sys
from collections import Counter
from collections.abc import Sequence

from orchestrator.model.attempt import Result
from orchestrator.model.summary import STATUSES, Group, JobSummary, RunSummary

# Control characters, lone surrogates, and those that reorder or break a line.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u2028-\u202e\u2066-\u2069]"
)
_PLAIN = re.compile(r"[\w./:=+-]+", re.ASCII)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def printable(text: str) -> str:
    """Safe in XML and in a terminal: what is not is spelt out."""
    if text.isprintable():
        return text
    text = _COLOUR.sub("", text.replace("\r\n", "\n"))
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def for_log(text: str) -> str:
    """Keeps a test's words from reading as a command to a CI engine."""
    text = re.sub(r"\n([^\S\n]*::)", r"\n| \1", printable(text))
    return re.sub(r"(##\w*)\[", r"\1 [", text)


def one_line(text: str, width: int = 200) -> str:
    line = printable(text.strip().partition("\n")[0][: width + 1]).replace("\t", " ")
    return line if len(line) <= width else f"{line[: width - 3]}..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    if minutes:
        return f"{minutes} min {rest:02} s"
    return f"{seconds:.1f} s" if seconds < 10 else f"{rest} s"


def status_word(status: str) -> str:
    return "not run" if status == "missing" else status


def tally(statuses: Counter[str]) -> str:
    parts = [f"{statuses[each]:,} {status_word(each)}" for each in STATUSES if statuses[each]]
    return ", ".join(parts) or "no tests"


def job_state(summary: RunSummary, job: JobSummary) -> str:
    if job.problems or job.cell in summary.run.problems:
        return "incomplete"
    return "failed" if job.verdicts["new"] else "ok"


def group_title(group: Group) -> str:
    """Its signature, which blanks numbers and names, unless all its failures have the same."""
    lines = (result.telling.message.partition("\n")[0] for result in group.results)
    line, blanked = next(lines), group.signature.split(" ")
    words = line.split(" ")
    says_as_much = words[0] == blanked[0] and len(words) >= len(blanked) and len(line) < 160
    is_shared = says_as_much and all(other == line for other in lines)
    return one_line(line if is_shared else group.signature)


def verdict_sentence(summary: RunSummary) -> str:
    new, total = summary.verdicts["new"], summary.outcomes.total()
    scope = f"{counted(total, 'test')} in {counted(len(summary.run.cells), 'cell')}"
    if shard := summary.run.selection.shard:
        scope += " (shard {}/{})".format(*shard)
    failures = f"{counted(new, 'new failure')} in {counted(len(summary.groups), 'group')}"
    if summary.problems:
        missing = summary.outcomes["not-run"]
        # Nobody knows how many tests a missing shard has.
        what = (
            f"{missing:,} of {scope} did not run"
            if missing and not summary.run.merge_gaps
            else one_line(summary.problems[0].partition("\n")[0].rstrip(".:"))
        )
        return f"Incomplete: {what}{f'; {failures}' if new else ''}".removesuffix(".") + "."
    if new:
        return f"Failed: {failures}, among {scope}."
    return f"Passed: no new failure among {scope}."


def _for_sh(word: str) -> str:
    if word.isprintable():
        # A CI engine obeys `##[` anywhere in a line of its log.
        return shlex.quote(word).replace("##", "#''#")
    raw = word.encode(errors="backslashreplace")
    spelt = (chr(byte) if _PLAIN.fullmatch(chr(byte)) else f"\\{byte:03o}" for byte in raw)
    return f"$'{''.join(spelt)}'"


def _for_cmd(word: str) -> str:
    """cmd.exe expands `%` even inside quotes, as PowerShell does `$`, so those stand outside."""
    if _PLAIN.fullmatch(word.replace("\\", "/")):
        return word
    word = printable(word).replace("\n", " ")
    word = re.sub(r'(\\+)(?=["%$]|$)', r"\1\1", word).replace('"', '""')
    return '"' + re.sub("[%$]+", lambda run: '"^' + "^".join(run[0]) + '"', word) + '"'


def command(words: Sequence[str], windows: bool = sys.platform == "win32") -> str:
    """One printable line. page/commands.js does the same for the reader's own system."""
    return " ".join(map(_for_cmd if windows else _for_sh, words))


def repro_command(run_folder: str, cell: str, suite: str, test_id: str) -> str:
    return command(
        ["orchestrate", "repro", run_folder, "--test", test_id, "--cell", cell, "--suite", suite]
    )


def rerun_command(run_folder: str, result: Result) -> str:
    return repro_command(run_folder, result.cell, result.suite, result.last.id)
