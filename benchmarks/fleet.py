"""Splits, merges, compares and looks up a made-up suite of 280,000 tests, skewed as PyTorch's is.

The journals are written here, not by running tests. Everything after that is the real command.
"""

import json
import os
import random
import sys
from pathlib import Path

from contest import Contest, Row, timed

from orchestrator.model.attempt import Attempt
from orchestrator.model.base import digest
from orchestrator.model.job import Selection
from orchestrator.model.lock import Lock, Package, Platform
from orchestrator.model.run import RunOptions
from orchestrator.pipeline.matrices import open_matrix
from orchestrator.pipeline.runs import new_record
from orchestrator.pipeline.shard_durations import ShardDurations, share_of
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import JournalWriter

TESTS, FILES, SHARDS, NIGHTS = 280_000, 60, 8, 100
LOAD_SECONDS = 8
MESSAGE = (
    "AssertionError: Tensor-likes are not close!\n\nMismatched elements: {} / 400 (0.2%)\n"
    "Greatest absolute difference: 0.0034 at index (3, 7) (up to 1e-05 allowed)\n"
    "Greatest relative difference: 0.012 at index (3, 7) (up to 1.3e-06 allowed)"
)
Suite = dict[str, dict[str, float]]


def skewed_suite() -> Suite:
    """The largest file holds three fifths of the tests, and a few tests take minutes."""
    rng = random.Random(0)
    shares = [1 / rank**2 for rank in range(1, FILES + 1)]
    counts = [int(TESTS * share / sum(shares)) for share in shares]
    counts[0] += TESTS - sum(counts)
    return {
        f"test_part{rank}_xpu.py": {
            f"TestCommonXPU::test_compare_cpu_op{number // 10}_xpu_dtype{number % 10}": round(
                rng.lognormvariate(-3.5, 2), 4
            )
            for number in range(count)
        }
        for rank, count in enumerate(counts)
    }


def write_run(
    path: Path,
    suite: Suite,
    night: int,
    shard: tuple[int, int] | None = None,
    durations: ShardDurations | None = None,
) -> float:
    """Returns the time that its files and tests take. One test in a hundred fails."""
    matrix = open_matrix(
        next(each / "m.yaml" for each in path.parents if (each / "m.yaml").exists())
    )
    lock = Lock(
        platform=Platform(os="linux", arch="x86_64", python="3.12"),
        packages={"torch": Package(version=f"2.14.0.dev{night}")},
    )
    record = new_record(matrix, matrix.cells, {"e": lock}, Selection(shard=shard), RunOptions())
    folder = RunFolder.create(path, record.model_copy(update={"state": "finished"}))
    if durations:
        durations.copy_into(folder)
    share, journal, clock = share_of(folder, "e", "s"), JournalWriter(folder.journal("e", "s")), 0.0
    rng, files = (
        random.Random(f"{night} {shard}"),
        share.files(list(suite)) if share else list(suite),
    )
    journal.listed(files, digest(sorted(suite)))
    for process, file in enumerate(files, 1):
        names = share.tests(file, list(suite[file])) if share else list(suite[file])
        journal.collected(file, file, names, LOAD_SECONDS, digest(sorted(suite[file])))
        clock += LOAD_SECONDS
        for name in names:
            attempt = Attempt(
                file,
                name,
                "passed",
                duration=suite[file][name],
                started=round(2e9 + clock, 3),
                process=process,
            )
            if (luck := rng.random()) < 0.01:
                attempt.outcome, attempt.message = "failed", MESSAGE.format(rng.randint(1, 400))
                attempt.details = f'  File "{file}", line 120, in test\n' * 20 + attempt.message
            elif luck < 0.2:
                attempt.outcome, attempt.message = "skipped", "Only runs on cuda"
            journal.attempted(attempt)
            clock += attempt.duration
    journal.close(None)
    return clock


def balance(what: str, suite: Suite, lengths: list[float]) -> Row:
    """No split can beat an even one in which every file is loaded once."""
    even = sum(LOAD_SECONDS + sum(tests.values()) for tests in suite.values()) / SHARDS
    excess = max(lengths) / even - 1
    return what, f"{excess:.1%} above an even split", "within 10%", excess <= 0.1


def link_nights(scratch: Path) -> None:
    """Each has the results of one of the two merged runs, without taking their room again."""
    for night in range(NIGHTS):
        source, folder = scratch / f"night{1 + night // 60}", scratch / "runs" / f"{night:03}"
        folder.mkdir(parents=True)
        record = json.loads((source / "run.json").read_bytes())
        record |= {"id": str(night), "started": 2e9 + night * 86400}
        (folder / "run.json").write_text(json.dumps(record), encoding="utf-8")
        os.link(source / "results.jsonl", folder / "results.jsonl")


def measure(scratch: Path) -> list[Row]:
    contest, suite, rng = Contest(scratch, {}), skewed_suite(), random.Random(1)
    contest.matrix({"dir": "."})

    def command(what: str, limit: float | None, proof: str, *arguments: str) -> Row:
        argv = [sys.executable, "-m", "orchestrator", *arguments]
        timing = timed(argv, scratch, contest.variables)
        if proof not in timing.output:
            sys.exit(f"{what} did not say '{proof}':\n{timing.output[-2000:]}")
        figure = f"{timing.seconds:.2f} s, {timing.megabytes:.0f} MB"
        return (
            what,
            figure,
            f"under {limit} s" if limit else "none",
            not limit or timing.seconds < limit,
        )

    write_run(scratch / "night0", suite, 0)
    durations, rows = ShardDurations(scratch / "night0", SHARDS), []
    drifted = {
        file: {name: round(time * rng.uniform(0.7, 1.3), 4) for name, time in tests.items()}
        for file, tests in suite.items()
    }
    for night, times, how in (
        (1, suite, ""),
        (2, drifted, ", each test up to 30% off its last time"),
    ):
        lengths = [
            write_run(
                scratch / f"shards{night}/{number}", times, night, (number, SHARDS), durations
            )
            for number in range(1, SHARDS + 1)
        ]
        rows.append(
            balance(f"the longest of {SHARDS} shards of a skewed suite{how}", times, lengths)
        )
    size, whole = f"{TESTS:,} results", f"among {TESTS:,} tests"
    command("merge", None, whole, "merge", "shards1", "--out", "night1")
    test_id = f"{next(iter(suite))}::{next(iter(next(iter(suite.values()))))}"
    common, history = f"{TESTS:,} tests in common", ("history", "runs", "--test", test_id)
    rows += [
        command(f"`merge` of {size}", 10, whole, "merge", "shards2", "--out", "night2"),
        command(f"`compare` of {size}", 10, common, "compare", "night1", "night2"),
        command("the same against JUnit", 10, common, "compare", "night1/junit", "night2"),
    ]
    link_nights(scratch)
    return [
        *rows,
        command(f"indexing {NIGHTS} such runs, once", None, "099", *history),
        command(f"a test's `history` over {NIGHTS} such runs", 1, "099", *history),
        command("their flakiest and slowest tests", None, "Slowest:", "history", "runs"),
    ]
