"""The JSON Schema of a matrix file, for editors."""

from typing import Any

from orchestrator.execution.runners import RUNNERS
from orchestrator.model.backend import Backend
from orchestrator.model.base import Model, Scalar
from orchestrator.model.cell import EnvironmentSpec
from orchestrator.model.suite import Suite
from orchestrator.provision.kinds import KINDS

_SCALAR = {"type": ["string", "number", "boolean"]}
_WRITTEN_AS_SCALAR = ("Torch", "ExpectationSource")
CHOICES = {("EnvironmentEntry", "kind"): KINDS, ("Suite", "runner"): RUNNERS}
"""By model and key, the values that are registered outside the models."""


class EnvironmentEntry(EnvironmentSpec):
    """An environment as a matrix file has it, before `extends` is applied."""

    extends: str | None = None
    """A sibling environment, or a file. Maps merge, lists replace, and null unsets."""


class MatrixFile(Model):
    """The top level of a matrix file."""

    version: int = 1
    """The format's version."""
    environments: dict[str, EnvironmentEntry]
    """Each becomes a cell at every point of the axes."""
    axes: dict[str, list[Scalar] | dict[str, Any]] = {}
    """Any environment key by its dotted path, with a list of values or a map of labelled ones."""
    exclude: list[dict[str, Scalar | list[Scalar]]] = []
    """Cells to leave out, by `environment` and by axes."""
    suites: dict[str, Suite]
    """The tests."""
    backends: dict[str, Backend] = {}
    """Further back ends, or changes to the built-in ones."""


def matrix_schema() -> dict[str, Any]:
    schema = MatrixFile.model_json_schema()
    for name, definition in schema["$defs"].items():
        definition.pop("required", None)  # it may be inherited
        if name in _WRITTEN_AS_SCALAR:
            definition["type"] = ["object", *_SCALAR["type"]]
    for (name, key), choices in CHOICES.items():
        schema["$defs"][name]["properties"][key]["enum"] = list(choices)
    _loosen(schema)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "torch-test-orchestrator matrix",
        "patternProperties": {"^(x-|\\.)": {}},
    }


def _loosen(node: Any) -> None:
    """Allows what the reader allows: null to unset, and one value in place of a list."""
    if isinstance(node, list):
        for item in node:
            _loosen(item)
    elif isinstance(node, dict):
        node.pop("title", None)
        _loosen(list(node.values()))
        kind = node.get("type")
        if kind == "array":
            node["type"] = ["array", "null", *_SCALAR["type"]]
        elif isinstance(kind, str | list) and "null" not in kind:
            node["type"] = [*([kind] if isinstance(kind, str) else kind), "null"]
        if "enum" in node:
            node["enum"] = [*node["enum"], None]
