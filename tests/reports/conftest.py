"""Runs to report on, and a real browser to open their pages."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from orchestrator.pipeline.report_writer import write_reports
from support.eventful import eventful_run
from support.hostile import hostile_run
from support.project import Project, absent


@pytest.fixture
def hostile(tmp_path):
    return write_reports(hostile_run(tmp_path))


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        absent("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def eventful(tmp_path_factory, shared_cache):
    """Moved after it was written."""
    project = Project(tmp_path_factory.mktemp("page") / "project", shared_cache)
    return eventful_run(project).folder.rename(project.path / "the run's nëw place 100%")


@pytest.fixture
def visit(browser):
    """Every visit also checks that the page asks for nothing and raises nothing."""
    contexts, faults = [], []

    def opened(folder, fragment="", name="report.html", platform="Linux", **options):
        contexts.append(context := browser.new_context(offline=True, **options))
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        context.add_init_script(
            f"Object.defineProperty(navigator, 'platform', {{value: '{platform}'}})"
        )
        page, url = context.new_page(), (folder / name).as_uri()
        page.on("request", lambda each: each.is_navigation_request() or faults.append(each.url))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.goto(f"{url}#{fragment}")
        if options.get("java_script_enabled", True):
            page.wait_for_selector("html[data-ready]")
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []
