"""`triage`: the problems in a CI log."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.hardware.backends import built_in_backends
from orchestrator.intake.ci_log import suspect_lines
from orchestrator.model.expectations import ExpectationSource
from orchestrator.verdicts.causes import Classifier
from orchestrator.verdicts.reading import read_source
from orchestrator.verdicts.triage import Problem, clues_in_logs, problems_in


def triage_log(log: Path, expectations: Sequence[Path] = ()) -> list[Problem]:
    listings = [read_source(ExpectationSource(file=str(file))) for file in expectations]
    own = [patterns for listing in listings for patterns in listing.causes]
    classifier = Classifier(built_in_backends().values(), own)
    try:
        with nullcontext(sys.stdin.buffer) if str(log) == "-" else log.open("rb") as stream:
            return problems_in(suspect_lines(stream, log, clues_in_logs(classifier)), classifier)
    except OSError as error:
        raise InputError(f"{log}: cannot be read: {error.strerror}") from None
