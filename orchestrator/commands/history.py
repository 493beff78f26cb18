"""`history`: brings the index up to date with the run folders, and asks it."""

import contextlib
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from orchestrator.cli.flags import Cells, Json, Suites
from orchestrator.cli.output import print_json, say
from orchestrator.errors import InputError, StorageError, nearest
from orchestrator.model.base import digest
from orchestrator.model.changes import HistoryPoint, MetricPoint, RankedTest
from orchestrator.model.ids import printed_id, split_id
from orchestrator.model.names import chosen_names
from orchestrator.model.ports import Say
from orchestrator.reports.history import nights_text, numbers_text, rankings_text
from orchestrator.runs.discovery import run_folders
from orchestrator.runs.history import counted_runs, nights_of, numbers_of, standing_out
from orchestrator.runs.index import Index, IndexedRun, IndexedTest
from orchestrator.runs.results import RESULTS, read_rows
from orchestrator.system.cache import cache_dir, locked
from orchestrator.system.garbage_collector import without_collector

T = TypeVar("T")

app = typer.Typer()


@app.command(epilog="Example: orchestrate history runs --test 'test_nn.py::TestNN::test_conv'")
def history(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[RUNS]...", help="Run folders, or folders that contain them. Default: runs."
        ),
    ] = None,
    test: Annotated[
        str | None, typer.Option(metavar="ID", help="Show the outcome of this test in each run.")
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Show the runs in which this metric moved to a new level, and the pins that changed.",
        ),
    ] = None,
    cell: Cells = None,
    suite: Suites = None,
    top: Annotated[
        int,
        typer.Option(
            min=1, metavar="N", help="How many of the flakiest and the slowest tests to show."
        ),
    ] = 10,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Read every run folder again.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show how tests and metrics changed over many runs.

    With --test or --metric, show that test or metric in each run. Without them, list the flakiest
    and the slowest tests.
    """
    asked = HistoryQuery(folders or [Path("runs")], cell or (), suite or (), rebuild, say)
    if metric is not None:
        points = asked.of_metric(metric, test)
        if not as_json:
            return print(numbers_text(points, has_every_night=test is not None))
        for point in points:
            print_json(asdict(point))
    elif as_json:
        for each in asked.of_all(top) if test is None else asked.of_test(test):
            print_json(asdict(each))
    else:
        print(
            rankings_text(asked.of_all(top)) if test is None else nights_text(asked.of_test(test))
        )


def index_path(roots: Sequence[Path]) -> Path:
    return (
        cache_dir() / "history" / f"{digest(sorted(str(root.resolve()) for root in roots))}.sqlite"
    )


def stamp_of(folder: Path) -> str:
    """Empty for a run that has no results yet."""
    try:
        found = [(folder / name).stat() for name in ("run.json", RESULTS)]
    except FileNotFoundError:
        return ""
    return " ".join(f"{each.st_mtime_ns}:{each.st_size}" for each in found)


@dataclass(frozen=True)
class HistoryQuery:
    """The run folders, cells and suites that `history` was asked about."""

    roots: Sequence[Path]
    cells: Sequence[str]
    suites: Sequence[str]
    rebuild: bool
    say: Say

    def of_test(self, text: str) -> list[HistoryPoint]:
        test_id = printed_id(text)

        def ask(index: Index, runs: list[IndexedRun]) -> list[HistoryPoint]:
            found = {test: nights_of(index, runs, test) for test in index.tests_with_id(test_id)}
            if not (tests := [test for test in found if found[test]]):
                part = split_id(test_id)[1].rpartition("::")[2] or test_id
                like = dict.fromkeys(each.id for each in index.tests_like(part, 50))
                like.pop(test_id, None)
                raise InputError(
                    f"no run has the test {test_id}",
                    f"Did you mean {' or '.join(list(like)[:3])}?"
                    if like
                    else "Give the full test id, as it appears in results.jsonl.",
                )
            tests = self._chosen(tests)
            for flag, given, names in (
                ("--cell", self.cells, {test.cell for test in tests}),
                ("--suite", self.suites, {test.suite for test in tests}),
            ):
                if not given and len(names) > 1:
                    raise InputError(
                        f"{test_id} is in more than one {flag[2:]}: {', '.join(sorted(names)[:20])}",
                        f"Choose with {flag} ({flag} '*' means all).",
                    )
            return [night for test in tests for night in found[test]]

        return self._asking(ask)

    def of_metric(self, name: str, text: str | None) -> list[MetricPoint]:
        """Of every test that has it, or of those that an id, a file or an entry stands for."""

        def ask(index: Index, runs: list[IndexedRun]) -> list[MetricPoint]:
            if not (tests := index.tests_with_metric(name)):
                names = index.metric_names()
                raise InputError(
                    f"no run has the metric '{name}'",
                    nearest(name, names) if names else "These runs have no metric.",
                )
            if text is not None:
                asked, ids = printed_id(text), {test.id for test in tests}
                inside = () if asked in ids else (f"{asked}::", f"{asked}[")
                if not (
                    tests := [
                        each for each in tests if each.id == asked or each.id.startswith(inside)
                    ]
                ):
                    raise InputError(f"no run has {name} for the test {asked}", nearest(asked, ids))
            return [
                each for test in self._chosen(tests) for each in numbers_of(index, runs, test, name)
            ]

        return self._asking(ask)

    def of_all(self, most: int) -> list[RankedTest]:
        return self._asking(
            lambda index, runs: standing_out(index, runs, self._chosen(index.tests()), most)
        )

    def _chosen(self, tests: list[IndexedTest]) -> list[IndexedTest]:
        cells = chosen_names("--cell", self.cells, {test.cell for test in tests})
        suites = chosen_names("--suite", self.suites, {test.suite for test in tests})
        return [test for test in tests if test.cell in cells and test.suite in suites]

    def _asking(self, ask: Callable[[Index, list[IndexedRun]], T]) -> T:
        folders = [folder.resolve() for root in self.roots for folder in run_folders(root)]
        if absent := [root for root in self.roots if not (folders and root.exists())]:
            raise InputError(
                f"there is no run folder in {absent[0]}", "Give the folder that contains the runs."
            )
        path = index_path(self.roots)

        def answer(afresh: bool) -> T:
            if afresh:
                for stale in (path, path.with_name(f"{path.name}-journal")):
                    stale.unlink(missing_ok=True)
            with contextlib.closing(Index(path)) as index:
                self._refresh(index, folders)
                return ask(index, counted_runs(index))

        with locked(
            path.with_suffix(".lock"),
            lambda: self.say("history", "waiting for another process that is using the index"),
        ):
            try:
                return answer(self.rebuild)
            except sqlite3.DatabaseError as error:
                self.say("history", f"rebuilding the index: {error}")
            try:
                return answer(afresh=True)
            except sqlite3.DatabaseError as error:
                raise StorageError(
                    f"{path}: {error}",
                    "Free some disk space, or move the cache with ORCHESTRATOR_CACHE_DIR.",
                ) from None

    def _refresh(self, index: Index, folders: Sequence[Path]) -> None:
        stamps = {str(folder): stamp_of(folder) for folder in folders}
        for run in index.runs():
            if stamps.get(run.path) == run.stamp:
                del stamps[run.path]
            else:
                index.drop(run)
        if len(stamps) > 1:
            self.say("history", f"indexing {len(stamps):,} runs")
        for path, stamp in stamps.items():
            try:
                _add(index, path, stamp)
            except InputError as error:
                self.say("history", f"ignoring a run: {error.cause}")


def _add(index: Index, path: str, stamp: str) -> None:
    # Imported here, because they take longer than a question to an index that is up to date.
    from orchestrator.runs.folder import RunFolder
    from orchestrator.verdicts.cross_cell import facts_of

    record = RunFolder.open(Path(path)).record
    facts = {cell: facts_of(record, cell) for cell in record.cells}
    run = IndexedRun(path, stamp, record.id, record.started, record.merged_from)
    with without_collector():
        index.add(run, facts, read_rows(Path(path)))
