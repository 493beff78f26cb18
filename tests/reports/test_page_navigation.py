"""Moving around in report.html: scrolling, Back, links, Esc and the theme."""

import pytest
from playwright.sync_api import expect

from support.eventful import CELLS

pytestmark = pytest.mark.slow
OFF, ON = CELLS
IS_DARK = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128"


def scroll_to_row(page, number):
    page.locator("#more").click()
    row = page.locator(".row").nth(number)
    row.evaluate("(row) => row.scrollIntoView({block: 'center'})")
    return row, page.evaluate("scrollY")


def test_a_search_starts_at_the_top(visit, eventful):
    page = visit(eventful, "view=tests")
    scroll_to_row(page, 60)
    page.keyboard.type("/test_add")
    expect(page.locator("#count")).to_contain_text("240 of")
    assert page.evaluate("scrollY") == 0


def test_back_and_reload_return_to_the_same_row(visit, eventful):
    page = visit(eventful, "view=tests")
    row, top = scroll_to_row(page, 150)
    page.keyboard.press("3")
    expect(page.locator("#cells")).to_be_visible()
    page.keyboard.type("/softmax")
    expect(page.locator(".row")).to_have_count(6)
    page.go_back()
    page.go_back()
    expect(row).to_be_in_viewport()
    assert page.evaluate("scrollY") == top
    page.reload()
    expect(row).to_be_in_viewport()
    assert page.evaluate("scrollY") == top


def test_esc_returns_to_the_row_of_the_test_that_was_open_last(visit, eventful):
    page = visit(eventful, "view=tests")
    page.locator(".row").nth(98).click()
    for position in (99, 100, 101):
        expect(page.locator("#position")).to_have_text(f"{position} of 278")
        page.keyboard.press("j")
    expect(page.locator("#position")).to_have_text("102 of 278")
    page.keyboard.press("Escape")
    expect(page.locator(".row").nth(101)).to_be_focused()
    expect(page.locator(".row").nth(101)).to_be_in_viewport()
    page.keyboard.press("j")
    expect(page.locator(".row").nth(102)).to_be_focused()


def test_esc_leaves_the_search_box_and_keeps_the_search(visit, eventful):
    page = visit(eventful)
    page.keyboard.type("/softmax")
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    expect(page.locator("#search")).to_have_value("softmax")
    expect(page.locator(".row").first).to_be_focused()


@pytest.mark.parametrize(
    ("fragment", "notice"),
    [
        ("view=tests&cell=gone", 'This run has no cell "gone".'),
        ("view=tests&suite=<i>&group=999&%", 'no suite "<i>". This run has no group "999".'),
        ("test=old.py::test_softmax[1]&in=x&of=ops", 'no test "old.py::test_softmax[1]".'),
        ("test=test_nn.py::test_linear&in=gone&of=nn", 'test_linear" in cell "gone" and suite'),
    ],
)
def test_a_link_says_what_this_run_does_not_have(visit, eventful, fragment, notice):
    page = visit(eventful, fragment)
    expect(page.locator("#absent")).to_contain_text(notice)
    expect(page.locator("#absent")).to_be_in_viewport()
    page.keyboard.press("2")
    expect(page.locator("#absent")).to_be_hidden()


def test_a_link_to_an_absent_cell_offers_the_cells_that_have_the_test(visit, eventful):
    page = visit(eventful, "test=test_nn.py::test_linear&in=gone&of=nn")
    page.locator("#absent").get_by_text(ON).click()
    expect(page.locator("#detail .facts")).to_contain_text(ON)
    page = visit(eventful, "test=test_nn.py::test_linear")
    expect(page.locator("#detail .facts")).to_contain_text(OFF)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_theme_follows_the_system_until_it_is_switched(visit, eventful, scheme):
    page = visit(eventful, color_scheme=scheme)
    assert page.evaluate(IS_DARK) == (scheme == "dark")
    page.locator("#theme").click()
    assert page.evaluate(IS_DARK) != (scheme == "dark")
    page.reload()
    page.wait_for_selector("html[data-ready]")
    assert page.evaluate(IS_DARK) != (scheme == "dark")
