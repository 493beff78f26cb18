from orchestrator.model.job import Share
from orchestrator.runs.folder import RunFolder


def share_of(folder: RunFolder, cell: str, suite: str) -> Share | None:
    return None
