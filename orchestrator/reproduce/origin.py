"""Whose a run folder or a reproducer is: the user's own, a stranger's, or nobody can tell.

Only a mark made with the user's key raises trust. All else in a file can only lower it. A mark made
with another key proves nothing, since the team's own runners have other keys too.
"""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from orchestrator.errors import InputError
from orchestrator.execution.runners import runner_of
from orchestrator.model.cell import WORKSPACE
from orchestrator.model.ids import split_id
from orchestrator.model.provenance import Provenance
from orchestrator.model.reproducer import Reproducer
from orchestrator.model.run import RunRecord
from orchestrator.model.suite import Suite
from orchestrator.system.user_key import signature

Marked = TypeVar("Marked", RunRecord, Reproducer)
_POLICY = "ORCHESTRATOR_UNKNOWN_ORIGIN"
_REPORT_ENDINGS = (".md", ".markdown", ".txt", ".log")
_DECIDE_WHAT_RUNS = {"matrix", "cells", "backends", "selection", "locks", "base"}


@dataclass(frozen=True)
class Origin:
    """Where something came from. Whatever is made from it inherits this."""

    is_vouched_for: bool = False
    """This user wrote it, or has agreed to all of it."""
    is_from_stranger: bool = False
    """It stays so after consent, because another user has not agreed."""

    @property
    def needs_consent(self) -> bool:
        return not self.is_vouched_for and (self.is_from_stranger or _asks_about_unknown())


OWN, STRANGER = Origin(is_vouched_for=True), Origin(is_from_stranger=True)


def _asks_about_unknown() -> bool:
    if (policy := os.environ.get(_POLICY) or "tell") not in ("tell", "ask"):
        raise InputError(
            f"{_POLICY}: expected 'tell' or 'ask', but found '{policy}'", "Change it, or unset it."
        )
    return policy == "ask"


def marked(stored: Marked, origin: Origin) -> Marked:
    mark = _mark_of(stored, origin.is_from_stranger) if origin.is_vouched_for else ""
    provenance = Provenance(from_stranger=origin.is_from_stranger, mark=mark)
    return stored.model_copy(update={"provenance": provenance})


def _mark_of(stored: RunRecord | Reproducer, from_stranger: bool) -> str:
    keys = _DECIDE_WHAT_RUNS if isinstance(stored, RunRecord) else None
    tree = stored.model_dump(
        mode="json", exclude_defaults=True, include=keys, exclude={"provenance"}
    )
    return signature(json.dumps([tree, from_stranger], sort_keys=True).encode())


def origin_of(stored: RunRecord | Reproducer) -> Origin:
    mark, from_stranger = stored.provenance.mark, stored.provenance.from_stranger
    return Origin(bool(mark) and mark == _mark_of(stored, from_stranger), from_stranger)


def is_stored_file(name: str) -> bool:
    """As opposed to a pipe or a URL, whose text is always a report."""
    return not name.startswith("/dev/") and os.path.isfile(name)


def is_named_as_report(name: str) -> bool:
    return name.lower().endswith(_REPORT_ENDINGS)


def origin_of_file(name: str, reproducer: Reproducer) -> Origin:
    """Of a file that holds nothing but this reproducer."""
    origin = origin_of(reproducer)
    # Even the first release saved one of these from a run. A report's plan has none of them.
    is_of_a_run = reproducer.lock or reproducer.failures or "cpu" in reproducer.host
    if origin.is_vouched_for or (is_of_a_run and not is_named_as_report(name)):
        return origin
    return STRANGER


def origin_of_results(run: RunRecord, name: str, suite: Suite, files: Iterable[str]) -> Origin:
    """The journal has no mark, so the files that it names must be those of the marked suite."""
    origin = origin_of(run)
    if all(_is_of_suite(name, suite, file) for file in files):
        return origin
    return replace(origin, is_vouched_for=False)


def _is_of_suite(name: str, suite: Suite, file: str) -> bool:
    if not (runner := runner_of(suite)).lists_tests:
        return runner.may_hold(name, suite, file)
    named = (os.path.join(suite.dir, split_id(entry)[0]) for entry in suite.tests)
    tops = (WORKSPACE, suite.dir, *(os.path.dirname(p) if "*" in p else p for p in named))
    path = Path(os.path.normpath(os.path.join(suite.dir, file)))
    return any(path.is_relative_to(os.path.normpath(top)) for top in tops)


def joint_origin(origins: Sequence[Origin]) -> Origin:
    """What is made from several is trusted as the least of them."""
    return Origin(
        all(each.is_vouched_for for each in origins), any(each.is_from_stranger for each in origins)
    )
