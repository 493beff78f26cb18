"""Reproducers that are built in this process, and the plain steps of an issue."""

import re
import subprocess

from orchestrator.model.reproducer import Reproducer
from orchestrator.system.validation import validate


def conda_lock(channel="conda-forge", **changes):
    record = {"name": "a", "version": "1", "build": "0", "subdir": "noarch", "fn": "a-1-0.conda"}
    return {"conda": {"a": {"channel": channel, "record": record | changes}}}


def reproducer(changes):
    source = {"url": "https://github.com/pytorch/pytorch", **changes.get("source", {})}
    tree = {
        "version": 1,
        "cell": "e",
        "suite_name": "s",
        "environment": {
            "torch": "2.8.0",
            "sources": {"p": source},
            **changes.get("environment", {}),
        },
        "suite": {"dir": "{workspace}/p/test", "tests": ["test_a.py"], **changes.get("suite", {})},
        **changes.get("top", {}),
    }
    if "lock" in changes:
        tree["lock"] = {
            "platform": {"os": "linux", "arch": "x86_64", "python": "3.11"},
            **changes["lock"],
        }
    return validate(Reproducer, tree, "test")


def run_plain_steps(project, issue):
    (steps,) = re.findall(r"(?ms)^```bash\n(set -e\n.*?)^```", issue)
    return subprocess.run(
        ["bash", "-c", steps],
        cwd=project.path,
        env=project.variables,
        capture_output=True,
        text=True,
    )
