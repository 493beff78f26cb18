"""The built-in back ends."""

from functools import cache
from pathlib import Path

from orchestrator.model.backend import Backend
from orchestrator.system.validation import validate
from orchestrator.system.yaml_tree import load_yaml


@cache
def built_in_backends() -> dict[str, Backend]:
    tree = load_yaml(Path(__file__).with_name("backends.yaml"))
    return {str(name): validate(Backend, definition, name) for name, definition in tree.items()}
