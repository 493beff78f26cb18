"""`triage` on a file and on standard input."""

from support.failures import FOUND, LOG


def test_triage_reads_a_file_or_standard_input_with_the_users_patterns(project):
    project.write("log.txt", LOG.encode())
    ran = project.call("triage", "log.txt", "--json")
    assert [(each["cause"], each["line"], each["count"]) for each in ran.lines] == FOUND
    project.write("own.yaml", {"causes": {"environment": "no luck"}})
    ran = project.call("triage", "-", "--expectations", "own.yaml", stdin=LOG)
    assert ran.stdout.splitlines()[1].split() == [
        "environment",
        "4",
        "2",
        "ValueError:",
        "no",
        "luck",
    ]
    assert project.call("triage", "gone.txt").code == 2
