"""Reads an entry of a suite's `expectations`, whatever its format."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from orchestrator.errors import InputError, SetupError
from orchestrator.model.expectations import ExpectationSource, Format, RulesFile
from orchestrator.system import github
from orchestrator.system.cache import Memo
from orchestrator.system.files import read_limited, read_text
from orchestrator.system.validation import check_version, mistake, validate
from orchestrator.system.yaml_tree import Text, load_yaml
from orchestrator.verdicts.entries import Expectation, ExpectationList, normal_pattern
from orchestrator.verdicts.python_lists import read_python, without_repeats
from orchestrator.verdicts.text_lists import (
    looks_like_cases,
    read_cases,
    read_disabled,
    read_node_ids,
)

MAX_MB = 20
_TEXT_READERS: dict[Format, Callable[[str, str], ExpectationList]] = {
    "cases": read_cases,
    "disabled-json": read_disabled,
    "node-ids": read_node_ids,
}


def read_source(source: ExpectationSource, offline: bool = False) -> ExpectationList:
    if source.github:
        listing = _read_issues(source.github, source.labels, offline)
    else:
        listing = _read_file(Path(source.file or ""), source.format, ())
    for entry in listing.entries:
        entry.expect = entry.expect and (source.expect or entry.expect)
        entry.when += (source.when,) if source.when.stored() else ()
    return listing


def _format_of(path: Path, text: str) -> Format | None:
    """None for Python, whose format shows only once it has been parsed."""
    suffix = path.suffix.lower()
    if suffix == ".py" or re.search(r"(?m)^(skip_dict|DISABLED_\w+|TEST_PRECISIONS)\b.*=", text):
        return None
    if re.search(r"(?m)^(rules|extends|causes):", text):
        return "rules"
    if suffix == ".json" or text.lstrip()[:1] == "{":
        return "disabled-json"
    return "cases" if looks_like_cases(text, str(path)) else "node-ids"


def _read_file(path: Path, given: Format | None, parents: tuple[Path, ...]) -> ExpectationList:
    form = given or ("rules" if path.suffix.lower() in (".yaml", ".yml") else None)
    text = "" if form == "rules" else read_text(path, MAX_MB)
    form = form or _format_of(path, text)
    if form is None or form in ("skip-dict", "dipu"):
        return read_python(path, form)
    listing = (
        _read_rules(path, parents) if form == "rules" else _TEXT_READERS[form](text, str(path))
    )
    listing.files[str(path)] = path, form
    return listing


def _read_rules(path: Path, parents: tuple[Path, ...]) -> ExpectationList:
    tree = load_yaml(path, read_limited(path, MAX_MB)) or {}
    if isinstance(tree, dict):
        tree = {
            key: value
            for key, value in tree.items()
            if value is not None and not key.startswith("x-")
        }
        check_version(tree.get("version", 1), tree.get("version"))
    file, listing = validate(RulesFile, tree, f"{path}:1"), ExpectationList()
    for name in _as_list(tree.get("extends", [])):
        parent = Path(os.path.abspath(path.parent / name.replace("\\", "/")))
        if parent in (path, *parents) or len(parents) > 50:
            raise mistake(
                name,
                "extends",
                f"this is a cycle: {' -> '.join(each.name for each in (*parents, path, parent))}",
            )
        if not parent.is_file():
            raise mistake(name, "extends", f"there is no file {parent}")
        listing.extend(_read_file(parent, None, (*parents, path)))
    for rule, written in zip(file.rules, tree.get("rules", []), strict=True):
        reason = " ".join(filter(None, (rule.reason, rule.issue)))
        tolerance = rule.tolerance.stored() if rule.tolerance else None
        when = (rule.when,) if rule.when.stored() else ()
        meaning = partial(
            Expectation,
            reason=reason,
            cause=rule.cause,
            message=rule.message,
            signature=rule.signature,
            tolerance=tolerance,
            when=when,
        )
        listing.entries += [
            meaning("glob", normal_pattern(text), str(path), text.line, rule.expect)
            for text in without_repeats(_as_list(written["tests"]), listing)
        ]
    listing.causes[:0] = [file.causes] if file.causes else []
    return listing


def _as_list(value: Any) -> list[Text]:
    return value if isinstance(value, list) else [value]


def _read_issues(repository: str, labels: list[str], offline: bool) -> ExpectationList:
    memo = Memo("issues", [repository, labels])
    if not offline:
        # GitHub would read several labels as "all of them".
        found = (each for label in labels for each in github.open_issues(repository, label))
        memo.write({str(each["number"]): each.get("body") or "" for each in found})
    if (bodies := memo.read()) is None:
        raise SetupError(
            f"the issues of {repository} are not in the cache", "Run once without --offline."
        )
    listing = ExpectationList()
    for number, body in bodies.items():
        listing.extend(
            read_cases(body.replace("\r\n", "\n"), f"{repository}#{number}", is_ours=False)
        )
    return listing


def files_of_skip_dict(path: Path) -> list[str]:
    if not (keys := read_python(path, "skip-dict").keys):
        raise InputError(f"{path}: its `skip_dict` has no keys, so `tests_from` names no file")
    return [key.test_file for key in keys]
