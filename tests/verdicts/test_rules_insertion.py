"""Rules are added to a file's text, which is otherwise kept."""

from pathlib import Path

import pytest

from orchestrator.errors import InputError
from orchestrator.model.expectations import Rule
from orchestrator.verdicts.list_reader import read_rules
from orchestrator.verdicts.rules_insertion import with_rules_added

PATH, RULE = Path("known.yaml"), Rule(tests=["new"], expect="fail")
OLD, FLOW = "{tests: old, expect: skip}", "{tests: [new], expect: fail}"
BLOCK = "  - tests: [new]\n    expect: fail\n"

# What is inserted stands between « and ».
LAYOUTS = [
    f"# top\nrules:  # all\n  - {OLD}  # why\n    # more\n«{BLOCK}»\n# next\ncauses: {{}}\n",
    f"rules:\n- {OLD}\n«- tests: [new]\n  expect: fail\n»# end\n",
    f"rules:\n    -   {OLD}\n«    -   tests: [new]\n        expect: fail\n»",
    f"rules:\n  -\n    {OLD}\n«{BLOCK}»",
    f"rules: &all\n  - {OLD}\t# é 😀\n«{BLOCK}»...\n",
    f"x-a: &a {OLD}\nrules:\n  - *a\n«{BLOCK}»version: 1\n",
    f"rules:\n  - tests: old\n    expect: skip\n    reason: |+\n      # a\n\n«{BLOCK}»# end\n",
    f"rules:\n  - {OLD}«\n{BLOCK}»",
    f"rules:  # none\n«{BLOCK}»version: 1\n",
    f"rules:«\n{BLOCK}»",
    f"---\nversion: 1\n«rules:\n{BLOCK}»...\n",
    "  version: 1\n«  rules:\n    - tests: [new]\n      expect: fail\n»",
    f"# only this«\nrules:\n{BLOCK}»",
    f"«rules:\n{BLOCK}»",
    f"rules: [«\n  {FLOW}»]  # none\nversion: 1\n",
    f"rules: [{OLD}«,\n  {FLOW}»]\n",
    f"rules: [\n    {OLD}«,»  # a, b\n«    {FLOW},\n»]\n",
    f"rules: [\n  {OLD},\n«  {FLOW},\n»]\n",
    f'{{"rules": [«\n   {FLOW}»]}}\n',
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("mark", "newline", "encoding"),
    [("", "\n", "utf-8"), ("\ufeff", "\r\n", "utf-8"), ("\ufeff", "\r\n", "utf-16-le")],
)
def test_a_rule_is_inserted_in_the_files_own_style(layout, mark, newline, encoding):
    pieces = layout.replace("»", "«").split("«")
    before, after = "".join(pieces[::2]), "".join(pieces)
    newline = newline if "\n" in before else "\n"
    before, after = (
        (mark + each.replace("\n", newline)).encode(encoding) for each in (before, after)
    )
    assert with_rules_added(PATH, before, [RULE]) == after


@pytest.mark.parametrize("layout", ["rules:\n", "rules: []\n"])
@pytest.mark.parametrize(
    "text", ["null", "*a", "a: b # c", "x\ny\n", "'\"\\", "é\u2028\x85\x1b", "{a}, [b]", "1.10"]
)
def test_text_stays_text(layout, text):
    rule = Rule(tests=[f"a.py::t[{text}]", "b"], expect="fail", signature=text, issue=text)
    entry = read_rules(PATH, with_rules_added(PATH, layout.encode(), [rule, RULE])).entries[0]
    assert (entry.text, entry.signature, entry.reason) == (f"a.py::t[{text}]", text, text)


@pytest.mark.parametrize(
    "text",
    [
        "rules: null\n",
        "{version: 1}\n",
        f"x-a: &a [{OLD}]\nrules: *a\n",
        f"rules: &a\n  - {OLD}\nx-b: *a\n",
        "rules:\n  - tests: a\n    expect: fail\n    message: |\n      no last newline",
    ],
)
def test_a_file_whose_meaning_would_change_is_refused_with_the_rule_to_paste(text):
    with pytest.raises(InputError) as refusal:
        with_rules_added(PATH, text.encode(), [RULE])
    assert f"{refusal.value}\n".endswith(BLOCK)
