"""The overview of report.html tells the truth, and so do summary.md and the terminal."""

import re
import shlex

import pytest
from playwright.sync_api import expect

from orchestrator.model.attempt import Attempt
from orchestrator.pipeline.report_writer import write_reports
from orchestrator.reports.terminal import closing_lines
from support.journals import failed, run_with_baseline
from support.project import THIS_PYTHON
from support.pull_requests import BASE, CHANGE, matrix_of, open_pull_request

pytestmark = pytest.mark.slow
PASSED = [Attempt("a.py", "test_it", "passed")]
FAILED = [failed("test_it", "RuntimeError: wrong")]


def is_clipped(part):
    return part.evaluate(
        """(root) => [root, ...root.querySelectorAll("*")].some((each) =>
            getComputedStyle(each).overflow !== "visible" &&
            (each.scrollHeight > each.clientHeight + 1 || each.scrollWidth > each.clientWidth + 1))"""
    )


def other_reports(folder, terminal):
    return terminal, (folder / "summary.md").read_text("utf-8")


def test_cells_that_were_not_set_up_are_counted_and_the_command_finishes_them(visit, project):
    tests = "import pytest\n@pytest.mark.parametrize('n', range(150))\ndef test_it(n): pass"
    project.write("t/test_a.py", tests)
    python = project.path / "a rather long name for a folder, as people have them" / "python"
    later = THIS_PYTHON | {"interpreter": str(python)}
    environments = {"a": THIS_PYTHON} | dict.fromkeys("bcd", later)
    project.write("m.yaml", {"environments": environments, "suites": {"s": {"dir": "t"}}})
    ran = project.run()
    page = visit(ran.folder, viewport={"width": 700, "height": 700})
    headline = "Incomplete: 3 of 4 cells did not run, so there are results for only 150 tests."
    expect(page.locator("h1")).to_have_text(headline)
    expect(page.locator(".verdict .chip")).to_have_text(["3 of 4 cells not run", "150 passed"])
    expect(page.locator(".box small")).to_have_text(["150 tests"] + ["did not start"] * 3)
    reasons = page.locator("#incomplete .sentences")
    assert reasons.bounding_box()["height"] > 150 and not is_clipped(page.locator("#incomplete"))
    for text in other_reports(ran.folder, ran.stdout):
        assert headline in text and "orchestrate resume " in text and "1 not run" not in text
    page.locator("#copy-resume").click()
    expect(page.locator("#copy-resume")).to_have_text("Copied")
    words = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert words == ["orchestrate", "resume", str(ran.folder)]
    project.write(python, f'#!/bin/sh\nexec {THIS_PYTHON["interpreter"]} "$@"'.encode(), True)
    assert project.call(*words[1:]).code == 0
    page = visit(ran.folder)
    expect(page.locator("h1")).to_have_text("Passed: no new failure among 600 tests in 4 cells.")
    expect(page.locator("#resume")).to_have_count(0)


def test_resume_is_not_offered_where_it_cannot_help(visit, eventful):
    expect(visit(eventful).locator("#incomplete")).not_to_contain_text("resume")


def since(tmp_path, earlier, now):
    folder = run_with_baseline(tmp_path, earlier, now)
    terminal = "\n".join(closing_lines(write_reports(folder), "run"))
    return folder.path, other_reports(folder.path, terminal)


def test_a_hint_blames_what_changed_and_not_what_always_differed(visit, tmp_path):
    def night(triton, attempts):
        return {
            "a": (attempts, {"triton": triton}, {"ISA": "avx2"}),
            "b": (PASSED, {"triton": triton}, {"ISA": "avx512"}),
        }

    folder, reports = since(tmp_path, night("3.4", PASSED), night("3.5", FAILED))
    page = visit(folder)
    hint = "did not fail in the baseline; changed since then: triton 3.4 -> 3.5"
    expect(page.locator(".group .hint")).to_have_text(hint)
    page.locator(".group").click()
    condition = "ISA: fails with avx2; passes with avx512, but it is the same as in the baseline"
    expect(page.locator("#detail")).to_contain_text(condition)
    for text in reports:
        assert text.replace("&gt;", ">").index(hint) < text.index(condition)


def test_the_changes_since_the_baseline_are_whole_with_torch_first(visit, tmp_path):
    old, new = "2.13.0.dev20260501+xpu.git35c676d", "2.13.0.dev20260502+xpu.git9b1e4f0"
    names = ["attrs", "filelock", "fsspec", "jinja2", "mpmath", "networkx", "numpy", "sympy"]
    earlier, now = (
        {"e": (PASSED, dict.fromkeys(names, version) | {"torch": torch}, {})}
        for version, torch in (("1", old), ("2", new))
    )
    folder, reports = since(tmp_path, earlier, now)
    card = visit(folder).locator("#changes")
    expect(card.locator(".change").first).to_have_text(f"torch {old} → {new}")
    expect(card).to_contain_text(f"The baseline is {tmp_path / 'monday'}.")
    expect(card).to_contain_text("and 1 more")
    assert not is_clipped(card)
    for text in reports:
        assert re.search(r"since the baseline \S*monday:?\s+- torch 2\.13", text)


def test_the_cells_show_removed_long_and_empty_values_as_they_are(visit, tmp_path):
    flags, forty = "-O2 -g -march=native", "/opt/intel/oneapi/compiler/2025.1/lib/x0"
    earlier = {"CFLAGS": flags, "LIBS": forty, "MASK": "", "DEBUG": "1"}
    now = {"LIBS": f"{forty[:-1]}1", "MASK": "0", "DEBUG": ""}
    assert len(forty) == 40
    folder, _ = since(tmp_path, {"e": (PASSED, {}, earlier)}, {"e": (PASSED, {}, now)})
    page = visit(folder, "view=cells")
    assert sorted(
        " ".join(row.split()) for row in page.locator("tbody tr:visible").all_inner_texts()
    ) == [
        f"CFLAGS none Δ was {flags}",
        'DEBUG "" Δ was 1',
        f"LIBS {forty[:-1]}1 Δ was {forty}",
        'MASK 0 Δ was ""',
    ]


def test_a_retired_device_is_named_in_the_headline_a_card_and_the_timeline(visit, project, cards):
    tests = """
        import os, time, pytest
        @pytest.mark.parametrize("n", range(12))
        def test_it(n):
            time.sleep(0.1)
            if os.environ["TOY_MASK"] == "0":
                os.remove("../cards/0")
                raise RuntimeError("CUDA error: device-side assert triggered")
        """
    project.write("t/test_a.py", tests)
    cards()
    ran = project.run(env={"TOY_MASK": "0,1"})
    page = visit(ran.folder)
    expect(page.locator("h1")).to_contain_text("1 device stopped working.")
    expect(page.locator("#retired li")).to_contain_text(["e s: device 0 was retired: "])
    expect(page.locator("#timeline .lanes > small")).to_have_text(["1 restart, retired", ""])
    assert project.call("merge", ran.folder, "--out", "merged").code == 1
    expect(visit(project.path / "merged").locator("#retired li")).to_have_count(1)


def test_a_polluted_test_names_its_polluter(visit, project):
    tests = "LEFT = []\ndef test_polluter(): LEFT.append(1)\ndef test_victim(): assert not LEFT"
    project.write("t/test_a.py", tests)
    project.matrix(suite={"retries": 1, "workers": 1})
    page = visit(project.run().folder)
    expect(page.locator("#polluted .change")).to_have_text(
        "test_a.py::test_victim in e fails after test_a.py::test_polluter"
    )
    page.locator("#polluted small a").click()
    expect(page.locator("#detail-name")).to_have_text("test_a.py::test_polluter")


def test_a_pull_request_shows_the_verdict_of_its_base(visit, project, repo):
    base, head = repo.commit(BASE), open_pull_request(repo, CHANGE)
    matrix_of(project, repo)
    page = visit(project.run("--commit", "ops=refs/pull/7/head", "--compare-base").folder)
    expect(page.locator("#base .change")).to_have_text(f"source ops {base[:12]} → {head[:12]}")
    expect(page.locator("#base summary")).to_have_text(
        [
            "Broken by this change: 3",
            "Broken already, so known: 1",
            "Added tests: 1",
            "Removed tests: 1",
        ]
    )
    assert sorted(page.locator(".group .finding").all_text_contents()) == [
        "does not exist on the base",
        "fails on the base in another way",
        "passes on the base",
    ]
    page.get_by_text("Broken already").click()
    page.locator("#base a:visible").click()
    expect(page.locator("#detail-name")).to_have_text("test_ops.py::test_half")
