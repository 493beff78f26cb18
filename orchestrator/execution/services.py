"""What a job is given by the other stages."""

from dataclasses import dataclass

from orchestrator.execution.ledger import FailureLimit
from orchestrator.model.environment import Environment
from orchestrator.model.ports import Journal, Policy, Progress
from orchestrator.model.seat import Seats


@dataclass(frozen=True)
class Services:
    environment: Environment
    seats: Seats
    journal: Journal
    policy: Policy
    progress: Progress
    limit: FailureLimit
