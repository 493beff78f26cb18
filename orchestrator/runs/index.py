"""An SQLite index over run folders. It holds nothing that they do not, so it can always be deleted.

A row for each result would be 28 million for 100 large runs. Instead each test has a number, and
a run is stored in blocks: a byte of state and four of duration for each of 1,024 numbers.
"""

import json
import sqlite3
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.model.attempt import Cause, Outcome, Verdict
from orchestrator.model.changes import ResultKey, ResultRow
from orchestrator.model.summary import ABSENT, STATES

BLOCK = 1024
_LAYOUT = 2
_CODES: dict[tuple[Outcome, Verdict | None], int] = {
    state: code for code, state in enumerate(STATES)
}
_SCHEMA = f"""
BEGIN;
CREATE TABLE runs (
    number INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp TEXT, id TEXT, started REAL,
    merged_from TEXT, facts TEXT);
CREATE TABLE tests (number INTEGER PRIMARY KEY, cell BLOB, suite BLOB, id BLOB);
CREATE INDEX tests_by_id ON tests (id);
CREATE TABLE blocks (
    block INTEGER, run INTEGER REFERENCES runs ON DELETE CASCADE, states BLOB, seconds BLOB,
    PRIMARY KEY (block, run));
CREATE INDEX blocks_by_run ON blocks (run);
CREATE TABLE failures (
    run INTEGER REFERENCES runs ON DELETE CASCADE, test INTEGER, cause TEXT, message BLOB,
    PRIMARY KEY (run, test)) WITHOUT ROWID;
CREATE TABLE metrics (
    name BLOB, test INTEGER, run INTEGER REFERENCES runs ON DELETE CASCADE, value REAL,
    PRIMARY KEY (name, test, run)) WITHOUT ROWID;
CREATE INDEX metrics_by_run ON metrics (run);
PRAGMA user_version = {_LAYOUT};
COMMIT;
"""


# Ids and paths may hold lone surrogates, which SQLite's text cannot.
def _raw(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogatepass")


@dataclass(frozen=True)
class IndexedRun:
    """One run folder in the index."""

    path: str
    stamp: str
    """Changes whenever the folder's results do."""
    id: str
    started: float
    merged_from: list[str]
    number: int = 0


@dataclass(frozen=True)
class IndexedTest:
    """One test of one cell and suite, with its number in the index."""

    number: int
    cell: str
    suite: str
    id: str


class Index:
    """The caller holds a lock on the file, since SQLite's own are unsafe on shared file systems."""

    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path)
        self._numbers: dict[str, dict[ResultKey, int]] | None = None
        try:
            layout = self._db.execute("PRAGMA user_version").fetchone()[0]
            if layout not in (0, _LAYOUT):
                raise sqlite3.DatabaseError("it was made by another release")
            if not layout:
                self._db.executescript(_SCHEMA)
            self._db.execute("PRAGMA foreign_keys = ON")
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def runs(self) -> list[IndexedRun]:
        """Oldest first."""
        rows = self._db.execute(
            "SELECT path, stamp, id, started, merged_from, number FROM runs ORDER BY started, path"
        )
        return [
            IndexedRun(_text(path), stamp, id, started, json.loads(merged_from), number)
            for path, stamp, id, started, merged_from, number in rows
        ]

    def drop(self, run: IndexedRun) -> None:
        with self._db:
            self._db.execute("DELETE FROM runs WHERE number = ?", [run.number])

    def add(
        self,
        run: IndexedRun,
        facts: Mapping[str, Mapping[str, str]],
        cells: Mapping[str, Mapping[ResultKey, ResultRow]],
    ) -> None:
        count = self._number_tests(cells)
        size = -(-count // BLOCK) * BLOCK
        states, seconds, failures = bytearray([ABSENT]) * size, array("f", bytes(4 * size)), []
        metrics: list[tuple[bytes, int, float]] = []
        for cell, rows in cells.items():
            numbers = self._numbers_of(cell)
            for key, row in rows.items():
                test = numbers[key]
                states[test] = _CODES.get((row.outcome, row.verdict), ABSENT)
                seconds[test] = row.duration
                if row.metrics:
                    metrics += [(_raw(name), test, value) for name, value in row.measured.items()]
                if row.cause:
                    failures.append((test, row.cause, _raw(row.message)))
        described = [run.stamp, run.id, run.started, json.dumps(run.merged_from), json.dumps(facts)]
        with self._db:
            number = self._db.execute(
                "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?)", [_raw(run.path), *described]
            ).lastrowid
            self._db.executemany(
                "INSERT INTO blocks VALUES (?, ?, ?, ?)",
                (
                    (at // BLOCK, number, states[at : at + BLOCK], seconds[at : at + BLOCK])
                    for at in range(0, size, BLOCK)
                    if states.count(ABSENT, at, at + BLOCK) < BLOCK
                ),
            )
            self._db.executemany(
                "INSERT INTO failures VALUES (?, ?, ?, ?)", ((number, *each) for each in failures)
            )
            self._db.executemany(
                "INSERT INTO metrics VALUES (?, ?, ?, ?)",
                ((name, test, number, value) for name, test, value in metrics),
            )

    def _numbers_of(self, cell: str) -> dict[ResultKey, int]:
        if self._numbers is None:
            self._numbers = {}
            for test in self.tests():
                self._numbers.setdefault(test.cell, {})[test.suite, test.id] = test.number
        return self._numbers.setdefault(cell, {})

    def _number_tests(self, cells: Mapping[str, Mapping[ResultKey, ResultRow]]) -> int:
        """Returns how many tests are known."""
        count: int = self._db.execute("SELECT coalesce(max(number) + 1, 0) FROM tests").fetchone()[
            0
        ]
        for cell, rows in cells.items():
            numbers = self._numbers_of(cell)
            fresh = dict(enumerate((key for key in rows if key not in numbers), count))
            with self._db:
                self._db.executemany(
                    "INSERT INTO tests VALUES (?, ?, ?, ?)",
                    ((number, _raw(cell), *map(_raw, key)) for number, key in fresh.items()),
                )
            numbers.update((key, number) for number, key in fresh.items())
            count += len(fresh)
        return count

    def _tests(self, condition: str, *values: object) -> list[IndexedTest]:
        rows = self._db.execute(f"SELECT * FROM tests {condition}", values)
        return [IndexedTest(number, *map(_text, names)) for number, *names in rows]

    def tests(self) -> list[IndexedTest]:
        return self._tests("ORDER BY number")

    def tests_with_id(self, test_id: str) -> list[IndexedTest]:
        return self._tests("WHERE id = ? ORDER BY number", _raw(test_id))

    def tests_like(self, part: str, most: int) -> list[IndexedTest]:
        return self._tests("WHERE instr(id, ?) LIMIT ?", _raw(part), most)

    def metric_names(self) -> list[str]:
        return [_text(name) for (name,) in self._db.execute("SELECT DISTINCT name FROM metrics")]

    def tests_with_metric(self, name: str) -> list[IndexedTest]:
        return self._tests(
            "WHERE number IN (SELECT test FROM metrics WHERE name = ?) ORDER BY number", _raw(name)
        )

    def values(self, name: str, test: IndexedTest) -> dict[int, float]:
        """By the number of the run."""
        query = "SELECT run, value FROM metrics WHERE name = ? AND test = ?"
        return dict(self._db.execute(query, [_raw(name), test.number]))

    def block(self, number: int) -> Iterator[tuple[int, bytes, bytes]]:
        """The run, the states and the durations."""
        return self._db.execute("SELECT run, states, seconds FROM blocks WHERE block = ?", [number])

    def failure(self, run: IndexedRun, test: IndexedTest) -> tuple[Cause | None, str]:
        found = self._db.execute(
            "SELECT cause, message FROM failures WHERE run = ? AND test = ?",
            [run.number, test.number],
        ).fetchone()
        return (found[0], _text(found[1])) if found else (None, "")

    def facts(self, run: IndexedRun, cell: str) -> dict[str, str]:
        stored = self._db.execute("SELECT facts FROM runs WHERE number = ?", [run.number])
        return dict(json.loads(stored.fetchone()[0]).get(cell, {}))
