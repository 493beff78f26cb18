"""What a job is given by the other stages."""

from dataclasses import dataclass

from orchestrator.execution.result_tracker import FailureLimit
from orchestrator.model.environment import Environment
from orchestrator.model.ports import Journal, Policy, Progress
from orchestrator.model.slot import Slots


@dataclass(frozen=True)
class Services:
    """The parts of a run that a job's loop uses."""

    environment: Environment
    slots: Slots
    journal: Journal
    policy: Policy
    progress: Progress
    limit: FailureLimit
