"""Skip lists that are Python files: torch-xpu-ops' `skip_dict`, and DIPU's and XLA's configs."""

import re
from pathlib import Path
from typing import Any

from orchestrator.errors import InputError
from orchestrator.model.ids import normal_id
from orchestrator.model.keywords import compile_keywords
from orchestrator.system.yaml_tree import Text
from orchestrator.verdicts.entries import Expectation, ExpectationList, Finding, Flaw, SkipDictKey
from orchestrator.verdicts.python_data import Fused, PythonData


def _map(data: PythonData, name: str) -> dict[Text, Any]:
    value = data.value(name)
    if not isinstance(value, dict) or not all(isinstance(key, Text) for key in value):
        raise InputError(f"{data.path}:1: `{name}` must be a dict with strings as keys")
    return value


def _flaw(text: Text, finding: Finding, detail: str, is_removable: bool = True) -> Flaw:
    return Flaw(str(text.file), text.line, str(text), finding, detail, is_removable)


def without_repeats(texts: list[Text], listing: ExpectationList) -> list[Text]:
    """Of those on one line, which their place could not tell apart later."""
    kept: dict[tuple[Path, int, str], Text] = {}
    for text in texts:
        if kept.setdefault((text.file, text.line, text), text) is not text:
            listing.flaws.append(_flaw(text, "duplicate", "it is on this line twice"))
    return list(kept.values())


def _names(key: Text, value: Any, listing: ExpectationList) -> list[Text]:
    if isinstance(value, Text):
        detail = "a comma is missing after it, so Python reads a string, and upstream skips by single letters"
        listing.flaws.append(_flaw(value, "broad", detail, is_removable=False))
        return [value]
    if not isinstance(value or [], list) or not all(isinstance(each, Text) for each in value or []):
        raise InputError(f"{key.place}: the value of '{key}' must be None, or hold only strings")
    for text in value or []:
        if isinstance(text, Fused):
            names = "' and '".join(text.pieces)
            listing.flaws.append(_flaw(text, "dead", f"a missing comma fuses '{names}'"))
    return without_repeats(value or [], listing)


def _overridden(data: PythonData) -> list[Flaw]:
    return [
        _flaw(first, "duplicate", f"line {second.line} has the same key, and replaces all of this")
        for first, second in data.overridden
    ]


def read_skip_dict(data: PythonData) -> ExpectationList:
    if "skip_dict" not in data.names:
        raise InputError(f"{data.path}: has no `skip_dict`")
    listing = ExpectationList(flaws=_overridden(data))
    for key, value in _map(data, "skip_dict").items():
        test_file, names = normal_id(key), _names(key, value, listing)
        listing.keys.append(SkipDictKey(str(key), str(key.file), key.line, len(names)))
        for text in names:
            try:
                compile_keywords(f"not {text}")
            except ValueError as error:
                raise InputError(f"{text.place}: {error}") from None
            listing.entries.append(
                Expectation("keyword", str(text), str(text.file), text.line, "skip", test_file)
            )
    return listing


def read_dipu_config(data: PythonData) -> ExpectationList:
    listing = ExpectationList(flaws=_overridden(data))
    tables = [name for name in data.names if re.match(r"DISABLED_\w*TESTS", name)]
    precisions = [
        name for name in data.names if re.fullmatch(r"(TORCH_)?TEST_PRECI[SI]I?ONS", name)
    ]
    if not tables and not precisions:
        raise InputError(
            f"{data.path}: has neither `skip_dict`, nor `DISABLED_TESTS`, nor `TEST_PRECISIONS`"
        )
    # The last name is what the others were merged into.
    final = [name for name in tables if name in ("DISABLED_TESTS", "DISABLED_TORCH_TESTS")]
    for table in final or tables:
        for key, value in _map(data, table).items():
            if isinstance(value, dict) and any(isinstance(each, list) for each in value.values()):
                raise InputError(
                    f"{key.place}: `{table}` has a table for each device, '{key}' among them",
                    "Assign the one that you mean to DISABLED_TESTS.",
                )
            for text in _names(key, value, listing):
                try:
                    re.compile(text)
                except re.error as error:
                    raise InputError(
                        f"{text.place}: '{text}' is not a regular expression: {error}"
                    ) from None
                listing.entries.append(
                    Expectation(
                        "class-name", str(text), str(text.file), text.line, "skip", str(key)
                    )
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


def read_python(path: Path, wanted: str | None) -> ExpectationList:
    data = PythonData(path)
    is_skip_dict = wanted == "skip-dict" or (wanted is None and "skip_dict" in data.names)
    listing = read_skip_dict(data) if is_skip_dict else read_dipu_config(data)
    listing.files = {
        str(each): (each, "skip-dict" if is_skip_dict else "dipu") for each in data.paths
    }
    return listing
