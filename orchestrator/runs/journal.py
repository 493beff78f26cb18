"""A job's append-only journal: one JSON record a line, readable however it was cut off."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from functools import lru_cache, partial
from pathlib import Path
from sys import intern
from typing import Any, get_args

from orchestrator.errors import StorageError
from orchestrator.model.attempt import Attempt, Outcome
from orchestrator.model.ids import WHOLE_SUITE
from orchestrator.model.job import FileRecord, JobRecord
from orchestrator.model.metrics import Numbers, Remeasured
from orchestrator.model.release_1_messages import SHARD_NOTE_END, reason_code_in
from orchestrator.runs.stored_attempt import StoredAttempt, Texts
from orchestrator.system.json_lines import decode_line, encode_line
from orchestrator.system.secrets import redact

# These have records of their own: the first release drops an attempt that has an unknown key.
ATTEMPT_PARTS = ("reason_code", "further", "failed_subtests", "left_state", "metrics", "artifacts")
_APART = (*ATTEMPT_PARTS, "id_suffix")
_OPTIONAL = [each.name for each in fields(Attempt) if each.kw_only and each.name not in _APART]
_OUTCOMES = {outcome: outcome for outcome in get_args(Outcome)}
_Claims = dict[int, tuple[str, set[str], bool]]
_COPIED_AT_ONCE = 10_000
_TEXT_BYTES, _LONG_RECORD = 30_000_000, 2_000
_TEXTS = ("message", "details", "output")


def storage_error(path: Path, error: OSError) -> StorageError:
    return StorageError(
        f"{path} cannot be written: {error.strerror}",
        "Free some disk space, then finish the run with `orchestrate resume`.",
    )


class JournalWriter:
    """Appends to a job's journal, without secrets."""

    def __init__(self, path: Path) -> None:
        self._path = path
        # The newline closes a record that an earlier writer left half written.
        self._unwritten = [b"", encode_line({"t": "opened"})]
        with self._storing():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = open(path, "ab", buffering=0)  # noqa: SIM115

    @contextlib.contextmanager
    def _storing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._unwritten = [b""]
            raise storage_error(self._path, error) from None

    def _add(self, kind: str, **record: object) -> None:
        self._unwritten.append(encode_line({"t": kind, **record}))

    def listed(self, files: Sequence[str], fingerprint: str = "") -> None:
        self._add("listed", files=files, fingerprint=fingerprint)

    def collected(
        self, file: str, path: str, tests: Sequence[str], load: float, fingerprint: str
    ) -> None:
        self._add(
            "collected", file=file, path=path, tests=tests, load=load, fingerprint=fingerprint
        )

    def doubted(self, file: str, is_doubted: bool) -> None:
        self._add("doubted", file=file, is_doubted=is_doubted)

    def dropped(self, file: str, count: int) -> None:
        self._add("dropped", file=file, count=count)

    def voided(self, file: str, name: str) -> None:
        self._add("voided", file=file, name=name)

    def claimed(self, process: int, file: str, tests: Sequence[str], alone: bool) -> None:
        self._add("claimed", process=process, file=file, tests=tests, alone=alone)
        if tests:
            self.flush()
            with self._storing():
                os.fsync(self._file.fileno())

    def attempted(self, attempt: Attempt) -> None:
        record = {
            "t": "attempt",
            "file": attempt.file,
            "name": attempt.name,
            "outcome": attempt.outcome,
        }
        for name in _OPTIONAL:
            if value := getattr(attempt, name):
                record[name] = redact(value) if name in _TEXTS else value
        self._unwritten.append(encode_line(record))
        if attempt.reason_code:
            self._add_about(attempt, "reason_code", code=attempt.reason_code)
        if attempt.further:
            texts = [[redact(each.message), redact(each.details)] for each in attempt.further]
            self._add_about(attempt, "further", failures=texts)
        if attempt.failed_subtests:
            self._add_about(attempt, "failed_subtests", count=attempt.failed_subtests)
        if attempt.left_state:
            self._add_about(attempt, "left_state", changes=attempt.left_state)
        if attempt.metrics:
            numbers = {redact(name): value for name, value in attempt.metrics.items()}
            self._add_about(attempt, "metrics", value=numbers)
        if attempt.artifacts:
            self._add_about(attempt, "artifacts", value=attempt.artifacts)

    def remeasured(self, file: str, name: str, numbers: Numbers, is_of_base: bool) -> None:
        self._add("remeasured", file=file, name=name, numbers=numbers, is_of_base=is_of_base)

    def polluted(self, file: str, name: str, polluters: Sequence[str]) -> None:
        self._add("polluted", file=file, name=name, by=polluters)

    def _add_about(self, attempt: Attempt, kind: str, **record: object) -> None:
        self._add(kind, file=attempt.file, name=attempt.name, outcome=attempt.outcome, **record)

    def copy(self, record: dict[str, Any]) -> None:
        """Adds a record of another journal."""
        self._unwritten.append(encode_line(record))
        if len(self._unwritten) >= _COPIED_AT_ONCE:
            self.flush()

    def remarked(
        self,
        text: str,
        is_problem: bool,
        is_for_shard: bool = False,
        retired_device: str | None = None,
    ) -> None:
        kind = "problem" if is_problem else "note"
        about = {} if retired_device is None else {"retired_device": retired_device}
        self._add(kind, text=redact(text), for_shard=is_for_shard, **about)

    def flush(self) -> None:
        if self._unwritten:
            data, self._unwritten = memoryview(b"\n".join([*self._unwritten, b""])), []
            with self._storing():
                while data:
                    data = data[self._file.write(data) :]

    def close(self, stop_reason: str | None) -> None:
        """Nothing is running any more, so nothing is a suspect."""
        self._add("closed", reason=stop_reason and redact(stop_reason))
        with self._file:
            self.flush()


def _placed_records(path: Path) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """The whole ones, each with its offset and its length. A journal that is not there has none."""
    end = 0
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        for line in file:
            end += len(line)
            try:
                record = decode_line(line)
            except ValueError:
                continue
            if isinstance(record, dict) and "t" in record:
                yield end - len(line), len(line), record


def records_in(path: Path) -> Iterator[dict[str, Any]]:
    return (record for _, _, record in _placed_records(path))


def read_journal(path: Path, text_bytes: float = _TEXT_BYTES) -> JobRecord:
    """After the first `text_bytes`, long texts are read when they are used, so `path` must stay."""

    @lru_cache(maxsize=1)
    def texts_at(offset: int) -> Texts:
        with open(path, "rb") as file:
            file.seek(offset)
            record = decode_line(file.readline())
        return record.get("details", ""), record.get("output", "")

    def records() -> Iterator[dict[str, Any]]:
        room = text_bytes
        for offset, length, record in _placed_records(path):
            if length > _LONG_RECORD and record["t"] == "attempt" and (room := room - length) < 0:
                record["read_texts"] = partial(texts_at, offset)
            yield record

    return job_of(records())


def _apply(record: dict[str, Any], job: JobRecord, claims: _Claims) -> None:
    kind = record.pop("t")
    if kind == "attempt":
        for key in ("file", "name"):  # shared, they save a quarter of the memory
            record[key] = intern(record[key])
        record["outcome"] = _OUTCOMES[record["outcome"]]
        if read_texts := record.pop("read_texts", None):
            attempt: Attempt = (stored := StoredAttempt(**record))
            stored.leave_texts_on_disk(read_texts)
        else:
            attempt = Attempt(**record)
        if attempt.message:
            attempt.reason_code = reason_code_in(attempt)
        file = job.files.get(attempt.file) or job.files.setdefault(attempt.file, FileRecord())
        if file.tests is None and attempt.file == WHOLE_SUITE and attempt.name:
            file.tests = []  # the exit of a worker that had no file
        earlier = file.attempts.get(attempt.name)
        if earlier is None or earlier[-1].outcome == "not-run":
            file.attempts[attempt.name] = [attempt]
        elif attempt.outcome != "not-run":
            earlier.append(attempt)
        for claim in claims.values():
            if claim[0] == attempt.file:
                claim[1].discard(attempt.name)
    elif kind == "reason_code":
        attempt = job.files[record["file"]].attempts[record["name"]][-1]
        if attempt.outcome == record["outcome"]:
            attempt.reason_code = record["code"]
    elif kind == "further":
        attempt = job.files[record["file"]].attempts[record["name"]][-1]
        if attempt.outcome == record["outcome"]:
            attempt.further = [attempt.with_failure(*texts) for texts in record["failures"]]
    elif kind == "failed_subtests":
        job.files[record["file"]].attempts[record["name"]][-1].failed_subtests = record["count"]
    elif kind == "left_state":
        job.files[record["file"]].attempts[record["name"]][-1].left_state = record["changes"]
    elif kind in ("metrics", "artifacts"):
        attempt = job.files[record["file"]].attempts[record["name"]][-1]
        if attempt.outcome == record["outcome"]:
            setattr(attempt, kind, record["value"])
    elif kind == "remeasured":
        again = job.files[record["file"]].remeasured.setdefault(record["name"], Remeasured())
        (again.base if record["is_of_base"] else again.own).append(record["numbers"])
    elif kind == "polluted":
        job.files[record["file"]].polluters[record["name"]] = record["by"]
    elif kind == "voided":
        job.files[record["file"]].polluters.pop(record["name"], None)
        job.files[record["file"]].remeasured.pop(record["name"], None)
        del job.files[record["file"]].attempts[record["name"]]
    elif kind == "dropped":
        job.files.setdefault(record["file"], FileRecord()).dropped = record["count"]
    elif kind == "claimed":
        job.last_process = max(job.last_process, record["process"])
        claims.pop(record["process"], None)
        if record["tests"]:
            claims[record["process"]] = record["file"], set(record["tests"]), record["alone"]
    elif kind == "collected":
        file = job.files.setdefault(record["file"], FileRecord())
        file.tests, file.path = list(map(intern, record["tests"])), record["path"]
        file.load, file.fingerprint = (
            record["load"] or file.load,
            record["fingerprint"] or file.fingerprint,
        )
    elif kind == "doubted":
        job.files.setdefault(record["file"], FileRecord()).is_doubted = record["is_doubted"]
    elif kind == "listed":
        job.is_listed, job.fingerprint = True, record["fingerprint"]
        listed = {name: job.files.get(name) or FileRecord() for name in record["files"]}
        job.files = listed | job.files
    elif kind in ("problem", "note"):
        texts = job.problems if kind == "problem" else job.notes
        texts += [record["text"]] if record["text"] not in texts else []
        if record.get("for_shard", record["text"].endswith(SHARD_NOTE_END)):
            job.shard_notes.add(record["text"])
        if "retired_device" in record:
            job.retired[record["retired_device"]] = record["text"]
    elif kind == "opened":
        job.is_opened, job.stop_reason = True, "the run was killed"
    elif kind == "closed":
        job.stop_reason = record["reason"]
        claims.clear()


def job_of(records: Iterable[dict[str, Any]]) -> JobRecord:
    job = JobRecord(stop_reason="it has not been started")
    claims: _Claims = {}
    for record in records:
        try:  # noqa: SIM105
            _apply(record, job, claims)
        except (KeyError, TypeError, AttributeError):
            pass  # as with a line that was cut off, what it said is then missing
    for name, tests, alone in claims.values():
        for test in tests:
            job.suspects[name, test] = alone or job.suspects.get((name, test), False)
    return job
