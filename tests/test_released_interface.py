"""What a script can rely on stays as it was released. The fixtures are never written anew."""

import inspect
import json

import pytest
from typer.main import get_command

from orchestrator.errors import ExitCode
from orchestrator.main import build_app
from orchestrator.matrix.schema import matrix_schema
from orchestrator.model.expectations import RulesFile
from orchestrator.sessions import add_sessions
from support.interface import commands_of, keys_of
from support.project import ROOT


@pytest.fixture(params=sorted(ROOT.glob("tests/fixtures/release-*")), ids=lambda path: path.name)
def released(request):
    return lambda name: json.loads((request.param / f"{name}.json").read_bytes())


def check_keys(then, now):
    """A key may gain choices, and there may be new keys."""
    for key, old in then.items():
        assert now[key]["default"] == old["default"], key
        assert set(old["choices"]) <= set(now[key]["choices"]), key


def test_every_released_flag_is_taken_as_it_was(released):
    now, then = commands_of(get_command(build_app())), released("flags")
    for name, old in then.items():
        command, _, flag = name.partition(": ")
        if flag and old["required"] and not now[command][flag]["required"]:
            old |= {"required": False}  # a script that gives it still works
        assert (now[command][flag] if flag else now[command]) == old, name
    commands = {name.partition(": ")[0] for name in then}
    needed = {f"{c}: {flag}" for c in commands for flag, each in now[c].items() if each["required"]}
    assert needed <= then.keys(), "a released command needs a new argument"


def test_every_released_matrix_key_has_its_default_and_its_choices(released):
    check_keys(released("matrix-keys"), keys_of(matrix_schema()))


def test_every_released_key_of_a_rule_has_its_default_and_its_choices(released):
    check_keys(released("rule-keys"), keys_of(RulesFile.model_json_schema()))


def test_the_exit_codes():
    names = ("OK", "NEW_FAILURES", "BAD_INPUT", "INCOMPLETE", "INTERRUPTED")
    assert [ExitCode[name] for name in names] == [0, 1, 2, 3, 130]


def test_the_public_function_takes_any_number_of_paths():
    for paths in ((), ("a.yaml",), ("a.yaml", ROOT)):
        assert inspect.signature(add_sessions).bind(*paths).args == paths
