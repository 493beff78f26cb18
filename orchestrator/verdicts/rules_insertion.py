"""Adds rules to the text of a file of rules. It only inserts, so every byte that was there stays."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from orchestrator.errors import InputError
from orchestrator.model.expectations import Rule
from orchestrator.system.files import UTF_16
from orchestrator.system.yaml_tree import load_yaml
from orchestrator.verdicts.rules_writer import block_lines, rule_lines

_NEWLINE = re.compile(r"\r\n?|\n")
_REST_OF_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)?")

_Insertion = tuple[int, str]


@dataclass
class _Node:
    """PyYAML's own nodes put an alias at its anchor, and a block's end after later comments."""

    first: yaml.Event
    start: int
    end: int
    column: int
    children: list["_Node"] = field(default_factory=list)


def with_rules_added(path: Path, content: bytes, rules: Sequence[Rule]) -> bytes:
    """`content` is a valid file of rules. So is the result, and it says nothing else anew."""
    before, encoding = load_yaml(path, content) or {}, UTF_16.get(content[:2], "utf-8")
    text = content.decode(encoding)
    newline = found[0] if (found := _NEWLINE.search(text)) else "\n"
    wanted = before | {"rules": [*(before.get("rules") or ()), *(each.stored() for each in rules)]}
    try:
        for at, words in sorted(_insertions(text, rules), reverse=True):
            text = text[:at] + words.replace("\n", newline) + text[at:]
        if load_yaml(path, text.encode(encoding)) == wanted:
            return text.encode(encoding)
    except (yaml.YAMLError, InputError):
        pass
    raise InputError(
        f"{path}: a rule cannot be inserted without changing other text in this file",
        "\n".join(["Add these lines under `rules` yourself:", *block_lines(rules)]),
    )


def _insertions(text: str, rules: Sequence[Rule]) -> list[_Insertion]:
    # The parser that counts in characters takes no tab where the one that read the file does.
    events = yaml.parse(text.replace("\t", " "), yaml.SafeLoader)
    root = next((_node(each, events) for each in events if isinstance(each, yaml.NodeEvent)), None)
    if root is None or not root.children:
        return [_lines_at(text, len(text), ["rules:", *block_lines(rules)])]
    keys, values = root.children[::2], root.children[1::2]
    names, margin = [getattr(key.first, "value", None) for key in keys], " " * keys[0].column
    if "rules" not in names:
        lines = [f"{margin}rules:", *block_lines(rules, f"{margin}  - ")]
        return [_lines_at(text, _after(text, root.end, margin), lines)]
    listed = values[names.index("rules")]
    if getattr(listed.first, "flow_style", False):
        return _into_brackets(text, listed, rules, f"{margin}  ")
    dash = f"{margin}  - "
    if listed.children:
        # The list itself starts at its anchor, if it has one.
        first = re.compile(r"(?<=[\r\n])( *)(- +(?=[^ #\r\n])|-)").search(
            text, listed.start - listed.column
        )
        margin, dash = (first[1], first[1] + first[2].ljust(2)) if first else (margin, dash)
    return [_lines_at(text, _after(text, listed.end, margin), block_lines(rules, dash))]


def _node(first: yaml.Event, events: Iterator[yaml.Event]) -> _Node:
    assert first.start_mark and first.end_mark
    node = _Node(first, first.start_mark.index, first.end_mark.index, first.start_mark.column)
    if isinstance(first, yaml.CollectionStartEvent):
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            node.children.append(_node(event, events))
        assert event.end_mark
        node.end = event.end_mark.index if first.flow_style else node.children[-1].end
    return node


def _after(text: str, end: int, margin: str) -> int:
    """The start of the next line. Comments that are indented further belong to what is above."""
    rest = "" if text[end - 1] in "\r\n" else _REST_OF_LINE.pattern
    found = re.compile(rf"{rest}(?:{margin} +#{_REST_OF_LINE.pattern})*").match(text, end)
    assert found
    return found.end()


def _lines_at(text: str, at: int, lines: Sequence[str]) -> _Insertion:
    is_line_open = text[:at].lstrip("\ufeff")[-1:] not in "\r\n"
    return at, "\n" * is_line_open + "".join(f"{line}\n" for line in lines)


def _into_brackets(
    text: str, listed: _Node, rules: Sequence[Rule], margin: str
) -> list[_Insertion]:
    """Just before the `]`, so that the comment of the last rule stays with that rule."""
    close, last = listed.end - 1, listed.children[-1] if listed.children else None
    if last and not text[: last.start].rstrip(" ").endswith(("[", ",")):
        margin = " " * last.column
    items = ",\n".join(margin + rule_lines(rule, is_flow=True)[0] for rule in rules)
    above = text[:close].rstrip(" \t")
    at, words = (len(above), f"{items},\n") if above[-1] in "\r\n" else (close, f"\n{items}")
    if last is None or "," in re.sub(r"#[^\r\n]*", "", text[last.end : close]):
        return [(at, words)]
    return [(at, f",{words}")] if at == last.end else [(last.end, ","), (at, words)]
