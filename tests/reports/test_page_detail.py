"""The panel of one test, in real headless Chromium."""

import re
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect

from orchestrator.model.attempt import Attempt
from orchestrator.pipeline.report_writer import write_reports
from orchestrator.reports import page_data
from orchestrator.system.artifacts import artifacts_of
from support import models
from support.journals import write_run
from support.project import Project
from support.pull_requests import BASE, CHANGE, matrix_of, open_pull_request

pytestmark = pytest.mark.slow
TESTS = """
    import pytest, unittest
    def helper(): raise ValueError("bad")
    def test_plain(): helper()
    @pytest.fixture
    def broken(): helper()
    def test_fixture(broken): pass
    @pytest.fixture
    def twice(request):
        request.addfinalizer(helper)
        request.addfinalizer(helper)
    def test_teardown(twice): pass
    class TestCase(unittest.TestCase):
        def test_method(self): helper()
    def test_known(): helper()
    def test_outgrown(): helper()
    def test_fixed(): pass
    LEFT = []
    def test_polluter(): LEFT.append(1)
    def test_victim(): assert not LEFT
    """
REASON = {"reason": "<b>too</b> slow", "issue": "https://example.com/issues/7"}


def panel_of(visit, folder, test, cell="e"):
    return visit(folder, urlencode({"test": test, "in": cell, "of": "s"})).locator("#detail")


@pytest.fixture(scope="module")
def run(tmp_path_factory, shared_cache):
    project = Project(tmp_path_factory.mktemp("panel") / "project", shared_cache)
    project.write("t/test_a.py", TESTS)
    project.write("t/test_syntax.py", "def (")
    project.write("t/test_import.py", "import absent_module")
    rules = [
        {"tests": ["test_a.py::test_known", "test_a.py::test_fixed"], "expect": "fail", **REASON},
        {"tests": ["test_a.py::test_outgrown"], "expect": "fail", "message": "other", **REASON},
    ]
    project.write("known.yaml", {"rules": rules})
    project.matrix(suite={"retries": 1, "workers": 1, "expectations": ["known.yaml"]})
    return project.run().folder


@pytest.mark.parametrize(
    ("test", "own"),
    [
        ("test_a.py::test_plain", "in test_plain"),
        ("test_a.py::test_fixture", "in broken"),
        ("test_a.py::test_teardown", "in helper"),
        ("test_a.py::TestCase::test_method", "in test_method"),
        ("test_syntax.py", "SyntaxError"),
        ("test_import.py", "import absent_module"),
    ],
)
def test_a_stack_opens_on_the_users_frames(visit, run, test, own):
    panel = panel_of(visit, run, test)
    runner = re.compile(r"_pytest|pluggy|unittest|importlib|orchestrator/agent")
    stack = panel.locator("details[open] pre").first
    expect(stack).to_contain_text(own)
    expect(stack).not_to_contain_text(runner)
    whole = panel.locator("details", has_text="Whole stack").first
    expect(whole.locator("pre")).to_be_hidden()
    whole.locator("summary").click()
    expect(whole.locator("pre")).to_contain_text(runner, use_inner_text=True)


@pytest.mark.parametrize(
    ("name", "effect"),
    [
        ("known", "expects this failure"),
        ("fixed", "but the test passed"),
        ("outgrown", "does not cover this failure"),
    ],
)
def test_a_rule_shows_its_reason_and_its_issue_as_text(visit, run, name, effect):
    panel = panel_of(visit, run, f"test_a.py::test_{name}")
    expect(panel.locator("#rule")).to_contain_text(re.compile(rf"known.yaml:\d+ .*{effect}"))
    expect(panel.locator("#reason")).to_have_text(" ".join(REASON.values()))
    expect(panel.locator("#reason *")).to_have_count(0)


def test_a_failure_leads_to_its_polluter(visit, run):
    panel = panel_of(visit, run, "test_a.py::test_victim")
    panel.locator("#polluters a").click()
    expect(panel.locator("#detail-name")).to_have_text("test_a.py::test_polluter")


def test_a_failure_shows_the_verdict_of_the_base(visit, project, repo):
    repo.commit(BASE)
    open_pull_request(repo, CHANGE)
    matrix_of(project, repo)
    folder = project.run("--commit", "ops=refs/pull/7/head", "--compare-base").folder
    broken, inherited = (panel_of(visit, folder, f"test_ops.py::test_{n}") for n in ("neg", "half"))
    expect(broken.locator("#findings")).to_contain_text("passes on the base")
    expect(inherited.locator("#findings")).to_contain_text("on the base in the same way")
    expect(inherited.locator("#rule")).to_have_text("The base has the same failure.")


def test_a_model_shows_its_metrics_and_leads_to_its_artifacts(visit, project):
    models.plan(project, Slower=10, Same=10)
    project.matrix(suite=models.suite(project, ["Slower", "Same"], metrics=models.LATENCY))
    before = project.run()
    models.plan(project, Slower=20, Same=10)
    folder = project.run("--baseline", before.folder).folder
    for name, numbers in (("Slower", "10 20 2.00x worse"), ("Same", "10 10 1.00x")):
        panel = panel_of(visit, folder, name)
        for row in (f"abs_latency {numbers}", "batch_size 8"):
            expect(panel.locator("#numbers")).to_contain_text(row, use_inner_text=True)
        assert (target_of(panel.locator("#artifacts a")) / "result.csv").is_file()


def target_of(link):
    url = urlsplit(link.evaluate("link => link.href"))
    assert (url.scheme, url.query, url.fragment) == ("file", "", "")
    return Path(url2pathname(url.path))


def test_a_link_to_artifacts_stays_in_the_run_folder(visit, tmp_path):
    cell, odd = "e+a=b:c", '<i>50% #1? "ë"\\..'
    attempts = [
        Attempt("a.py", "odd", "passed", artifacts=odd, metrics={"<i>ms</i>": 1.5}),
        Attempt("a.py", "outside", "passed", artifacts="../../../.."),
    ]
    write_reports(write_run(tmp_path, {(cell, "s"): attempts}))
    panel = panel_of(visit, tmp_path, "a.py::odd", cell)
    assert target_of(panel.locator("#artifacts a")) == tmp_path / artifacts_of(cell, "s") / odd
    expect(panel.locator("#numbers td").first).to_have_text("<i>ms</i>")
    panel = panel_of(visit, tmp_path, "a.py::outside", cell)
    expect(panel.locator("#artifacts")).to_contain_text("../..")
    expect(panel.locator("#artifacts a")).to_have_count(0)


def test_metrics_of_failures_come_first_and_a_cut_is_shown(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(page_data, "MAX_NUMBERS", 2)
    attempts = [Attempt("a.py", each, each, metrics={"ms": 1}) for each in ("passed", "failed")]
    write_reports(write_run(tmp_path, {("e", "s"): attempts}))
    expect(panel_of(visit, tmp_path, "a.py::failed").locator("#numbers")).to_be_visible()
    expect(panel_of(visit, tmp_path, "a.py::passed")).to_contain_text(
        "no room for this test's metrics"
    )
