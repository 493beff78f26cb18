"""`axes` and `exclude`: the points at which each environment becomes a cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import product
from typing import Any

from orchestrator.errors import nearest
from orchestrator.matrix.inheritance import Tree, merged
from orchestrator.system.validation import mistake
from orchestrator.system.yaml_tree import Text

_SAME = {"true": "on", "yes": "on", "false": "off", "no": "off"}


@dataclass(frozen=True)
class Axis:
    """An environment's key, with the values that it takes by their labels."""

    path: Text
    values: dict[str, Any]

    @property
    def name(self) -> str:
        return self.path.removeprefix("env.")

    def applied(self, environment: Tree, label: str) -> Tree:
        steps = self.path.split(".", 1 if self.path.startswith("env.") else -1)
        override = self.values[label]
        for step in reversed(steps):
            override = {self.path.replaced(step): override}
        result: Tree = merged(environment, override)
        return result


def read_axes(tree: Tree) -> list[Axis]:
    axes: list[Axis] = []
    for path, values in tree.items():
        key = f"axes.{path}"
        if not values or isinstance(values, Text):
            raise mistake(path, key, "expected a list of values, or a map of labels to values")
        axis = Axis(path, values if isinstance(values, dict) else _labelled(path, values))
        if any(other.name == axis.name for other in axes):
            raise mistake(path, key, f"two axes would both be called '{axis.name}'")
        axes.append(axis)
    return axes


def _labelled(path: Text, values: list[Any]) -> dict[str, Any]:
    labelled: dict[str, Any] = {}
    for value in values:
        if isinstance(value, dict | list):
            advice = "Label the values, as in {old: VALUE, new: VALUE}."
            raise mistake(
                path, f"axes.{path}", "a list or a map cannot be used in a cell's name", advice
            )
        if (label := "null" if value is None else value) in labelled:
            raise mistake(value or path, f"axes.{path}", f"duplicate value '{label}'")
        labelled[label] = value
    return labelled


def points(axes: list[Axis]) -> Iterator[dict[str, str]]:
    for labels in product(*(axis.values for axis in axes)):
        yield {axis.name: str(label) for axis, label in zip(axes, labels, strict=True)}


class Exclusions:
    """The entries of `exclude`."""

    def __init__(self, entries: Any, at: object, environments: Tree, axes: list[Axis]) -> None:
        if entries is not None and not isinstance(entries, list):
            raise mistake(
                at, "exclude", "expected a list, such as [{environment: a, fallback: on}]"
            )
        self._choices = {"environment": list(environments)}
        self._choices |= {axis.name: list(axis.values) for axis in axes}
        self._entries = [self._read(entry, at) for entry in entries or []]

    def _read(self, entry: Any, at: object) -> dict[str, set[str]]:
        if not entry or not isinstance(entry, dict):
            raise mistake(at, "exclude", "each entry must map `environment` or axes to values")
        wanted = {}
        for key, values in entry.items():
            name = key if key in self._choices else key.removeprefix("env.")
            if name not in self._choices:
                raise mistake(key, f"exclude.{key}", "no such axis", nearest(name, self._choices))
            listed = values if isinstance(values, list) else [values]
            wanted[name] = {label for value in listed for label in self._labels(key, name, value)}
        return wanted

    def _labels(self, key: Text, name: str, value: Any) -> list[str]:
        value = "null" if value is None else str(value)
        choices = self._choices[name]
        matches = [label for label in choices if label == value] or [
            label
            for label in choices
            if fnmatchcase(label, value) or _SAME.get(label, label) == _SAME.get(value, value)
        ]
        if not matches:
            raise mistake(
                key,
                f"exclude.{key}",
                f"'{value}' matches no cell, so it excludes nothing",
                nearest(value, choices),
            )
        return matches

    def cover(self, environment: str, point: dict[str, str]) -> bool:
        values = {"environment": environment, **point}
        return any(
            all(values[name] in labels for name, labels in entry.items()) for entry in self._entries
        )
