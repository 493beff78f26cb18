"""What the user's mark proves, and what lowers trust."""

from pathlib import Path

import pytest

from orchestrator.errors import InputError
from orchestrator.model.reproducer import Reproducer
from orchestrator.model.run import RunRecord
from orchestrator.model.suite import Suite
from orchestrator.reproduce.origin import (
    OWN,
    STRANGER,
    Origin,
    joint_origin,
    marked,
    origin_of,
    origin_of_file,
    origin_of_results,
)
from orchestrator.system.validation import load_stored
from support.project import ROOT

STORED, UNKNOWN = ROOT / "tests" / "fixtures" / "format-1", Origin()
RUN = load_stored(RunRecord, STORED / "run" / "run.json", "a run")
SAVED = load_stored(Reproducer, STORED / "reproducer.json", "a reproducer")


@pytest.fixture(autouse=True)
def key(tmp_path, monkeypatch):
    monkeypatch.setenv("ORCHESTRATOR_KEY_FILE", str(tmp_path / "state" / "key"))
    return tmp_path / "state" / "key"


def test_what_the_first_release_saved_from_a_run_needs_no_consent():
    assert [origin_of(RUN), origin_of_file("r.json", SAVED)] == [UNKNOWN, UNKNOWN]
    assert not UNKNOWN.needs_consent


def test_a_file_that_no_run_saved_is_a_strangers():
    plan = SAVED.model_copy(update={"lock": None, "failures": {}, "host": {"os": "windows"}})
    assert origin_of_file("r.json", plan) == STRANGER


@pytest.mark.parametrize(
    ("stored", "old", "new"),
    [
        (SAVED, '"six"]', '"evil"]'),
        (SAVED, "import time", "import evil"),
        (RUN, '"MODE":"strict"}', '"LD_PRELOAD":"x"}'),
        (RUN, '"1.17.0"', '"1.17.0","url":"/x.whl"'),
        (RUN, '"backend":{}', '"backend":{"health":["x"]}'),
    ],
    ids=["package", "file", "variable", "lock", "probe"],
)
def test_a_change_to_what_runs_ends_the_mark(stored, old, new):
    text = marked(stored, OWN).model_dump_json(exclude_defaults=True)
    origins = [origin_of(stored.model_validate_json(t)) for t in (text, text.replace(old, new))]
    assert origins == [OWN, UNKNOWN]


def test_another_key_proves_nothing_and_a_strangers_file_stays_one(key):
    own, agreed = marked(SAVED, OWN), marked(SAVED, Origin(True, True))
    assert (origin_of(agreed).needs_consent, key.stat().st_mode & 0o777) == (False, 0o600)
    key.unlink()
    assert [origin_of(own), origin_of(agreed)] == [UNKNOWN, STRANGER]


@pytest.mark.parametrize("name", ["state/key", "state/key/below a file"])
def test_without_a_usable_key_nothing_is_the_users_own(key, tmp_path, monkeypatch, name):
    key.parent.mkdir()
    key.write_text("")
    monkeypatch.setenv("ORCHESTRATOR_KEY_FILE", str(Path(tmp_path, name)))
    assert origin_of(marked(RUN, OWN)) == UNKNOWN


@pytest.mark.parametrize(
    ("suite", "file", "origin"),
    [
        ({"dir": "/t"}, "a/test_a.py", OWN),
        ({"dir": "/t", "tests": "../u/*.py"}, "../u/test_a.py", OWN),
        ({"dir": "{workspace}/p/x/test"}, "../../test/test_a.py", OWN),
        ({"dir": "/t"}, "../downloads/evil.py", UNKNOWN),
        ({"dir": "{workspace}/p"}, "/downloads/evil.py", UNKNOWN),
        ({"runner": "command", "command": "python", "tests": "a.py"}, "evil.py", UNKNOWN),
    ],
)
def test_a_journal_cannot_add_a_file_to_a_marked_run(suite, file, origin):
    assert origin_of_results(marked(RUN, OWN), "s", Suite(**suite), [file]) == origin


def test_several_runs_are_trusted_as_the_least_of_them():
    pairs = [[OWN, OWN], [OWN, UNKNOWN], [OWN, STRANGER], [Origin(True, True), UNKNOWN]]
    assert list(map(joint_origin, pairs)) == [OWN, UNKNOWN, STRANGER, STRANGER]


def test_a_misspelt_policy_is_refused(monkeypatch):
    monkeypatch.setenv("ORCHESTRATOR_UNKNOWN_ORIGIN", "aks")
    with pytest.raises(InputError, match="'tell' or 'ask'"):
        _ = UNKNOWN.needs_consent
