"""Skip lists that are JSON: PyTorch's and Ascend's disabled tests, and Gaudi's test ids."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.errors import InputError
from orchestrator.model.expectations import Format
from orchestrator.system.yaml_tree import Text
from orchestrator.verdicts.entries import OTHER_FORMAT, Expectation, ExpectationList, Flaw
from orchestrator.verdicts.sections import chosen_sections, require_section
from orchestrator.verdicts.text_lists import node_id_entry

JSON_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_DISABLED = re.compile(r"\s*(\S.*?) +\((?:[\w.]*\.)?(\w+)\)\s*")
# torch_npu knows only these. It takes any other tag for a remark, as PyTorch does.
_ASCEND_CHIPS = {"A2", "910A"}
_GAUDI_CHIPS, _EVERY_CHIP = {"gaudi", "gaudi2", "gaudi3"}, "all_gaudi"
_GAUDI_MODES, _EVERY_MODE = {"lazy", "eager", "compile"}, "all"


def _lines_of_strings(text: str) -> Iterator[int]:
    strings = re.compile(JSON_STRING)
    for number, line in enumerate(text.split("\n"), 1):
        yield from [number] * len(strings.findall(line))


def _parse(text: str, path: Path, listing: ExpectationList) -> Any:
    """Every string knows its line. Of two equal keys the later counts, as for `json.load`."""
    lines = _lines_of_strings(text)

    def placed(value: Any) -> Any:
        if isinstance(value, str):
            return Text.at(value, path, next(lines))
        if not isinstance(value, tuple):
            return list(map(placed, value)) if isinstance(value, list) else value
        pairs: dict[str, tuple[Text, Any]] = {}
        for name, item in value:
            key = placed(name)
            if name in pairs:
                first, detail = (
                    pairs[name][0],
                    f"line {key.line} has the same key, and replaces this entry",
                )
                listing.flaws.append(Flaw(str(path), first.line, _name(name), "duplicate", detail))
            pairs[name] = key, placed(item)
        return dict(pairs.values())

    try:
        return placed(json.loads(text, object_pairs_hook=tuple))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}:{getattr(error, 'lineno', 1)}: this is not valid JSON: {getattr(error, 'msg', error)}"
        ) from None


def _name(key: str) -> str:
    return match[1] if (match := _DISABLED.fullmatch(key)) else key


def _disabled_entry(key: Text, value: Any, name: str, test_class: str) -> Expectation:
    entry = Expectation("disabled", name, str(key.file), key.line, "skip", test_class)
    match value:
        case [url, list() | str() as tags]:
            entry.reason = str(url or "")
            entry.platforms = [str(each) for each in ([tags] if isinstance(tags, str) else tags)]
            entry.platforms = list(filter(None, entry.platforms))
        case dict() if all(isinstance(each, str) for each in value.values()):
            entry.reason = "; ".join(f"{kind}: {why}" for kind, why in value.items())
        case int() | float() if not isinstance(value, bool):
            entry.reason = f"the test takes {value} s; to run it, set PYTORCH_TEST_WITH_SLOW=1 in the suite's `env`"
            entry.is_slow = True
        case _:
            raise InputError(
                f"{key.place}: the value of '{key[:100]}' must be [URL, [PLATFORMS]],"
                " {KIND: REASON} or a number of seconds",
                OTHER_FORMAT,
            )
    return entry


def _read_disabled(tree: Any, path: Path, wanted: Sequence[str]) -> ExpectationList:
    if not isinstance(tree, dict) or (tree and not any(map(_DISABLED.fullmatch, tree))):
        raise InputError(
            f'{path}:1: expected {{"NAME (__main__.CLASS)": [URL, [PLATFORMS]]}}', OTHER_FORMAT
        )
    listing, chosen = ExpectationList(), chosen_sections(path, wanted, _ASCEND_CHIPS)
    for key, value in tree.items():
        if not (match := _DISABLED.fullmatch(key)):
            # PyTorch passes over such a key too.
            detail = "the key does not have the form `NAME (__main__.CLASS)`"
            listing.flaws.append(Flaw(str(path), key.line, str(key), "dead", detail))
            continue
        entry = _disabled_entry(key, value, match[1], match[2])
        if chips := _ASCEND_CHIPS.intersection(entry.platforms or ()):
            require_section(key.place, chosen, _ASCEND_CHIPS, "chip")
        if not chips or chips & chosen:
            listing.entries.append(entry)
    return listing


def _is_gaudi(tree: Any) -> bool:
    return isinstance(tree, dict) and all(
        isinstance(modes, dict)
        and all(isinstance(ids, list) for ids in modes.values())
        and all(isinstance(each, Text) for ids in modes.values() for each in ids)
        for modes in tree.values()
    )


def _read_gaudi(tree: Any, path: Path, wanted: Sequence[str]) -> ExpectationList:
    if not _is_gaudi(tree):
        raise InputError(f"{path}:1: expected {{CHIP: {{MODE: [TEST IDS]}}}}", OTHER_FORMAT)
    chips, modes = set(tree), {mode for each in tree.values() for mode in each}
    every_chip, every_mode = {_EVERY_CHIP, *_GAUDI_CHIPS, *chips}, {_EVERY_MODE, *_GAUDI_MODES}
    chosen = chosen_sections(path, wanted, every_chip | every_mode | modes)
    if chips - {_EVERY_CHIP}:
        require_section(path, chosen, every_chip, "chip")
    listing = ExpectationList()
    for chip in (chip for chip in tree if chip in chosen or chip == _EVERY_CHIP):
        if tree[chip].keys() - {_EVERY_MODE}:
            require_section(path, chosen, every_mode | modes, "mode")
        for mode in (mode for mode in tree[chip] if mode in chosen or mode == _EVERY_MODE):
            sections = frozenset(
                () if (chip, mode) == (_EVERY_CHIP, _EVERY_MODE) else [f"{chip} {mode}"]
            )
            for text in tree[chip][mode]:
                entry = node_id_entry(text, str(path), text.line)
                # Its conftest.py compares whole ids, so one without parameters covers none with.
                parameters = entry.parameters if "[" in text else "$"
                listing.entries.append(replace(entry, parameters=parameters, sections=sections))
    return listing


def read_json(text: str, path: Path, form: Format | None, wanted: Sequence[str]) -> ExpectationList:
    listing = ExpectationList()
    tree = _parse(text, path, listing)
    if form is None:
        is_gaudi = _is_gaudi(tree) and tree.keys() & {_EVERY_CHIP, *_GAUDI_CHIPS}
        form = "gaudi-json" if is_gaudi else "disabled-json"
    listing.extend((_read_gaudi if form == "gaudi-json" else _read_disabled)(tree, path, wanted))
    listing.files[str(path)] = path, form
    return listing
