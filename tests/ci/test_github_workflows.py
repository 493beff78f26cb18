"""The GitHub workflows in ci/github."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

from support.actions import OWN_BRANCH, TOKEN, WORKFLOWS, Hub
from support.changes import BREAKING, UNBUILDABLE, Package
from support.project import THIS_PYTHON, absent, read_results

ODD = 'it\'s "a" $(echo b); `c` *'
SUITE = """
    import pytest
    @pytest.mark.parametrize("n", range(6))
    def test_it(n):
        assert n != {}
    """


@pytest.fixture
def hub(project, tmp_path):
    return Hub(project, tmp_path / "hub")


def write_matrix(project, **environments):
    project.write("t/test_a.py", SUITE.format(None))
    matrix = {"environments": environments, "suites": {"s": {"dir": "t"}}}
    project.write("matrix.yaml", matrix | {"axes": {"env.ODD": [ODD]}})


def failures(ran):
    return {key: sum(job.has_failed for job in jobs) for key, jobs in ran.items()}


def logs(ran):
    return "\n".join(job.log for jobs in ran.values() for job in jobs)


def test_actionlint_finds_nothing():
    if not (shutil.which("actionlint") and shutil.which("shellcheck")):
        absent("actionlint and shellcheck are not both installed")
    files = sorted(WORKFLOWS.glob("*.yml"))
    checked = subprocess.run(["actionlint", *files], capture_output=True, text=True)
    assert (len(files), checked.returncode, checked.stdout) == (3, 0, "")


@pytest.mark.parametrize("name", ["nightly.yml", "pull-request.yml", "reproduce.yml"])
def test_no_expression_is_pasted_into_a_script(name):
    jobs = yaml.safe_load((WORKFLOWS / name).read_text())["jobs"].values()
    scripts = [step["run"] for job in jobs for step in job["steps"] if "run" in step]
    assert scripts and not [script for script in scripts if "${{" in script]


@pytest.mark.slow
def test_two_nights_on_bash_and_powershell_runners(project, hub):
    write_matrix(project, one=THIS_PYTHON, two=THIS_PYTHON | {"runs_on": ["lab", "pwsh"]})
    ran = hub.run("nightly.yml", {"SHARDS": 2})
    assert failures(ran) == {"plan": 0, "run": 0, "merge": 0}, logs(ran)
    assert [job.values["runner.os"] for job in ran["run"]] == ["Linux"] * 2 + ["Windows"] * 2
    results = read_results(hub.artifacts / "night")
    assert {each["cell"] for each in results} == {f"one+ODD={ODD}", f"two+ODD={ODD}"}
    assert "Passed: no new failure among 12 tests" in ran["merge"][0].summary.read_text()

    (hub.artifacts.parent / "1-without-a-night").mkdir()
    project.write("t/test_a.py", SUITE.format(4))
    ran = hub.run("nightly.yml", {"SHARDS": 2})
    assert failures(ran) == {"plan": 0, "run": 2, "merge": 1}, logs(ran)
    assert len(list(hub.artifacts.glob("shard-*/durations"))) == 4
    assert "2 newly failing tests from" in ran["merge"][0].summary.read_text()
    assert len(read_results(hub.artifacts / "night")) == 12


@pytest.mark.slow
def test_a_lost_runner_and_a_cell_that_cannot_be_locked_fail_the_night(project, hub, wheels):
    write_matrix(project, good=THIS_PYTHON, broken={"packages": ["absent"]})
    ran = hub.run("nightly.yml", {"SHARDS": 2}, is_lost=lambda job: job.get("shard") == "2/2")
    assert failures(ran) == {"plan": 1, "run": 0, "merge": 1}, logs(ran)
    summary = ran["merge"][0].summary.read_text()
    assert "shard 2/2 is missing" in summary and "all its shards are missing" in summary


def test_the_runs_of_a_night_get_the_token_that_reads_issues(hub):
    jobs = [{"runs_on": [label], "artifact": label} for label in ("linux", "pwsh")]
    script = f"""#!/bin/sh
        case $1 in
          plan) echo '{json.dumps({"include": jobs})}' ;;
          run) mkdir -p runs/shard; echo "$GITHUB_TOKEN" ;;
        esac
        """
    hub.tool("orchestrate", script)
    assert [job.log for job in hub.run("nightly.yml")["run"]] == [f"{TOKEN}\n"] * 2


@pytest.mark.parametrize("name", ["nightly.yml", "pull-request.yml"])
def test_each_shard_gets_the_wheels_of_its_build_job_in_either_shell(hub, name):
    labels = ("linux", "pwsh")
    builds = [{"runs_on": [each], "artifact": f"wheels-{each}"} for each in labels]
    jobs = [{"runs_on": [each], "artifact": each, "wheels": f"wheels-{each}"} for each in labels]
    script = f"""#!/bin/sh
        after() {{ printf '%s\\n' "$@" | grep -A1 -x -e "$1" | tail -n 1; }}
        case $1 in
          plan) echo '{json.dumps({"include": jobs})}'
                echo '{json.dumps({"include": builds})}' > "$(after --builds "$@")" ;;
          build) mkdir "$(after --out "$@")"; after --job "$@" > runs/wheels/built ;;
          run) cat "$(after --wheels "$@")/built" ;;
        esac
        """
    hub.tool("orchestrate", script)
    hub.tool("git", "#!/bin/sh\n")
    ran = hub.run(name, event=OWN_BRANCH)
    assert [job.log for job in ran["run"]] == [f"wheels-{each}\n" for each in labels], logs(ran)


@pytest.fixture
def package(project, repo, wheels):
    """The project is its repository, and holds a matrix that names itself as the source."""
    project.path, package = repo.path, Package(repo)
    repo.commit({"matrix.yaml": yaml.safe_dump(package.matrix(".", build_runs_on=["big"]))})
    return package


def sections(text):
    return dict(part.partition("\n")[::2] for part in f"\n{text}".split("\n## ")[1:])


def test_a_pull_request_is_blamed_only_for_what_it_broke(hub, package):
    hub.has_new_runners = True
    commit = package.propose(BREAKING | {"matrix.yaml": "the base's matrix is used"})
    package.repo.commit({"inner/value": "pushed-to-the-base-meanwhile"})
    ran = hub.pull_request(commit, env={"SHARDS": 2})
    assert failures(ran) == {"plan": 0, "build": 0, "run": 1, "merge": 1, "comment": 0}, logs(ran)
    assert package.builds == ["bad", "good"]
    assert ran["build"][0].values["matrix.runs_on"] == ["big"]
    (comment,) = (file.read_text() for file in hub.comments.iterdir())
    named = {
        title: re.findall(r"(?m)^- \S+::(\w+)", text) for title, text in sections(comment).items()
    }
    assert {title: tests for title, tests in named.items() if tests} == {
        "Broken by this change": ["test_value"],
        "Broken already": ["test_inherited"],
        "Tests that this change adds": ["test_added"],
    }, comment
    assert "not committed" not in comment
    for job in (*ran["build"], *ran["run"]):  # `cache` is the one that a night would use
        assert (job.home / ".cache/orchestrate-pull-requests/builds").exists()
        assert not (job.home / "cache").exists()


def test_an_approved_fork_that_cannot_be_built_is_told_so_in_the_summary(hub, package):
    hub.has_new_runners, hub.review = True, "approved"
    ran = hub.pull_request(package.propose(UNBUILDABLE), "fork/project", {"SHARDS": 1})
    failed = [key for key, count in failures(ran).items() if count]
    assert (failed, package.builds) == (["build", "run", "merge"], ["unbuildable", "good"]), logs(
        ran
    )
    summary = sections(ran["merge"][0].summary.read_text())
    assert "no such kernel" in summary["The build of e failed"]
    assert (list(hub.comments.iterdir()), "::notice::" in ran["comment"][0].log) == ([], True)


@pytest.mark.parametrize("review", ["", "rejected"])
def test_a_fork_that_nobody_approved_reaches_no_runner_and_is_not_green(hub, review):
    hub.review = review
    ran = hub.pull_request("0" * 40, "fork/project")
    assert failures(ran) == {"approve": 1, "merge": 1, "comment": 0}, logs(ran)
    assert "nothing was tested" in ran["merge"][0].summary.read_text()


def test_a_later_run_rewrites_the_comment(hub):
    hub.tool("git", "#!/bin/sh\n")
    hub.tool("orchestrate", "#!/bin/sh\nexit 2\n")
    for _ in range(2):
        hub.run("pull-request.yml", event=OWN_BRANCH)
    (comment,) = hub.comments.iterdir()
    assert (comment.name, "/actions/runs/2)" in comment.read_text()) == ("1", True)


def test_no_job_that_sees_a_pull_requests_code_has_a_secret_or_can_write():
    text = (WORKFLOWS / "pull-request.yml").read_text()
    workflow = yaml.safe_load(text)
    assert workflow[True] == "pull_request"  # YAML reads `on` as true
    assert not re.search(r"\b(secrets|vars)\.\w", text)
    for name, job in workflow["jobs"].items():
        can_write = "write" in job.get("permissions", workflow["permissions"]).values()
        checkouts = [step for step in job["steps"] if "checkout" in step.get("uses", "")]
        assert can_write == (name == "comment") and not (can_write and checkouts)
        assert not any(step["with"]["persist-credentials"] for step in checkouts)


def test_a_matrix_that_cannot_be_read_starts_no_job(hub):
    ran = hub.run("nightly.yml")
    assert (failures(ran), "matrix.yaml" in logs(ran)) == ({"plan": 1}, True)


@pytest.mark.parametrize("label", ["linux", "pwsh"])
@pytest.mark.parametrize("trust", ["true", "false"])
def test_the_issue_reaches_repro_as_one_argument(hub, label, trust):
    hub.tool("orchestrate", "#!/bin/sh\nprintf '%s\\n' \"$@\"\nexit 1\n")
    inputs = {"issue": f"--trust {ODD}", "trust": trust, "runs_on": f'["{label}"]'}
    (job,) = hub.run("reproduce.yml", inputs=inputs)["reproduce"]
    options = ["--out", "runs/reproduction", *["--trust"] * (trust == "true")]
    assert (job.codes, job.log.splitlines()) == ([1], ["repro", *options, "--", inputs["issue"]])
