"""`extends`: maps merge, lists replace, null unsets."""

import os
from pathlib import Path
from typing import Any

from orchestrator.errors import nearest
from orchestrator.model.cell import is_wheel
from orchestrator.system.validation import check_version, mistake
from orchestrator.system.yaml_tree import Text, load_yaml

Tree = dict[Any, Any]
MAX_CHAIN = 100


def merged(base: Any, override: Any) -> Any:
    if not isinstance(override, dict):
        return override
    result = dict(base) if isinstance(base, dict) else {}
    for key, value in override.items():
        inherited = result.pop(key, None)  # so that the key points at the overriding line
        if key == "torch" and isinstance(inherited, str):
            inherited = {"wheel" if is_wheel(inherited) else "version": inherited}
        if value is not None:
            result[key] = merged(inherited, value)
    if isinstance(base, dict):
        order = {key: position for position, key in enumerate(base)}
        result = dict(sorted(result.items(), key=lambda item: order.get(item[0], len(order))))
    return result


def as_map(value: Any, at: object, key: str) -> Tree:
    if value is not None and not isinstance(value, dict):
        where = value if isinstance(value, Text) else at
        raise mistake(where, key, "expected a map of keys and values")
    return value or {}


def flattened(name: Text, environments: Tree) -> Tree:
    """An environment with all that it inherits."""
    key = f"environments.{name}"
    chain = [as_map(environments[name], name, key)]
    seen, siblings = [str(name)], environments
    while (parent := chain[-1].get("extends")) is not None:
        if not isinstance(parent, Text):
            raise mistake(name, f"{key}.extends", "expected one environment's name, or one file")
        is_sibling = parent in siblings
        identity = str(parent) if is_sibling else str(_file_of(parent, key, siblings).resolve())
        if identity in seen:
            cycle = " -> ".join([*seen, identity])
            raise mistake(
                parent, f"{key}.extends", f"the environments extend each other in a cycle: {cycle}"
            )
        if len(seen) > MAX_CHAIN:
            raise mistake(parent, f"{key}.extends", f"more than {MAX_CHAIN} levels of `extends`")
        seen.append(identity)
        if is_sibling:
            chain.append(as_map(siblings[parent], parent, f"environments.{parent}"))
        else:
            chain.append(_read(_file_of(parent, key, siblings), parent, f"{key}.extends"))
            siblings = {}
    result: Tree = {}
    for link in reversed(chain):
        result = merged(result, {**link, "extends": None})
    return result


def _file_of(reference: Text, environment: str, siblings: Tree) -> Path:
    path = reference.file.parent / os.path.expanduser(reference.replace("\\", "/"))
    if not os.path.isfile(path):
        key = f"{environment}.extends"
        if reference.endswith((".yaml", ".yml")) or "/" in reference:
            raise mistake(reference, key, f"there is no file {path}")
        cause = f"there is no environment '{reference}'"
        raise mistake(reference, key, cause, nearest(reference, siblings))
    return path


def _read(path: Path, reference: Text, key: str) -> Tree:
    tree = as_map(load_yaml(path), f"{path}:1", "")
    if "environments" in tree:
        advice = "Move the environment's keys into a file of their own, at its top level."
        raise mistake(reference, key, f"{path} is a whole matrix, not one environment", advice)
    if (version := tree.get("version")) is not None:
        check_version(version, version)
    return {name: value for name, value in tree.items() if name != "version"}
