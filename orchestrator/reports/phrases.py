"""The phrases that every report of a run shares."""

from collections import Counter
from collections.abc import Sequence

from orchestrator.model.attempt import OnBase, Result
from orchestrator.model.changes import Shrinkage
from orchestrator.model.ids import scope_of
from orchestrator.model.run import RunRecord
from orchestrator.model.summary import STATUSES, BaseComparison, Group, JobSummary, RunSummary
from orchestrator.system.command_text import command
from orchestrator.system.text import counted, first_names, one_line


def status_word(status: str) -> str:
    return "not run" if status == "missing" else status


def tally(job: JobSummary) -> str:
    if job.is_unlisted:
        return "did not start"
    statuses = job.statuses - Counter(missing=job.uncollected)
    parts = [f"{statuses[each]:,} {status_word(each)}" for each in STATUSES if statuses[each]]
    parts += [f"{counted(job.uncollected, job.unit)} not run"] if job.uncollected else []
    return ", ".join(parts) or "no tests"


def job_size(job: JobSummary) -> str:
    """What did not run, or else how much did."""
    if job.is_unlisted:
        return tally(job)
    counts = {job.unit: job.uncollected, "test": job.statuses["missing"] - job.uncollected}
    missing = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    return f"{missing} not run" if missing else counted(job.statuses.total(), "test")


def _uncounted(summary: RunSummary) -> list[str]:
    """The cells, suites, files and commands that did not run, and whose tests nobody could count."""
    listed = [job for job in summary.jobs if not job.is_unlisted]
    started = {job.cell for job in listed}
    cells = len({job.cell for job in summary.jobs} - started)
    suites = sum(job.is_unlisted and job.cell in started for job in summary.jobs)
    units = sum((Counter({job.unit: job.uncollected}) for job in listed), Counter[str]())
    parts = [
        cells and f"{cells:,} of {counted(len(summary.run.cells), 'cell')}",
        suites and counted(suites, "suite"),
        *(counted(count, unit) for unit, count in units.items()),
    ]
    return [str(each) for each in parts if each]


def _tests_not_run(summary: RunSummary) -> int:
    return summary.outcomes["not-run"] - sum(job.uncollected for job in summary.jobs)


def not_run(summary: RunSummary) -> str:
    """Such as `3 of 4 cells, 2 files and 5 tests`. Empty if everything ran."""
    tests = _tests_not_run(summary)
    parts = _uncounted(summary) + ([counted(tests, "test")] if tests else [])
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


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


_ON_BASE: dict[OnBase, str] = {
    "same-failure": "fails on the base in the same way",
    "other-failure": "fails on the base in another way",
    "fewer-failures": "fails on the base too, but less often or in fewer subtests",
    "expected-failure": "is an expected failure on the base, but not here",
    "passed": "passes on the base",
    "skipped": "is skipped on the base",
    "absent": "does not exist on the base",
    "unknown": "could not be compared with the base",
}


def is_blamed(result: Result) -> bool:
    """Whether the base shows that the overrides caused this new failure."""
    return result.on_base not in (None, "unknown", "same-failure")


def findings_of(result: Result) -> list[str]:
    """What further runs have shown of a failure. Each completes a sentence about the test."""
    findings = []
    if result.failures and not result.polluted_by:
        rate = f"{result.failures / result.tries:.0%}"
        findings.append(f"failed {result.failures:,} of {result.tries:,} times ({rate})")
    if result.polluted_by:
        findings.append(f"passes alone, and fails after {first_names(result.polluted_by, 3)}")
    elif result.polluted_by is not None and result.last.has_failed:
        findings.append("passed when it ran again, so it may be flaky")
    if result.cause == "performance":  # it has no other difference from the base
        return [
            f"{each.name} {each.change}" for each in result.measurements if each.state == "worse"
        ]
    return findings + ([_ON_BASE[result.on_base]] if result.on_base else [])


def shared_finding(group: Group) -> str:
    """What further runs have shown of every failure of the group."""
    first = findings_of(group.results[0])
    others = (findings_of(each) for each in group.results)
    return "; ".join(first) if first and all(each == first for each in others) else ""


def failure_line(result: Result) -> str:
    findings = "; ".join(findings_of(result))
    test = f"{one_line(result.last.id, 1000)} ({one_line(result.cell)})"
    return f"{test}: {findings}" if findings else test


def tested_pins(run: RunRecord, cell: str) -> dict[str, str]:
    """The version of torch, and the commit of each source, with the name that it was asked by."""
    if (lock := run.locks.get(cell)) is None:
        return {}
    torch = run.built_torch.get(cell) or lock.versions().get("torch")
    pins = {"torch": torch} if torch else {}
    for name, commit in lock.commits.items():
        asked = run.cells[cell].spec.sources[name].commit or commit
        named = "" if commit.startswith(asked.lower()) else f" ({asked})"
        pins[f"source {name}"] = f"{commit[:12]}{named}"
    return pins


def tested_lines(run: RunRecord) -> list[str]:
    """One for each set of pins. It names its cells only if there are others."""
    cells: dict[str, list[str]] = {}
    for cell in run.cells:
        pins = tested_pins(run, cell).items()
        text = ", ".join(f"{name.removeprefix('source ')} {value}" for name, value in pins)
        cells.setdefault(text, []).append(cell)
    return [
        f"{text} in {first_names(names, 3)}" if len(cells) > 1 else text
        for text, names in cells.items()
        if text
    ]


def base_lines(base: BaseComparison) -> list[str]:
    changes = dict.fromkeys(str(each) for cell in base.changes.values() for each in cell)
    return list(changes) or ["nothing, because the overrides are the same as the pins of the base"]


def shrinkage_phrase(shrunk: Sequence[Shrinkage]) -> str:
    cell, suite, before, now = max(shrunk, key=lambda each: each.before - each.now)
    others = f", and {counted(len(shrunk) - 1, 'other suite')} shrank too" * (len(shrunk) > 1)
    name = f"Suite {suite}" if suite else "The suite"
    name += f" in cell {one_line(cell)}" if cell else ""
    return f"{name} shrank from {counted(before, 'test')} to {now:,}{others}"


def _machine(run: RunRecord, cell: str) -> tuple[str, str]:
    return run.hosts[cell].name if cell in run.hosts else "", run.cells[cell].spec.backend


def verdict_sentence(summary: RunSummary) -> str:
    """With all that a green run has left out."""
    unloaded = sum(result.did_not_load for job in summary.jobs for result in job.notable)
    empty = sum(job.files_without_tests for job in summary.jobs)
    inherited = unrun = unselected = 0
    if base := summary.base:
        inherited, unselected = len(summary.inherited), len(base.unselected)
        unrun = sum(not each.has_run for each in base.added)
    skipped = summary.outcomes["skipped"] if summary.run.selection.jobs else 0
    # After `resume`, the same device can be retired a second time.
    retired = {(_machine(summary.run, each.cell), each.id) for each in summary.retired}
    at_least = "At least " if summary.run.merged_from else ""  # shards have the same ids
    caveats = [
        skipped and f"This run skipped {counted(skipped, 'test')}, which may still be broken.",
        unloaded and f"{counted(unloaded, 'file')} did not load.",
        empty and f"No test was found in {counted(empty, 'file')}.",
        inherited and f"The base already has {counted(inherited, 'failure')}, counted as known.",
        unrun and f"{counted(unrun, 'added test')} did not run.",
        unselected and f"No suite runs {counted(unselected, 'added test file')}.",
        summary.shrunk and f"{shrinkage_phrase(summary.shrunk)} since the baseline.",
        retired and f"{at_least}{counted(len(retired), 'device')} stopped working.",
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
        what = _what_is_missing(summary, total, scope)
        return f"Incomplete: {what}{f'; {failures}' if new else ''}".removesuffix(".") + "."
    if new:
        return f"Failed: {failures}, among {scope}."
    return f"Passed: no new failure among {scope}."


def _what_is_missing(summary: RunSummary, total: int, scope: str) -> str:
    missing = summary.outcomes["not-run"]
    # Nobody knows how many tests a missing shard has.
    if summary.run.merge_gaps or not not_run(summary):
        return one_line(summary.problems[0].partition("\n")[0].rstrip(".:"))
    if not _uncounted(summary):
        return f"{missing:,} of {scope} did not run"
    if all(job.is_unlisted for job in summary.jobs):
        return "no suite started, so no test ran"
    results = (
        f"results for only {counted(total - missing, 'test')}" if total > missing else "no results"
    )
    return f"{not_run(summary)} did not run, so there are {results}"


def resume_advice(summary: RunSummary) -> str:
    """The words that go before the command."""
    if summary.run.problems:  # a run keeps its own copy of each cell
        return "If you change the matrix, start a new run. Otherwise, fix the cause and finish this run with"
    return (
        "Finish this run with" if summary.problems else "This run was interrupted. Finish it with"
    )


def resume_command(run_folder: str) -> str:
    return command(["orchestrate", "resume", run_folder])


def repro_command(run_folder: str, cell: str, suite: str, test_id: str) -> str:
    return command(
        ["orchestrate", "repro", run_folder, "--test", test_id, "--cell", cell, "--suite", suite]
    )


def rerun_command(run_folder: str, result: Result) -> str:
    return repro_command(run_folder, result.cell, result.suite, result.last.id)
