"""Which modules are compiled ahead of their import."""

import os

from orchestrator.agent.compile_ahead import loaded_by


def test_compiling_ahead_follows_only_the_imports_that_are_certain(project, monkeypatch):
    project.write("big/__init__.py", "import big.first\nfrom . import (\n    second as other,\n)")
    project.write("big/first.py", "if False:\n    import big.unused\nfrom .inner.deep import NAME")
    for name in ("second", "unused", "other", "inner/__init__", "inner/deep"):
        project.write(f"big/{name}.py", "raise SystemExit")
    monkeypatch.syspath_prepend(project.path)
    found = [os.path.relpath(path, project.path / "big") for path in loaded_by("big", set())]
    assert found == ["__init__.py", "first.py", "inner/__init__.py", "inner/deep.py", "second.py"]
