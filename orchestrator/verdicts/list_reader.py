"""Reads an entry of a suite's `expectations`, whatever its format."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from orchestrator.errors import InputError
from orchestrator.model.expectations import ExpectationSource, Format, RulesFile
from orchestrator.model.suite import Suite
from orchestrator.system.files import read_limited, read_text
from orchestrator.system.validation import check_version, mistake, validate
from orchestrator.system.yaml_tree import Text, load_yaml
from orchestrator.verdicts.entries import OTHER_FORMAT, Expectation, ExpectationList, normal_pattern
from orchestrator.verdicts.expected_csv import models_in
from orchestrator.verdicts.issue_lists import read_issues
from orchestrator.verdicts.json_lists import read_json
from orchestrator.verdicts.name_folders import read_name_folder
from orchestrator.verdicts.python_lists import read_python, without_repeats
from orchestrator.verdicts.sections import refuse_sections
from orchestrator.verdicts.text_lists import looks_like_cases, read_cases, read_node_ids

MAX_MB = 20
_PYTHON = re.compile(r"(?m)^(skip_dict|skip_tests|DISABLED_\w+|TEST_PRECISIONS)\b.*=")


def read_source(source: ExpectationSource, offline: bool = False) -> ExpectationList:
    """A file or issues. A `command` needs a job, so the loader runs it."""
    if source.github:
        listing = read_issues(source.github, source.labels, source.issues, offline)
    else:
        listing = _read_file(Path(source.file or ""), source.format, source.section)
    return as_meant_by(source, listing)


def as_meant_by(source: ExpectationSource, listing: ExpectationList) -> ExpectationList:
    """With the `expect` and the `when` of the entry of `expectations`."""
    when = (source.when,) if source.when.stored() else ()
    if not (source.expect or when):
        return listing
    entries = [
        replace(each, expect=each.expect and (source.expect or each.expect), when=each.when + when)
        for each in listing.entries
    ]
    return replace(listing, entries=entries)


def _format_by_name(path: Path) -> Format | None:
    return "rules" if path.suffix.lower() in (".yaml", ".yml") else None


def _format_of(path: Path, text: str) -> Format | Literal["python", "json"]:
    """The format of a Python or JSON file shows only once it has been parsed."""
    suffix = path.suffix.lower()
    if suffix == ".py" or _PYTHON.search(text):
        return "python"
    if re.search(r"(?m)^(rules|extends|causes):", text):
        return "rules"
    if suffix == ".json" or text.lstrip()[:1] == "{":
        return "json"
    return "cases" if looks_like_cases(text, str(path)) else "node-ids"


def _read_file(
    path: Path, given: Format | None, sections: Sequence[str] = (), parents: tuple[Path, ...] = ()
) -> ExpectationList:
    if given == "name-folder" or (given is None and path.is_dir()):
        refuse_sections(path, sections)
        return read_name_folder(path)
    known = given or _format_by_name(path)
    text = "" if known == "rules" else read_text(path, MAX_MB)
    form = known or _format_of(path, text)
    match form:
        case "python" | "skip-dict" | "dipu" | "therock":
            return read_python(path, given, sections)
        case "json" | "disabled-json" | "gaudi-json":
            return read_json(text, path, given, sections)
        case "rules":
            listing = read_rules(path, read_limited(path, MAX_MB), parents)
        case "cases":
            listing = read_cases(text, str(path))
        case _:
            listing = read_node_ids(text, str(path))
    refuse_sections(path, sections)
    listing.files[str(path)] = path, form
    return listing


def is_file_of_rules(path: Path, given: Format | None) -> bool:
    """Whether it would be read as one."""
    if not path.is_file():
        return False
    return (given or _format_by_name(path) or _format_of(path, read_text(path, MAX_MB))) == "rules"


def read_rules(path: Path, content: bytes, parents: tuple[Path, ...] = ()) -> ExpectationList:
    tree = load_yaml(path, content) or {}
    if isinstance(tree, dict):
        tree = {
            key: value
            for key, value in tree.items()
            if value is not None and not key.startswith("x-")
        }
        check_version(tree.get("version", 1), tree.get("version"))
    try:
        file, listing = validate(RulesFile, tree, f"{path}:1"), ExpectationList()
    except InputError as error:
        if isinstance(tree, dict) and tree.keys() & {"rules", "extends", "causes"}:
            raise
        raise InputError(error.cause, OTHER_FORMAT) from None
    for name in _as_list(tree.get("extends", [])):
        parent = Path(os.path.abspath(path.parent / name.replace("\\", "/")))
        if parent in (path, *parents) or len(parents) > 50:
            raise mistake(
                name,
                "extends",
                f"the files extend each other in a cycle: {' -> '.join(each.name for each in (*parents, path, parent))}",
            )
        if not parent.is_file():
            raise mistake(name, "extends", f"there is no file {parent}")
        listing.extend(_read_file(parent, None, parents=(*parents, path)))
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


def tests_listed_in(path: str, suite: Suite) -> list[str]:
    """For `tests_from`."""
    if path.lower().endswith(".csv"):
        return models_in(path, suite)
    if not (keys := read_python(Path(path), "skip-dict").keys):
        raise InputError(f"{path}: `skip_dict` has no keys, so `tests_from` finds no test files")
    return [key.test_file for key in keys]
