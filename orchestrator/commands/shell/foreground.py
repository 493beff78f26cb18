"""Hands the user's terminal to a program in an environment."""

import os
from collections.abc import Mapping, Sequence

from orchestrator.agent.compiler_caches import CompilerCaches
from orchestrator.model.environment import Environment


def interact(
    environment: Environment, argv: Sequence[str], variables: Mapping[str, str], folder: str | None
) -> int:
    """Without `argv`, to a shell."""
    own = ({"TERM": os.environ["TERM"]} if "TERM" in os.environ else {}) | dict(variables)
    compiler_caches = CompilerCaches(str(environment.compiler_caches))
    compiler_caches.take(own)
    code = environment.launcher.interact(argv, own, folder)
    if code >= 0:  # a command that was killed may have left a cut library
        compiler_caches.release()
    return code
