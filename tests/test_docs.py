"""The manual says what the product does."""

import re
import runpy
import shlex

import pytest
import yaml
from typer.main import get_command

from orchestrator.hardware.backends import built_in_backends
from orchestrator.main import build_app
from orchestrator.matrix.loader import load_matrix
from orchestrator.model.expectations import RulesFile
from orchestrator.system.validation import validate
from orchestrator.system.yaml_tree import load_yaml
from support.project import ROOT

PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
every_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)


def blocks(language):
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page, text in sorted(PAGES.items())
        for number, block in enumerate(re.findall(rf"(?ms)^```{language}\n(.*?)^```", text))
    ]


def commands(group):
    yield group
    for each in getattr(group, "commands", {}).values():
        yield from commands(each)


@every_page
def test_the_generated_parts_are_current(page):
    regenerated = runpy.run_path(str(ROOT / "docs" / "references.py"))["regenerated"]
    assert regenerated(PAGES[page]) == PAGES[page], "run `python docs/references.py`"


@every_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        headings = re.findall(r"(?m)^#+ (.*)", PAGES[target]) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
        assert anchor in ["", *anchors], f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)\)", PAGES[ROOT / "README.md"]))
    assert listed == {page.name for page in PAGES} - {"README.md"}


@pytest.mark.parametrize("text", blocks("yaml"))
def test_each_example_is_a_matrix_or_a_file_of_rules(text, tmp_path):
    (path := tmp_path / "example.yaml").write_text(text, "utf-8")
    if "environments" in yaml.safe_load(text):
        assert load_matrix(path, built_in_backends()).cells
    else:
        assert validate(RulesFile, load_yaml(path), path).stored()


def check_command_line(line):
    words, command = shlex.split(line, comments=True), get_command(build_app())
    while words and words[0] in getattr(command, "commands", {}):
        command = command.commands[words.pop(0)]
    command.make_context("orchestrate", words)


@pytest.mark.parametrize("text", blocks("sh"))
def test_each_command_line_is_understood(text):
    for line in re.findall(r"orchestrate ([^|>\n]*)", text.replace("\\\n", "")):
        check_command_line(line)


@pytest.mark.parametrize(
    "command", list(commands(get_command(build_app()))), ids=lambda each: each.name or ""
)
def test_each_help_has_an_example_that_is_understood(command):
    check_command_line(re.search(r"orchestrate ([^>]*)", command.epilog)[1])
    assert all(each.help for each in command.params)


def test_the_glossary_is_in_alphabetical_order():
    terms = re.findall(r"(?m)^## (.*)", PAGES[ROOT / "docs" / "glossary.md"])
    assert terms == sorted(set(terms))
