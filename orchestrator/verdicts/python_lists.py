"""Skip lists that are Python files: those of torch-xpu-ops, DIPU, XLA and TheRock."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from orchestrator.errors import InputError
from orchestrator.model.expectations import Format
from orchestrator.model.ids import normal_id
from orchestrator.model.keywords import compile_keywords
from orchestrator.system.yaml_tree import Text
from orchestrator.verdicts.entries import (
    OTHER_FORMAT,
    Expectation,
    ExpectationList,
    Finding,
    Flaw,
    SkipDictKey,
    checked_pattern,
)
from orchestrator.verdicts.python_data import Fused, PythonData
from orchestrator.verdicts.sections import chosen_sections, refuse_sections, require_section

_SYSTEMS = ("linux", "windows")
_GPU_FAMILY = re.compile(r"(?i)gfx(9|1\d)\d[\da-fx](-\w+)?")


def _checked_map(value: Any, name: str, place: str) -> dict[Text, Any]:
    if not isinstance(value, dict) or not all(isinstance(key, Text) for key in value):
        raise InputError(f"{place}: `{name}` must be a dict with strings as keys", OTHER_FORMAT)
    return value


def _map(data: PythonData, name: str) -> dict[Text, Any]:
    if name not in data.names:
        raise InputError(f"{data.path}: the file does not define `{name}`")
    return _checked_map(data.value(name), name, f"{data.path}:1")


def _flaw(text: Text, finding: Finding, detail: str, is_removable: bool = True) -> Flaw:
    return Flaw(str(text.file), text.line, str(text), finding, detail, is_removable)


def without_repeats(texts: list[Text], listing: ExpectationList) -> list[Text]:
    """Of those on one line, which their place could not tell apart later."""
    kept: dict[tuple[Path, int, str], Text] = {}
    for text in texts:
        if kept.setdefault((text.file, text.line, text), text) is not text:
            listing.flaws.append(_flaw(text, "duplicate", "the entry appears twice on this line"))
    return list(kept.values())


def _names(key: Text, value: Any, listing: ExpectationList) -> list[Text]:
    if isinstance(value, Text):
        detail = "a comma is missing after the entry, so Python reads a string instead of a tuple, and the back end's own script skips by each single letter"
        listing.flaws.append(_flaw(value, "broad", detail, is_removable=False))
        return [value]
    if not isinstance(value or [], list) or not all(isinstance(each, Text) for each in value or []):
        raise InputError(f"{key.place}: the value of '{key}' must be None, or contain only strings")
    for text in value or []:
        if isinstance(text, Fused):
            names = "' and '".join(text.pieces)
            listing.flaws.append(
                _flaw(text, "dead", f"a missing comma joins '{names}' into one string")
            )
    return without_repeats(value or [], listing)


def _overridden(data: PythonData) -> list[Flaw]:
    return [
        _flaw(
            first,
            "duplicate",
            f"line {second.line} has the same key, and replaces this key with all its entries",
        )
        for first, second in data.overridden
    ]


def _keyword(text: Text, test_file: str) -> Expectation:
    try:
        compile_keywords(f"not {text}")
    except ValueError as error:
        raise InputError(f"{text.place}: {error}") from None
    return Expectation("keyword", str(text), str(text.file), text.line, "skip", test_file)


def _read_skip_dict(data: PythonData, wanted: Sequence[str]) -> ExpectationList:
    refuse_sections(data.path, wanted)
    listing = ExpectationList(flaws=_overridden(data))
    for key, value in _map(data, "skip_dict").items():
        test_file, names = normal_id(key), _names(key, value, listing)
        listing.keys.append(SkipDictKey(str(key), str(key.file), key.line, len(names)))
        listing.entries += [_keyword(text, test_file) for text in names]
    return listing


def _read_therock(data: PythonData, wanted: Sequence[str]) -> ExpectationList:
    """As its create_skip_tests.py: all names go into one `-k`, whichever module they stand under."""
    table, listing = _map(data, "skip_tests"), ExpectationList(flaws=_overridden(data))
    # Most GPUs have no section of their own, so the shape of such a name is all that can be checked.
    known = {"common", *_SYSTEMS, *table, *filter(_GPU_FAMILY.fullmatch, wanted)}
    chosen = chosen_sections(data.path, wanted, known)
    if gpus := table.keys() - {"common", *_SYSTEMS}:
        families = {"common", *gpus, *chosen.difference(_SYSTEMS)}
        require_section(data.path, chosen, families, "GPU family (such as gfx942)")
    for section, modules in table.items():
        is_chosen = any(section.lower() in name.lower() for name in ("common", *chosen))
        if not is_chosen and section not in _SYSTEMS:
            continue
        for key, value in _checked_map(modules, section, section.place).items():
            for text in _names(key, value, listing):
                listing.entries.append(entry := _keyword(text, ""))
                entry.sections = frozenset({str(section)} - {"common"})
                entry.platforms = None if is_chosen else [str(section)]
    return listing


def _class_names(table: dict[Text, Any], listing: ExpectationList) -> list[Expectation]:
    return [
        Expectation(
            "class-name",
            checked_pattern(text, text.place),
            str(text.file),
            text.line,
            "skip",
            str(key),
        )
        for key, value in table.items()
        for text in _names(key, value, listing)
    ]


def _of_devices(
    table: dict[Text, Any], path: Path, wanted: Sequence[str], listing: ExpectationList
) -> list[Expectation]:
    """XLA has a table for each device, and the tables share most of their lines."""
    require_section(path, chosen := chosen_sections(path, wanted, table), table, "device")
    entries: dict[tuple[str, str, str], Expectation] = {}
    for device, classes in table.items():
        flaws = listing if device in chosen else ExpectationList()
        for each in _class_names(_checked_map(classes, device, device.place), flaws):
            entries.setdefault((each.scope, each.text, each.place), each).sections |= {device}
    return [entry for entry in entries.values() if entry.sections & chosen]


def _has_devices(table: dict[Text, Any]) -> bool:
    return any(isinstance(value, dict) and value for value in table.values())


def _dipu_names(data: PythonData) -> tuple[list[str], list[str]]:
    """Those of the tables of disabled tests, and those of the precisions."""
    return (
        [name for name in data.names if re.match(r"DISABLED_\w*TESTS", name)],
        [name for name in data.names if re.fullmatch(r"(TORCH_)?TEST_PRECI[SI]I?ONS", name)],
    )


def _read_dipu_config(data: PythonData, wanted: Sequence[str]) -> ExpectationList:
    listing, (names, precisions) = ExpectationList(flaws=_overridden(data)), _dipu_names(data)
    if not names and not precisions:
        raise InputError(
            f"{data.path}: the file defines none of `skip_dict`, `skip_tests`, `DISABLED_TESTS`"
            " and `TEST_PRECISIONS`",
            OTHER_FORMAT,
        )
    # The last name is what the others were merged into.
    final = [name for name in names if name in ("DISABLED_TESTS", "DISABLED_TORCH_TESTS")]
    tables = [_map(data, name) for name in final or names]
    if not any(map(_has_devices, tables)):
        refuse_sections(data.path, wanted)
    for table in tables:
        listing.entries += (
            _of_devices(table, data.path, wanted, listing)
            if _has_devices(table)
            else _class_names(table, listing)
        )
    for key, value in (pair for name in precisions for pair in _map(data, name).items()):
        if not isinstance(value, int | float) or not 0 <= value < float("inf"):
            raise InputError(f"{key.place}: the precision of '{key}' must be a number")
        tolerance = {"atol": float(value), "rtol": float(value)}
        listing.entries.append(
            Expectation("precision", str(key), str(key.file), key.line, None, tolerance=tolerance)
        )
    listing.entries = list(
        {(each.kind, each.scope, each.text, each.place): each for each in listing.entries}.values()
    )
    return listing


_READERS = {"skip-dict": _read_skip_dict, "dipu": _read_dipu_config, "therock": _read_therock}


def _format_of(data: PythonData) -> Format:
    if "skip_dict" in data.names:
        return "skip-dict"
    return "therock" if "skip_tests" in data.names and not any(_dipu_names(data)) else "dipu"


def read_python(path: Path, form: Format | None, wanted: Sequence[str] = ()) -> ExpectationList:
    data = PythonData(path)
    listing = _READERS[form := form or _format_of(data)](data, wanted)
    listing.files = {str(each): (each, form) for each in data.paths}
    return listing
