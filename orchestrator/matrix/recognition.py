"""Tells a matrix, even a broken one, from the other YAML files in its folder."""

import re
from difflib import get_close_matches
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.system.files import read_text
from orchestrator.system.yaml_tree import load_yaml


def is_meant_as_matrix(path: Path) -> bool:
    try:
        tree = load_yaml(path)
    except InputError:
        return not _has_rules(path)
    if not isinstance(tree, dict):
        return False
    # An environment's own file may have `suites` too, but as a list of names.
    has_sections = "axes" in tree or isinstance(tree.get("suites"), dict)
    return has_sections or bool(get_close_matches("environments", tree, cutoff=0.8))


def _has_rules(path: Path) -> bool:
    """For a file that cannot be parsed, or is larger than a matrix may be."""
    try:
        return bool(re.search(r"(?m)^rules:", read_text(path, 20)))
    except InputError:
        return False
