"""Wheels that are kept in the cache."""

import hashlib

import pytest

from orchestrator.errors import SetupError
from orchestrator.system.uv import Uv
from orchestrator.system.wheels import keep_wheel
from support.packages import make_wheel


def test_a_wheel_cannot_be_named_into_another_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ORCHESTRATOR_CACHE_DIR", str(tmp_path))
    with pytest.raises(SetupError, match="the file name of a wheel"):
        keep_wheel("https://example.invalid/..%2F..%2Fa-1-py3-none-any.whl", [], Uv(offline=True))


def test_a_wheel_that_was_replaced_is_refused_unless_the_locked_one_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("ORCHESTRATOR_CACHE_DIR", str(tmp_path / "cache"))
    wheel = make_wheel(tmp_path, "a", "1")
    locked = [hashlib.sha256(first := wheel.read_bytes()).hexdigest()]
    keep_wheel(str(wheel), locked, Uv(offline=True))
    make_wheel(tmp_path, "a", "1", {"a/more.py": ""})
    assert keep_wheel(str(wheel), locked, Uv(offline=True))[0].read_bytes() == first
    monkeypatch.setenv("ORCHESTRATOR_CACHE_DIR", str(tmp_path / "empty"))
    with pytest.raises(SetupError, match="not the wheel that was locked"):
        keep_wheel(str(wheel), locked, Uv(offline=True))
