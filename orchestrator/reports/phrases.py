"""The phrases that every report of a run shares."""

from collections import Counter
from collections.abc import Sequence

from orchestrator.model.attempt import Result
from orchestrator.model.changes import Shrinkage
from orchestrator.model.ids import scope_of
from orchestrator.model.summary import STATUSES, Group, JobSummary, RunSummary
from orchestrator.system.command_text import command
from orchestrator.system.text import counted, one_line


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
    lines = (result.deciding.message.partition("\n")[0] for result in group.results)
    line, blanked = next(lines), group.signature.split(" ")
    words = line.split(" ")
    says_as_much = words[0] == blanked[0] and len(words) >= len(blanked) and len(line) < 160
    is_shared = says_as_much and all(other == line for other in lines)
    return one_line(line if is_shared else group.signature)


def shrinkage_phrase(shrunk: Sequence[Shrinkage]) -> str:
    cell, suite, before, now = max(shrunk, key=lambda each: each.before - each.now)
    others = f", and {counted(len(shrunk) - 1, 'other suite')} shrank too" * (len(shrunk) > 1)
    name = f"Suite {suite}" if suite else "The suite"
    name += f" in cell {one_line(cell)}" if cell else ""
    return f"{name} shrank from {counted(before, 'test')} to {now:,}{others}"


def verdict_sentence(summary: RunSummary) -> str:
    """With all that a green run has left out."""
    unloaded = sum(result.did_not_load for job in summary.jobs for result in job.notable)
    empty = sum(job.files_without_tests for job in summary.jobs)
    caveats = [
        unloaded and f"{counted(unloaded, 'file')} did not load.",
        empty and f"{counted(empty, 'file')} gave no test.",
        summary.shrunk and f"{shrinkage_phrase(summary.shrunk)} since the baseline.",
    ]
    return " ".join([_verdict(summary), *(str(each) for each in caveats if each)])


def _verdict(summary: RunSummary) -> str:
    scopes = sum(bool(scope_of(each.last.name)) for job in summary.jobs for each in job.notable)
    new, total = summary.verdicts["new"], summary.outcomes.total() - scopes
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


def repro_command(run_folder: str, cell: str, suite: str, test_id: str) -> str:
    return command(
        ["orchestrate", "repro", run_folder, "--test", test_id, "--cell", cell, "--suite", suite]
    )


def rerun_command(run_folder: str, result: Result) -> str:
    return repro_command(run_folder, result.cell, result.suite, result.last.id)
