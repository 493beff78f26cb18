"""`params`: the points at which each entry of a command runs, and the placeholders that they fill."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from orchestrator.model.base import Arguments, matching

MAX_POINTS = 1000
TEST, OUT = "test", "out"
BUILT_IN = (TEST, OUT, "source", "site_packages", "workspace")
PLACEHOLDER = re.compile(r"\{\{(?P<escaped>[A-Za-z_]\w*)\}\}|(?<!\$)\{(?P<name>[A-Za-z_]\w*)\}")
"""`${name}` is the shell's, and `{{name}}` stands for the text `{name}`."""
AS_ARGUMENTS = re.compile(rf"(?<!\S)(?P<dashes>-*)\{{(?P<word>\w+)\}}(?!\S)|{PLACEHOLDER.pattern}")
"""With `word` for one that is a word of its own, perhaps after dashes."""


def _labelled(values: object) -> object:
    """In a list, a plain value is its own label."""
    if isinstance(values, dict):
        return values
    labelled: dict[object, object] = {}
    for each in values if isinstance(values, list) else [values]:
        if not isinstance(each, str | dict):
            raise ValueError(
                "a value with several arguments needs a label, as in {amp_bf16: [--amp, --bf16]}"
            )
        for label, arguments in (each if isinstance(each, dict) else {each: [each]}).items():
            if label in labelled:
                raise ValueError(f"duplicate value '{label}'")
            labelled[label] = arguments
    return labelled


def _checked(params: dict[str, dict[str, list[str]]]) -> dict[str, dict[str, list[str]]]:
    for name, values in params.items():
        if name in BUILT_IN:
            raise ValueError(
                f"{{{name}}} is a built-in placeholder; give the parameter another name"
            )
        if not values:
            raise ValueError(f"'{name}' has no value, so nothing would run")
    if (count := math.prod(map(len, params.values()))) > MAX_POINTS:
        raise ValueError(
            f"the parameters have {count:,} combinations, and the limit is {MAX_POINTS:,}"
        )
    if len(points_of(params)) < count:
        raise ValueError(
            "two combinations of parameters would have the same id; remove the `-` from some labels"
        )
    return params


_Name = Annotated[str, matching(r"[A-Za-z_]\w*", "a name of letters, digits and '_'")]
_Label = Annotated[
    str, matching(r"[\w.+=,-]+", "a label of letters, digits and _.+=,- (write `label: value`)")
]
_Values = Annotated[
    dict[_Label, Arguments],
    BeforeValidator(_labelled),
    WithJsonSchema({"type": ["array", "object", "string", "number", "boolean"]}),
]
Params = Annotated[dict[_Name, _Values], AfterValidator(_checked)]


@dataclass(frozen=True)
class ParamPoint:
    """One value of each parameter."""

    labels: Mapping[str, str]
    arguments: Mapping[str, Sequence[str]]

    @property
    def suffix(self) -> str:
        """What ends the id of each result at this point: `[float32-training]`, or nothing."""
        return f"[{'-'.join(self.labels.values())}]" if self.labels else ""


def points_of(params: Mapping[str, Mapping[str, Sequence[str]]]) -> dict[str, ParamPoint]:
    """By their suffixes. Without parameters there is one point."""
    return _points(json.dumps(params))


@lru_cache(maxsize=64)
def _points(text: str) -> dict[str, ParamPoint]:
    params = json.loads(text)
    chosen = (dict(zip(params, labels, strict=True)) for labels in product(*params.values()))
    points = (
        ParamPoint(each, {name: params[name][each[name]] for name in each}) for each in chosen
    )
    return {each.suffix: each for each in points}


def placeholders_in(text: str) -> list[str]:
    return [match["name"] for match in PLACEHOLDER.finditer(text) if match["name"]]


def filled_in(text: str, values: Mapping[str, str], quoted: Callable[[str], str] = str) -> str:
    """A placeholder that has no value here stays."""

    def value(match: re.Match[str]) -> str:
        if match["escaped"]:
            return match[0][1:-1]
        return quoted(values[match["name"]]) if match["name"] in values else match[0]

    return PLACEHOLDER.sub(value, text)


def paths_at(path: str, points: Mapping[str, ParamPoint]) -> dict[str, list[ParamPoint]]:
    """The files that a path with placeholders stands for, each with its points."""
    found: dict[str, list[ParamPoint]] = {}
    for point in points.values():
        found.setdefault(filled_in(path, point.labels) if point.labels else path, []).append(point)
    return found
