"""`run --compare-base` blames a change only for what does not fail without it."""

import pytest

from support.project import THIS_PYTHON
from support.pull_requests import BASE, CHANGE, matrix_of, open_pull_request, section_of

PULL_REQUEST = "--commit", "ops=refs/pull/7/head", "--compare-base"
BLAME = {
    "test_neg": ("new", "passed"),
    "test_half": ("known", "same-failure"),
    "test_sign": ("new", "other-failure"),
    "test_added": ("new", "absent"),
}


def blame(ran):
    failed = {name: each for name, each in ran.by_name().items() if each["cause"]}
    return {name: (each["verdict"], each.get("base")) for name, each in failed.items()}


def check_comment(folder):
    titles = ("Broken by this change", "Broken already")
    titles += ("Tests that this change adds", "Tests that this change removes")
    names = (*BLAME, "test_dropped", "test_fine")
    assert [[name for name in names if name in section_of(folder, each)] for each in titles] == [
        ["test_neg", "test_sign", "test_added"],
        ["test_half"],
        ["test_added"],
        ["test_dropped"],
    ]


def test_each_failure_is_judged_by_the_base_and_stays_so_in_a_later_report(project, repo):
    repo.commit(BASE)
    open_pull_request(repo, CHANGE)
    matrix_of(project, repo)
    ran = project.run(*PULL_REQUEST)
    assert (ran.code, blame(ran)) == (1, BLAME), ran
    assert project.call("report", ran.folder).code == 1
    assert blame(ran) == BLAME
    check_comment(ran.folder)


@pytest.mark.slow
def test_shards_that_are_resumed_and_merged_blame_the_same_tests(project, repo):
    repo.commit(BASE)
    open_pull_request(repo, CHANGE)
    matrix_of(project, repo)
    cut = project.run(*PULL_REQUEST, "--shard", "1/2", "--time-budget", "0.001")
    assert cut.code == 3, cut
    shards = (
        project.resume(cut.folder, "--time-budget", "5m"),
        project.run(*PULL_REQUEST, "--shard", "2/2"),
    )
    merged = project.call("merge", *(each.folder for each in shards), "--out", "all", folder="all")
    assert (merged.code, blame(merged)) == (1, BLAME), merged
    check_comment(merged.folder)


@pytest.mark.slow
def test_a_green_change_says_what_it_inherits_and_which_of_its_tests_did_not_run(project, repo):
    repo.commit(BASE)
    skipped = "import pytest\n@pytest.mark.skip\ndef test_later(): pass"
    open_pull_request(repo, {"test_more.py": skipped, "test_unlisted.py": "def test_it(): pass"})
    matrix_of(project, repo, tests=["test_[om]*.py"])
    ran = project.run(*PULL_REQUEST)
    assert ran.code == 0, ran
    for words in (
        "The base already has 2 failures",
        "1 added test did not run",
        "1 added test file",
    ):
        assert words in ran.stdout
    added = section_of(ran.folder, "Tests that this change adds")
    assert "test_later (e): skipped" in added
    assert "test_unlisted.py (e): no suite runs this file" in added


@pytest.mark.slow
def test_the_base_excuses_nothing_that_it_could_not_run_or_that_hides_tests(project, repo):
    repo.commit({"test_a.py": "import absent_module", "test_b.py": "import other_module"})
    open_pull_request(repo, {"test_b.py": "def test_it(): assert 0"})
    matrix_of(project, repo)
    ran = project.run(*PULL_REQUEST)
    expected = {"test_a.py": ("new", "same-failure"), "test_it": ("new", "unknown")}
    assert (ran.code, blame(ran)) == (1, expected), ran
    assert not section_of(ran.folder, "Broken by this change")


@pytest.mark.slow
def test_the_base_can_be_another_commit_than_the_matrixs(project, repo):
    first = repo.commit(BASE)
    open_pull_request(repo, {"README": ""})
    repo.commit({"kernels.py": "neg = lambda x: -x\nhalf = lambda x: x / 2\nsign = bool"})
    matrix_of(project, repo)
    assert project.run(*PULL_REQUEST, "--base-commit", f"ops={first}").code == 0


@pytest.mark.parametrize(
    ("flags", "victim"),
    [
        (["--repeat", "2"], ("known", "same-failure")),
        (["--polluter-budget", "0"], ("new", "unknown")),
    ],
)
@pytest.mark.slow
def test_an_old_failure_that_needs_its_polluter_is_not_blamed_on_the_change(project, flags, victim):
    tests = """
        import os
        def test_polluter(): os.environ["DIRTY"] = "1"
        def test_victim(): assert "DIRTY" not in os.environ, "it is dirty"
        def test_switch(): assert "FAST" not in os.environ
        """
    project.write("t/test_a.py", tests)
    project.matrix(THIS_PYTHON)
    ran = project.run("--env", "FAST=1", "--compare-base", "--workers", "1", *flags)
    expected = {"test_victim": victim, "test_switch": ("new", "passed")}
    assert (ran.code, blame(ran)) == (1, expected), ran
    assert "--env sets FAST=1" in ran.stdout


@pytest.mark.slow
def test_a_failure_that_the_change_makes_worse_or_unexpected_is_its_own(project, repo):
    tests = """
        import pytest, unittest, change
        class TestA(unittest.TestCase):
            def test_subtests(self):
                for n in range(4 if change.IS_MADE else 1):
                    with self.subTest(n=n):
                        self.fail()
        def test_with_a_rule(): raise KeyError
        @pytest.mark.xfail(not change.IS_MADE, reason="")
        def test_marked(): raise KeyError
        STATE = {}
        def test_prepares(): change.IS_MADE or STATE.update(ready=True)
        def test_in_order(): assert STATE["ready"]
        """
    rules = "rules: [{tests: '*::test_with_a_rule', expect: fail}]"
    repo.commit({"test_a.py": tests, "change.py": "IS_MADE = False", "known.yaml": rules})
    open_pull_request(repo, {"change.py": "IS_MADE = True", "known.yaml": "rules: []"})
    matrix_of(project, repo, expectations=["{source}/known.yaml"], workers=1)
    assert blame(project.run(*PULL_REQUEST)) == {
        "TestA::test_subtests": ("new", "fewer-failures"),
        "test_with_a_rule": ("new", "expected-failure"),
        "test_marked": ("new", "expected-failure"),
        "test_in_order": ("new", "passed"),
    }


def test_rerunning_the_failures_of_a_pull_request_without_its_commit_warns(project, repo):
    repo.commit(BASE)
    open_pull_request(repo, CHANGE)
    matrix_of(project, repo)
    first = project.run(*PULL_REQUEST[:2], "--test", "test_ops.py::test_neg")
    warning = "the commit of ops was refs/pull/7/head, and is now main"
    on_main = project.run("--failed", first.folder)
    assert (on_main.code, warning in on_main.stdout) == (0, True), on_main
    assert warning in section_of(on_main.folder, "Notes")
    again = project.run("--failed", first.folder, *PULL_REQUEST[:2])
    assert (again.code, "warning" in again.said) == (1, False), again
