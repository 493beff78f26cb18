"""What was under way when a run died."""

from orchestrator.model.attempt import Attempt
from orchestrator.model.ids import join_id
from orchestrator.model.job import FileRecord, JobRecord
from orchestrator.model.ports import Journal


def blame_suspects(past: JobRecord, journal: Journal) -> None:
    """What was running all alone when the run died has now done so twice."""
    for (file, name), was_alone in list(past.suspects.items()):
        if was_alone:
            record = past.files.setdefault(file, FileRecord())
            message = f"the machine or the run went down twice during {join_id(file, name)}"
            attempt = Attempt(file, name, "crashed", message=message, reason_code="went-down")
            journal.attempted(attempt)
            record.attempts.setdefault(name, []).append(attempt)
            if not name:
                record.tests = [*filter(None, record.tests or ()), ""]
                journal.collected(file, record.path or file, record.tests, 0, "")
                for test in (each for each in record.tests if not record.is_settled(each)):
                    journal.attempted(Attempt(file, test, "not-run", message=message))
            del past.suspects[file, name]
