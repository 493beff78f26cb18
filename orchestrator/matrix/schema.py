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
    """The environment to inherit from: the name of another environment in this matrix, or a
    file. Maps are merged, lists are replaced, and `null` removes an inherited value."""


class MatrixFile(Model):
    """The top level of a matrix file."""

    version: int = 1
    """The version of the matrix file format."""
    environments: dict[str, EnvironmentEntry]
    """The environments, by name. Each environment becomes one cell for every combination of axis
    values."""
    axes: dict[str, list[Scalar] | dict[str, Any]] = {}
    """The environment keys to vary, such as `fallback` or `torch.version`. Each key has a list
    of values, or a map from labels to values."""
    exclude: list[dict[str, Scalar | list[Scalar]]] = []
    """The cells to leave out. Each entry selects cells by `environment`, by axis values, or by
    both."""
    suites: dict[str, Suite]
    """The test suites, by name."""
    backends: dict[str, Backend] = {}
    """Definitions of your own back ends, or changes to the built-in back ends."""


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
