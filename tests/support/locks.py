"""Locking a project, and reading its lock file."""

import json


def lock(project, *arguments):
    ran = project.call("lock", "m.yaml", *arguments)
    assert ran.code == 0, ran
    entries = json.loads((project.path / "m.lock").read_text())["cells"]["e"]
    return {platform: entry["lock"] for platform, entry in entries.items()}


def only(locks):
    (each,) = locks.values()
    return each


def versions(locks):
    return {name: each["version"] for name, each in only(locks)["packages"].items()}
