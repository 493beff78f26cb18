"""The plot of errors against their tolerance, in real headless Chromium."""
# ruff: noqa: RUF001

import math
from itertools import product

import pytest
from playwright.sync_api import expect

from orchestrator.pipeline.report_writer import write_reports
from orchestrator.reports import page_data
from orchestrator.verdicts.entries import Expectation, ExpectationList
from orchestrator.verdicts.snapshot import save_snapshot
from support import mismatches
from support.journals import failed, write_run
from support.mismatches import of_numpy, of_torch

pytestmark = pytest.mark.slow
MESSAGES = {
    "rounding": mismatches.ROUNDING,
    "sign_flip": mismatches.SIGN_FLIP,
    "two_elements": mismatches.TWO_ELEMENTS,
    "numpy": of_numpy(2, 0.5),
    "nan": mismatches.NAN,
    "infinite": mismatches.INFINITE,
    "integers": mismatches.INTEGERS,
    "allclose": "AssertionError: assert torch.allclose(a, b)",
    "known": of_torch(4.0, 0.0400390625),
}


def reported(path, messages):
    """A rule expects the failures whose names start with `known`."""
    attempts = [failed(name, text, details=f"stack of {name}") for name, text in messages.items()]
    folder = write_run(path, {("e", "s"): attempts})
    rule = Expectation("glob", "a.py::known*", "known.yaml", 3, "fail", reason="an old fault")
    save_snapshot(folder.expectations("e", "s"), ExpectationList([rule]))
    write_reports(folder)
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return reported(tmp_path_factory.mktemp("accuracy"), MESSAGES)


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2


def test_each_failure_is_one_dot_at_its_real_distance(visit, run):
    card = visit(run).locator("#accuracy")
    dots = card.locator(".strip a")
    assert [dot.get_attribute("title") for dot in dots.all()] == [
        "1.25× in a.py::rounding (e)",
        "125× in a.py::sign_flip (e)",
        "at least 50× in a.py::numpy (e)",
        "at most 31.2× in a.py::two_elements (e)",
        "2.5× in a.py::known (e)",
    ]
    one, ten = (card.locator(".axis").get_by_text(each, exact=True) for each in ("1×", "10×"))
    start, decade = one.bounding_box()["x"], ten.bounding_box()["x"] - one.bounding_box()["x"]
    places = [start + decade * math.log10(each) for each in (1.25, 125, 50, 31.2, 2.5)]
    assert [middle(dot) for dot in dots.all()] == pytest.approx(places, abs=2)
    expect(card.locator(".worst")).to_have_text(
        ["worst: 125×", "at least 50×", "at most 31.2×", "2.5×"]
    )
    dots.first.click()
    expect(card.page.locator("#detail-name")).to_have_text("a.py::rounding")


def test_what_is_not_drawn_is_listed_with_its_reason(visit, run):
    page = visit(run)
    lists = page.locator(".undrawn")
    expect(lists).to_contain_text(["is NaN", "is infinite", "tolerance is zero", "enough numbers"])
    names = ["nan", "infinite", "integers", "allclose"]
    expect(lists.locator("a code")).to_have_text([f"a.py::{name}" for name in names])
    lists.locator("a").first.click()
    expect(page.locator("#excess")).to_have_text("The difference is NaN.")
    expect(page.locator("#passing, #detail .strip")).to_have_count(0)


def test_a_run_with_only_nans_still_lists_them(visit, tmp_path):
    page = visit(reported(tmp_path, {"nan": mismatches.NAN}))
    expect(page.locator("#accuracy a.line")).to_be_visible()


@pytest.mark.parametrize(
    ("name", "size", "passing"),
    [
        (
            "rounding",
            "is 1.25× the tolerance (atol 1e-5, rtol 0.016)",
            "atol 2, or with rtol 0.021.",
        ),
        ("two_elements", "is at most 31.2× the tolerance", "atol 2, or with rtol 0.51."),
        ("numpy", "is at least 50× the tolerance", "atol 2.1."),
    ],
)
def test_the_panel_says_the_same(visit, run, name, size, passing):
    page = visit(run, f"test=a.py::{name}&in=e&of=s")
    expect(page.locator("#excess")).to_contain_text(size)
    expect(page.locator("#passing")).to_contain_text(f"would pass with {passing}")
    expect(page.locator("#detail .strip a")).to_have_count(1)


def test_thousands_of_known_failures_hide_no_new_one(visit, tmp_path):
    words = ["".join(each) for each in product("ghijklmn", repeat=3)]
    known = {
        f"known_{n}": f"{words[n % 400]} {of_torch(4.0, 0.032 if n else 0.16)}" for n in range(6400)
    }
    new = {f"new_{n}": mismatches.ROUNDING for n in range(239)} | {
        "new_last": of_torch(7.0, "inf", rtol=1.3e-6)
    }
    page = visit(reported(tmp_path, known | new))
    expect(page.locator("#accuracy .worst")).to_have_text(["worst: 700,000×", "worst: 10×"])
    expect(page.locator("#accuracy .label small")).to_have_text(
        ["240 failures", "2,000 of 6,400 drawn"]
    )
    expect(page.locator("#accuracy .strip.new a")).to_have_count(240)
    page.evaluate("location.hash = 'test=a.py::new_last&in=e&of=s'")
    expect(page.locator("#detail")).to_contain_text("stack of new_last")
    page.evaluate("location.hash = 'test=a.py::known_6399&in=e&of=s'")
    expect(page.locator("#detail .notice")).to_contain_text("no room")
    expect(page.locator("#reason")).to_have_text("an old fault")


def test_a_list_that_is_cut_says_so(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(page_data, "MAX_LISTED", 2)
    page = visit(reported(tmp_path, dict.fromkeys("abc", mismatches.NAN)))
    expect(page.locator(".undrawn")).to_contain_text("Not drawn: 3 new failures")
    expect(page.locator(".undrawn")).to_contain_text("only the first 2")
