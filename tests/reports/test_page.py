"""report.html, driven in real headless Chromium."""

import json
import shutil
import subprocess
import sys
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from orchestrator.model.attempt import Attempt, Cause
from orchestrator.pipeline.report_writer import write_reports
from orchestrator.reports import evidence
from orchestrator.system.command_text import command
from orchestrator.system.text import printable
from support import models
from support.eventful import CELLS
from support.hostile import CELL, TEXTS, hostile_run
from support.journals import write_run

pytestmark = pytest.mark.slow
OFF, ON = CELLS


def chosen(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).fragment))


def copied(page):
    expect(page.locator("#copy")).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def words_in_bash(line):
    echo = 'orchestrate() { "$0" -c "import json, sys; print(json.dumps(sys.argv[1:]))" "$@"; }'
    return json.loads(subprocess.check_output(["bash", "-c", f"{echo}; {line}", sys.executable]))


def test_the_first_screen_says_what_broke(visit, eventful):
    page = visit(eventful)
    expect(page.locator("h1")).to_have_text(
        "Incomplete: 2 files did not run, so there are results for only 276 tests; 24 new failures in 10 groups."
    )
    boxes = ["12 new", "incomplete", "1 new", "10 new", "incomplete", "1 new"]
    expect(page.locator(".box b")).to_have_text(boxes)
    expect(page.locator("#incomplete")).to_contain_text("test_absent.py did not run")
    expect(page.locator(".group > b")).to_have_text(["6"] + ["2"] * 9)
    causes = set(Cause.__args__) - {"performance"}  # that one needs a baseline
    assert set(page.locator(".group .cause").all_text_contents()) == causes
    expect(page.locator(".group .hint")).to_have_text("fallback: fails with off; passes with on")
    for part in ("h1", "#grid", "#incomplete", ".group >> nth=0"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_the_overview_needs_no_script(visit, eventful):
    page = visit(eventful, java_script_enabled=False)
    for part in ("#unscripted", "#grid", "#groups", "#timeline", "#differences"):
        expect(page.locator(part)).to_be_visible()


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("SOFTMAX 0.04", ["test_softmax[0.04]"] * 2),
        ("four devices", ["test_skipped"] * 2),
        ("aten::histc", ["test_operator[histc]"] * 2),  # a message, and a fallback
        ("nothing has this", []),
    ],
)
def test_search(visit, eventful, words, names):
    page = visit(eventful)
    page.keyboard.type(f"/{words}")
    expect(page.locator(".row code")).to_have_text([f"test_ops.py::{name}" for name in names])
    assert chosen(page) == {"view": "tests", "q": words}


def test_filters_combine_and_live_in_the_url(visit, eventful):
    page = visit(eventful, "view=tests")
    count = page.locator("#count")
    page.get_by_label("Cell", exact=True).select_option(ON)
    expect(count).to_have_text("139 of 278 results")
    page.get_by_label("Suite", exact=True).select_option("ops")
    expect(count).to_have_text("136 of 278 results")
    page.get_by_label("Cause", exact=True).select_option("accuracy")
    expect(count).to_have_text("4 of 278 results")
    page.get_by_role("button", name="1 known").click()
    filters = {"cell": ON, "suite": "ops", "cause": "accuracy", "verdict": "known"}
    assert chosen(page) == {"view": "tests"} | filters
    page.reload()
    expect(page.locator(".row code")).to_have_text(["test_ops.py::test_known"])
    expect(page.get_by_label("Cell", exact=True)).to_have_value(ON)
    page.go_back()
    expect(count).to_have_text("4 of 278 results")
    page.get_by_text("Clear filters").click()
    expect(count).to_have_text("278 results")
    page.locator("#more").click()
    expect(page.locator(".row")).to_have_count(200)
    page.get_by_label("Order").select_option("slowest")
    expect(page.locator(".row code").first).to_have_text("test_hang.py::test_hang")


def test_a_box_of_the_grid_lists_its_tests(visit, eventful):
    page = visit(eventful)
    page.locator(".box.incomplete").last.click()
    expect(page.locator(".row .status")).to_have_text(["not run", "passed"])
    assert chosen(page) == {"view": "tests", "cell": ON, "suite": "nn"}


def test_a_group_opens_to_the_evidence(visit, eventful):
    page = visit(eventful)
    page.locator(".group").first.click()
    detail = page.locator("#detail")
    for text in (
        "1 of 6 in this group",
        "Greatest absolute difference: 0.0002",
        "in mismatch",
        "the seed is 1234",
        "Attempt 1 of 2: failed",
        "Attempt 2 of 2: failed",
    ):
        expect(detail).to_contain_text(text)
    expect(detail.locator("#excess")).to_contain_text("at most 1.65×")  # noqa: RUF001
    page.reload()
    expect(page.locator("#detail-name")).to_have_text("test_ops.py::test_softmax[0.0002]")
    page.get_by_text("List all 6").click()
    expect(page.locator("#count")).to_have_text("6 of 278 results")
    expect(detail).to_be_hidden()


def test_a_test_shows_itself_in_the_other_cells(visit, eventful):
    page = visit(eventful)
    page.locator(".group", has_text="not-implemented").click()
    expect(page.locator("#everywhere .status")).to_have_text(["new", "passed"])
    page.locator("#everywhere a").last.click()
    expect(page.locator("#detail section", has_text="Ran on the CPU")).to_contain_text(
        "aten::histc"
    )


def test_the_keyboard_alone_gets_a_command_that_reproduces(visit, eventful, project):
    page = visit(eventful)
    for key in ("j", "j", "k", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#position")).to_contain_text("1 of 6")
    page.keyboard.press("j")
    expect(page.locator("#position")).to_contain_text("2 of 6")
    page.keyboard.press("c")
    words = words_in_bash(copied(page))
    test = "test_ops.py::test_softmax[0.003]"
    assert words == ["repro", str(eventful), "--test", test, "--cell", OFF, "--suite", "ops"]
    assert project.call(*words).code == 1
    page.keyboard.press("Escape")
    expect(page.locator(".group").first).to_be_focused()
    assert chosen(page) == {}


def test_a_page_without_its_folder_still_works(visit, eventful, tmp_path):
    shutil.copy(eventful / "report.html", tmp_path / "tonight.html")
    page = visit(tmp_path, name="tonight.html")
    page.locator(".group").first.click()
    expect(page.locator("#command")).to_contain_text("orchestrate repro . --test")
    expect(page.locator("#detail")).to_contain_text("in the run folder")


def test_differences_between_cells_and_from_the_baseline_are_marked(visit, eventful):
    page = visit(eventful)
    page.keyboard.press("3")
    expect(page.locator("#differences tbody tr")).to_have_text(
        ["TOY_FIRMWARE 1.2 Δ was 1.1 1.2 Δ was 1.1", "fallback ≠ off on"]
    )
    expect(page.locator("#shared")).to_be_visible()


def test_plots_lead_to_their_tests(visit, eventful):
    page = visit(eventful)
    page.locator('#timeline a[title^="timeout"]').first.click()
    expect(page.locator("#detail-name")).to_have_text("test_hang.py::test_hang")
    page.locator("#close").click()
    page.locator(".bars a", has_text="kthvalue").click()
    expect(page.locator(".row code")).to_have_text(["test_ops.py::test_operator[kthvalue]"])


@pytest.mark.parametrize("view", ["overview", "tests", "cells"])
def test_it_fits_a_phone(visit, eventful, view):
    page = visit(eventful, f"view={view}", viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("platform", ["Linux", "Win32"])
def test_hostile_names_stay_text(visit, tmp_path, platform):
    summary = write_reports(hostile_run(folder := tmp_path / "run"))
    page = visit(folder, platform=platform)
    assert len(summary.groups) == len(TEXTS)
    for number, text in enumerate(TEXTS):
        test = f"test_a.py::test_it[{text}]"
        page.locator(".group").nth(number).click()
        expect(page.locator("#detail")).to_be_visible()
        assert page.locator("#detail-name").text_content() == printable(test)
        assert page.locator(".message").text_content() == printable(text)
        page.locator("#copy").click()
        if platform == "Linux":
            assert words_in_bash(copied(page))[2:6] == ["--test", test, "--cell", CELL]
        else:
            words = ["--test", test, "--cell", CELL, "--suite", "s"]
            assert copied(page).endswith(command(words, windows=True))
        page.locator("#close").click()
    assert page.locator("#notes li").all_text_contents() == [
        printable(f"{CELL}: {text}") for text in TEXTS
    ]
    page.locator("#search").fill("<img src=x")
    expect(page.locator(".row")).to_have_count(2)
    assert page.title().startswith("nightly")
    expect(page.locator("img, script:not([type])")).to_have_count(0)


def test_a_failure_whose_texts_were_cut_says_so(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "MAX_RESULTS", 20)
    failures = [
        Attempt("a.py", f"test_{n}", "failed", message=f"Error {n}", details=f"stack of {n}")
        for n in range(30)
    ]
    write_reports(write_run(tmp_path, {("e", "s"): failures}))
    page = visit(tmp_path, "test=a.py::test_19&in=e&of=s")
    expect(page.locator("#detail")).to_contain_text("stack of 19")
    page = visit(tmp_path, "test=a.py::test_20&in=e&of=s")
    expect(page.locator("#detail .message")).to_have_text("Error 20")
    expect(page.locator("#detail .notice")).to_contain_text("results.jsonl")
    expect(page.locator("#cut")).to_contain_text("20 of the 30 tests that failed")


def test_each_ratio_is_plotted_and_listed_and_leads_to_its_test(visit, project):
    name = "<b>M</b>"
    models.plan(project, **{name: 10, "Same": 10})
    project.matrix(suite=models.suite(project, [name, "Same"], metrics=models.LATENCY))
    before = project.run()
    models.plan(project, **{name: 20, "Same": 10})
    page = visit(project.run("--baseline", before.folder).folder)
    card = page.locator("#metrics")
    expect(card).to_contain_text("geometric mean 1.414x over 2 tests")
    same, worse, allowed = (
        card.locator(f".strip {each}").bounding_box()
        for each in ("a.hollow", "a:not(.hollow)", "span")
    )
    assert same["x"] < allowed["x"] + allowed["width"] < worse["x"]
    card.locator("summary").click()
    expect(card.locator("tr.worse")).to_contain_text(f"{name} 10 20 2.00x", use_inner_text=True)
    card.locator(".strip a:not(.hollow)").click()
    expect(page.locator("#detail")).to_contain_text("abs_latency got worse: 10 -> 20 (2.00x)")
