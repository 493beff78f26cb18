"""Wheels that are kept in the cache."""

import pytest

from orchestrator.errors import SetupError
from orchestrator.system.uv import Uv
from orchestrator.system.wheels import keep_wheel


def test_a_wheel_cannot_be_named_into_another_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ORCHESTRATOR_CACHE_DIR", str(tmp_path))
    with pytest.raises(SetupError, match="a wheel's name"):
        keep_wheel("https://example.invalid/..%2F..%2Fa-1-py3-none-any.whl", [], Uv(offline=True))
