"""`build`, and the runs that take its wheels. tests/ci and test_submit.py run whole plans."""

import pytest

from support.changes import UNBUILDABLE, Package


def test_a_change_that_repairs_the_build_is_tested_with_its_wheel(project, repo, wheels):
    package = Package(repo)
    repo.commit(UNBUILDABLE)
    repair = package.propose({"inner/value": "good"})
    project.write("m.yaml", package.matrix() | {"axes": {"env.SEED": [0, 1]}})
    assert project.call("plan", "m.yaml", f"--commit=project={repair}", "--compare-base").code == 0
    project.use_empty_cache("builder")
    built = project.call("build", "m.yaml", "--lock", "plan.lock")
    assert (built.code, package.builds) == (3, ["good", "unbuildable"]), built
    assert "the base of e+SEED=0: cannot be built" in built.stderr

    project.use_empty_cache("runner")
    job = ["--cell", "e+SEED=1", "--lock", "plan.lock", "--wheels", "wheels", "-k", "test_value"]
    (wheel,) = project.path.glob("wheels/*/*.whl")
    whole = wheel.read_bytes()
    wheel.write_bytes(whole[:-1])
    damaged = project.run(*job)
    assert (damaged.code, "is not the file that was built" in damaged.stderr) == (3, True), damaged
    wheel.write_bytes(whole)
    ran = project.run(*job)
    assert (ran.by_name("outcome"), package.builds.count("good")) == ({"test_value": "passed"}, 1)
    assert "on the base, the cell could not be set up" in ran.said, ran


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["m.yaml"], "Write a lock file with `orchestrate plan`"),
        (["m.yaml", "--lock", "m.yaml", "--job", "x"], "Run `orchestrate plan` with --builds"),
        (["m.yaml", "--job", "x", "--cell", "e"], "both choose the cells"),
        (["."], "contains no run folder"),
    ],
)
def test_what_cannot_be_built_is_refused(project, arguments, words):
    project.matrix()
    ran = project.call("build", *arguments)
    assert (ran.code, words in ran.stderr) == (2, True), ran
