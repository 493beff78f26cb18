"""The note on tests that come near their timeout."""

from orchestrator.model.attempt import Attempt, Result
from orchestrator.model.summary import JobSummary
from orchestrator.pipeline.matrices import open_matrix
from orchestrator.verdicts.warnings import note_near_timeouts


def test_a_test_is_near_the_timeout_of_its_own_file(project):
    path = project.matrix(suite={"timeout": 100, "files": {"slow.py": {"timeout": 1000}}})
    job = JobSummary("e", "s", {})
    attempts = [
        Attempt("a.py", "test_quick", "passed", duration=74),
        Attempt("a.py", "test_near", "passed", duration=76),
        Attempt("a.py", "test_over", "timeout", duration=100),
        Attempt("slow.py", "test_roomy", "passed", duration=500),
        Attempt("slow.py", "test_closest", "passed", duration=990),
    ]
    job.add([Result("e", "s", each.file, [each], "ok") for each in attempts])
    note_near_timeouts(open_matrix(path).cells[0], job)
    (note,) = job.notes
    named = sorted((each.name for each in attempts if each.name in note), key=note.index)
    assert named == ["test_closest", "test_near"]
