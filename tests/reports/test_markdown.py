"""summary.md: its escaping and its size."""

import random

import pytest
from markdown_it import MarkdownIt

from orchestrator.model.attempt import Attempt
from orchestrator.pipeline.report_writer import write_reports
from orchestrator.reports import markdown
from orchestrator.system.text import one_line
from support.hostile import CELL, TEXTS
from support.journals import failed, write_run

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def letters(number):
    """Signatures blank digits, so only letters make a group of its own."""
    return "".join(chr(ord("g") + int(digit)) for digit in str(number))


def test_hostile_names_stay_text_in_markdown(hostile, tmp_path):
    tokens = GITHUB.parse((tmp_path / "summary.md").read_text("utf-8"))
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert "html_block" not in {token.type for token in tokens}
    assert sum(token.tag == "h3" for token in tokens) == 2 * len(TEXTS)
    shown = [child.content for child in inline]
    assert CELL in shown
    assert all(one_line(text) in shown for text in TEXTS)  # in the table of operators
    fences = [token.content for token in tokens if token.type == "fence"]
    assert f"{TEXTS[6]}\n" in fences


@pytest.mark.parametrize("line", ["- a", "+ a", "1. a", "2) a", "---", "> a", "# a"])
def test_a_bullet_starts_no_block_of_its_own(line):
    assert GITHUB.render(markdown.bullets([line])).count("<") == 4


@pytest.mark.parametrize("seed", range(10))
def test_any_text_is_rendered_as_itself(seed):
    chance = random.Random(seed)
    for _ in range(200):
        line = "".join(chance.choices("[]()!:/_-+.1 a<>*`#|\\&;=", k=12)).strip() or "a"
        for written in ("- {}: b", "{}", "### {}"):
            tokens = GITHUB.parse(written.format(markdown.text(line)))
            (shown,) = (child for token in tokens for child in token.children or ())
            assert (shown.type, shown.content.removesuffix(": b")) == ("text", one_line(line))


def test_an_address_is_not_left_for_github_to_link():
    assert markdown.text("www.a.org http://b") == "www&#46;a.org http&#58;//b"


def test_ordinary_text_is_written_as_it_is():
    plain = "[xpu] test_add[float32] is not close! torch 2.13.0+cpu"
    assert (markdown.text(plain), markdown.text("3.11")) == (plain, "3.11")


def test_a_title_that_ends_with_a_bracket_is_written_as_it_is():
    assert markdown.text("[cpu] test_pad: assert [N] == [N]") == "[cpu] test_pad: assert [N] == [N]"


def test_the_summary_fits_github_and_keeps_the_grid(tmp_path):
    """Each `|` takes six bytes, and the whole would be far over the limit."""
    bars = "|" * 990
    jobs = {(f"e+n={n}{bars[:150]}", "s"): [Attempt("a.py", "t", "passed")] for n in range(110)}
    jobs["last", "s"] = [
        failed(f"test_{group}_{n}[{bars}]", letters(group))
        for group in range(25)
        for n in range(10)
    ]
    write_reports(write_run(tmp_path, jobs))
    content = (tmp_path / "summary.md").read_bytes()
    assert 900_000 < len(content) <= 1024 * 1024
    text = content.decode()
    assert "| --- | --- |\n| last | ❌ 250 new |" in text
    assert "report.html has all 111 cells" in text
    assert text.endswith("report.html has the rest.\n")
