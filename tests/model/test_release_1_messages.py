"""A journal of the first release gets the reason codes that it did not store."""

import json

import pytest

from orchestrator.runs.journal import read_journal


def journal_of(path, record):
    path.write_text(json.dumps(record))
    return read_journal(path)


@pytest.mark.parametrize(
    ("name", "outcome", "message", "code"),
    [
        ("", "failed", "the command exited with status 3", "exit-status"),
        ("case", "failed", "the command exited with status 3", None),
        ("", "failed", "cannot start the command: no such file", None),
        ("t", "crashed", "the machine or the run went down twice during a.py::t", "went-down"),
        (
            "",
            "not-run",
            "`tests` names it, but /t has no such file, or no test file in such a folder",
            "no-such-file",
        ),
        ("", "not-run", "`tests` names it, but it skips itself (no such file)", None),
    ],
)
def test_an_attempt_gets_its_code(tmp_path, name, outcome, message, code):
    record = {"t": "attempt", "file": "a.py", "name": name, "outcome": outcome, "message": message}
    (attempt,) = journal_of(tmp_path / "j", record).files["a.py"].attempts[name]
    assert attempt.reason_code == code


def test_a_note_for_one_shard_is_known_by_its_words_or_by_its_flag(tmp_path):
    old = "a.py cannot be collected here; its result is another shard's, and `merge` checks it"
    assert journal_of(tmp_path / "j", {"t": "note", "text": old}).shard_notes == {old}
    assert not journal_of(tmp_path / "j", {"t": "note", "text": "other"}).shard_notes
    new = {"t": "note", "text": "other", "for_shard": True}
    assert journal_of(tmp_path / "j", new).shard_notes == {"other"}
