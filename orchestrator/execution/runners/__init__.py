"""The runners. Other packages ask a runner here, and never compare its name."""

import importlib
from functools import cache

from orchestrator.execution.runners.base import Runner
from orchestrator.model.suite import Suite
from orchestrator.system.validation import check_choice, mistake

RUNNERS = {
    "pytest": "pytest",
    "gtest": "gtest",
    "command": "command",
    "script": "script",
}
"""Each value of `runner`, with the module in this package whose `RUNNER` it is."""


@cache
def _runner_named(name: str) -> Runner:
    check_choice(name, RUNNERS, "a suite", "runner")
    runner: Runner = importlib.import_module(f"{__name__}.{RUNNERS[name]}").RUNNER
    return runner


def runner_of(suite: Suite) -> Runner:
    return _runner_named(suite.runner)


def keeps_files(suite: Suite) -> bool:
    """Whether its attempts get a folder in the run folder."""
    return bool(runner_of(suite).out_name(suite, "", 0))


def check_runner(suite: Suite, at: object, key: str, runner_at: object = None) -> None:
    """`at` and `key` are the suite's place. `runner_at` is that of its `runner`, if known."""
    check_choice(suite.runner, RUNNERS, runner_at or at, f"{key}.runner")
    runner = runner_of(suite)
    if cause := runner.mistake_in(suite):
        raise mistake(at, key, cause)
    for owner in RUNNERS:
        for name in _runner_named(owner).keys:
            if getattr(suite, name) and name not in runner.keys:
                raise mistake(at, key, f"`{name}` needs `runner: {owner}`")
