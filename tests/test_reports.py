"""summary.md, JUnit, the closing lines, and the limits of report.html."""

import base64
import io
import json
import random
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from orchestrator.model.attempt import Attempt, Result
from orchestrator.pipeline.report_writer import write_reports
from orchestrator.pipeline.summary import summarise
from orchestrator.reports import evidence, markdown
from orchestrator.reports.phrases import group_title
from orchestrator.reports.results_file import result_fields, write_results
from orchestrator.reports.terminal import closing_lines
from orchestrator.reports.timeline import timeline_of
from orchestrator.runs.folder import RunFolder
from orchestrator.system.command_text import command
from orchestrator.system.text import one_line, printable
from support.hostile import CELL, TEXTS, hostile_run
from support.journals import STARTED, write_run
from support.project import read_results

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def failed(name, message, **rest):
    return Attempt("a.py", name, "failed", message=message, **rest)


def letters(number):
    """Signatures blank digits, so only letters make a group of its own."""
    return "".join(chr(ord("g") + int(digit)) for digit in str(number))


def junit_of(folder):
    (file,) = (folder / "junit").iterdir()
    return ElementTree.parse(file).getroot()


@pytest.fixture
def hostile(tmp_path):
    return write_reports(hostile_run(tmp_path))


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


def test_lines_that_share_their_text_keep_their_own_fields():
    texts = [*TEXTS, '"id": null, "duration": null']
    results = [
        Result(
            "e",
            "s",
            "",
            [Attempt("a.py", name, "skipped", duration=number / 7, message=text)],
            "ok",
        )
        for text in texts
        for number, name in enumerate(texts)
    ]
    write_results(file := io.StringIO(), results)
    assert file.getvalue().splitlines() == [json.dumps(result_fields(each)) for each in results]


def test_hostile_names_stay_text_in_junit(hostile, tmp_path):
    root = junit_of(tmp_path)
    assert root.get("name") == CELL
    cases = {case.get("name"): case for case in root.iter("testcase")}
    for text in TEXTS:
        case = cases[printable(f"test_it[{text}]")]
        assert case.findtext("error") == printable(text)
        assert case.findtext("system-out") == printable(text) + r"\x00\udc80"
        assert cases[printable(f"test_skip[{text}]")][0].get("message") == one_line(text)


def test_hostile_names_command_neither_a_terminal_nor_ci(hostile):
    lines = "\n".join(closing_lines(hostile, "run")).split("\n")
    assert r"\x1b[2J" in "".join(lines)
    assert [line for line in lines if not line.isprintable()] == []
    assert [line for line in lines if re.search(r"^\s*::|##\w*\[", line)] == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs bash")
def test_a_shell_reads_a_command_back_exactly():
    echo = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
    line = command([*echo, *TEXTS, "", "###["])
    assert json.loads(subprocess.check_output(["bash", "-c", line])) == [*TEXTS, "", "###["]


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"runs\a.py::test", r"runs\a.py::test"),
        ("test[a&b]", '"test[a&b]"'),
        ('a" & calc & "', '"a"" & calc & """'),
        ("%PATH%", '""^%"PATH"^%""'),
        ("my runs\\", '"my runs\\\\"'),
    ],
)
def test_quoting_for_cmd(word, quoted):
    assert command([word], windows=True) == quoted


def test_junit_is_red_exactly_where_the_run_is(tmp_path):
    attempts = [
        Attempt("a.py", "A::test_passes", "passed", duration=0.25),
        failed("test_fails", "no"),
        failed("test_flaky", "once"),
        Attempt("a.py", "test_flaky", "passed"),
        Attempt("a.py", "test_crashes", "crashed", message="SIGSEGV"),
        Attempt("a.py", "test_skips", "skipped"),
        Attempt("a.py", "test_left", "not-run", message="stopped"),
    ]
    write_reports(write_run(tmp_path, {("e", "s"): attempts, ("e", "empty"): []}))
    root = junit_of(tmp_path)
    assert root.attrib == {
        "name": "e",
        "tests": "7",
        "failures": "1",
        "errors": "3",
        "skipped": "1",
    }
    assert root[0][0].attrib == {"classname": "a.A", "name": "test_passes", "time": "0.250"}
    assert {case.get("name"): [each.tag for each in case] for case in root.iter("testcase")} == {
        "test_passes": [],
        "test_fails": ["failure"],
        "test_flaky": [],
        "test_crashes": ["error"],
        "test_skips": ["skipped"],
        "test_left": ["error"],
        "incomplete": ["error"],
    }


def test_junit_is_red_for_a_fault_that_no_suite_shows(tmp_path):
    jobs = {(cell, "s"): [Attempt("test_a.py", "test_it", "passed")] for cell in "ab"}
    write_reports(write_run(tmp_path, jobs, merge_problems=["a: shard 1/2 is duplicated"]))
    files = [ElementTree.parse(tmp_path / "junit" / f"{cell}.xml").getroot() for cell in "ab"]
    assert [(each.get("tests"), each.get("errors")) for each in files] == [("1", "0"), ("2", "1")]
    assert files[1].find(".//error").get("message") == "a: shard 1/2 is duplicated"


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
    assert text.endswith("More is in report.html.\n")


def test_a_group_is_titled_by_its_message_only_if_all_share_it(tmp_path):
    messages = ["waited for 3 s", "waited for 4 s", "exit code 7", "exit code 7"]
    attempts = [failed(f"test_{n}", message) for n, message in enumerate(messages)]
    summary = summarise(write_run(tmp_path, {("e", "s"): attempts}))
    assert [group_title(group) for group in summary.groups] == ["waited for N s", "exit code 7"]


def test_reports_do_not_depend_on_where_they_were_written(tmp_path):
    write_reports(write_run(here := tmp_path / "here", {("e", "s"): [failed("test_it", "no")]}))
    before = [(here / name).read_bytes() for name in ("report.html", "summary.md")]
    write_reports(RunFolder.open(there := here.rename(tmp_path / "there")))
    assert [(there / name).read_bytes() for name in ("report.html", "summary.md")] == before


def test_a_flood_of_one_failure_leaves_room_for_a_rare_one(tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "MAX_RESULTS", 10)
    flood = [failed(f"test_{n}", "common", details="stack") for n in range(50)]
    jobs = {("e", "s"): flood, ("f", "s"): [*flood, failed("test_last", "rare", details="stack")]}
    summary = write_reports(write_run(tmp_path, jobs))
    kept = [result.last.name for result in summary.failures if result.last.details]
    assert (len(kept), kept[-1]) == (10, "test_last")
    assert [line["details"] for line in read_results(tmp_path)] == ["stack"] * 101


def test_the_page_stays_small_under_output_that_does_not_compress(tmp_path):
    noise = random.Random(0)
    attempts = [
        failed(
            f"test_{n}", "Out of memory", output=base64.b64encode(noise.randbytes(12_000)).decode()
        )
        for n in range(700)
    ]
    write_reports(write_run(tmp_path, {("e", "s"): attempts}))
    page = (tmp_path / "report.html").read_text("utf-8")
    assert 7_000_000 < len(page.encode()) < 10_000_000
    assert re.search(r"output of \d+ of\s+the 700 tests that failed", page)


def test_a_run_in_which_nothing_started_has_a_page(tmp_path):
    write_reports(write_run(tmp_path, {("e", "s"): []}, problems={"e": "there is no driver"}))
    assert "<h1>Incomplete: e: there is no driver.</h1>" in (tmp_path / "report.html").read_text(
        "utf-8"
    )


def process(number, start, seconds, outcome="passed", device="0"):
    return Attempt(
        "a.py",
        f"test_{number}",
        outcome,
        duration=seconds,
        started=STARTED + start,
        process=number,
        worker=0,
        device=device,
    )


def timeline(tmp_path, *attempts):
    return timeline_of(summarise(write_run(tmp_path, {("e", "s"): attempts}, "xpu")))


def test_the_timeline_marks_restarts_and_cuts_the_wait_for_a_resume(tmp_path):
    drawn = timeline(
        tmp_path, process(1, 0, 25, "crashed"), process(2, 25, 25), process(3, 9050, 50)
    )
    (lane,) = drawn.lanes
    assert [(bar.left, bar.right) for bar in lane.bars] == [(0, 25), (25, 50), (50, 100)]
    assert [(each.left, each.result.last.name) for each in lane.restarts] == [(25, "test_1")]
    assert drawn.pauses == [(50, 9000)]


def test_shards_that_ran_at_once_get_a_lane_each(tmp_path):
    lanes = timeline(
        tmp_path,
        process(1, 0, 9, device="10"),
        process(2, 0, 9, device="2"),
        process(3, 1, 9, device="2"),
    ).lanes
    assert [lane.name for lane in lanes] == ["xpu:2", "xpu:2 (2)", "xpu:10"]


def test_thousands_of_restarts_are_counted_but_not_all_drawn(tmp_path):
    (lane,) = timeline(tmp_path, *(process(n, n, 1, "crashed") for n in range(1, 2001))).lanes
    assert max(len(lane.bars), len(lane.restarts)) <= 200
    assert sum(each.count for each in lane.restarts) == sum(bar.tests for bar in lane.bars) == 2000
