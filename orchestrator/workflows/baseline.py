from orchestrator.model.summary import RunSummary
from orchestrator.runs.folder import RunFolder


def compare_with_baseline(folder: RunFolder, summary: RunSummary) -> None:
    return None
