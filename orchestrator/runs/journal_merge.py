"""Joins the journals of shards into one. Attempts are copied as text, which is ten times as fast."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.model.job import JobRecord
from orchestrator.runs.journal import JournalWriter, job_of, records_in, storage_error

_ATTEMPT, _CLAIM = b'{"t":"attempt",', b'{"t":"claimed",'
# A quote inside a string is escaped, so this can only be the record's own field.
_PLACE = re.compile(rb',"process":(\d+)(?:,"worker":(\d+))?')


@dataclass
class Skimmed:
    job: JobRecord
    """Without its attempts."""
    attempts: list[bytes]


def skim(path: Path) -> Skimmed:
    attempts, others = [], []
    for line in path.read_bytes().split(b"\n") if path.exists() else ():
        if line.startswith(_ATTEMPT):
            attempts.append(line)
        elif not line.startswith(_CLAIM):
            others.append(line.decode(errors="replace"))
    return Skimmed(job_of(records_in(others)), attempts)


def without_tests(attempts: list[bytes], tests: Collection[tuple[str, str]]) -> list[bytes]:
    def is_kept(line: bytes) -> bool:
        try:
            record = json.loads(line)
        except ValueError:
            return False
        return (record.get("file"), record.get("name")) not in tests

    return list(filter(is_kept, attempts)) if tests else attempts


class _Renumbering:
    """Gives each shard's processes and workers numbers of their own."""

    def __init__(self) -> None:
        self.processes: dict[tuple[int, bytes], int] = {}
        self._workers: dict[tuple[int, bytes], int] = {}

    def of(self, shard: int, text: bytes) -> bytes:
        def renumbered(match: re.Match[bytes]) -> bytes:
            process = self.processes.setdefault((shard, match[1]), len(self.processes) + 1)
            worker = self._workers.setdefault((shard, match[2]), len(self._workers))
            return b',"process":%d,"worker":%d' % (process, worker)

        return _PLACE.sub(renumbered, text)


def write_spliced(path: Path, whole: JobRecord, attempts: Sequence[list[bytes]]) -> None:
    journal, numbers = JournalWriter(path), _Renumbering()
    if whole.is_listed:
        journal.listed(list(whole.files))
    for name, file in whole.files.items():
        journal.collected(name, file.path, file.tests or [], file.load, "")
    for texts, is_problem in ((whole.problems, True), (whole.notes, False)):
        for text in dict.fromkeys(texts):
            journal.remarked(text, is_problem)
    journal.flush()
    try:
        with path.open("ab") as output:
            for shard, lines in enumerate(attempts):
                output.write(numbers.of(shard, b"\n".join([*lines, b""])))
    except OSError as error:
        raise storage_error(path, error) from None
    journal.claimed(len(numbers.processes), "", [], alone=False)  # a resumed run counts on from it
    journal.close(whole.stop_reason)


class AttemptCounter:
    """Follows journals that another machine is writing, reading each byte once."""

    def __init__(self, journals: Sequence[Path]) -> None:
        self._read, self._count = dict.fromkeys(journals, 0), 0

    def count(self) -> int:
        for path in filter(Path.exists, self._read):
            with path.open("rb") as file:
                file.seek(self._read[path])
                lines = file.read().rpartition(b"\n")[0]
            self._read[path] += len(lines)
            self._count += lines.count(b"\n" + _ATTEMPT)
        return self._count
