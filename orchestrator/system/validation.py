"""Checks a tree against a model, and words each mistake with its file, line and key."""

import json
import types
import typing
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from orchestrator.errors import InputError, NewerFormatError, nearest
from orchestrator.model.base import FORMAT_VERSION
from orchestrator.system.files import read_limited
from orchestrator.system.yaml_tree import Text

M = TypeVar("M", bound=BaseModel)

_EXPECTED = {
    "string": "a single value",
    "list": "a list",
    "tuple": "a list",
    "dict": "a map of keys and values",
    "model": "a map of keys and values",
    "int": "a whole number",
    "float": "a number",
    "bool": "on or off (true or false)",
}


def mistake(at: object, key: str, cause: str, next_step: str = "") -> InputError:
    """`at` is the nearest text of the file, or the file itself."""
    place = at.place if isinstance(at, Text) else at
    return InputError(f"{place}: {key}: {cause}" if key else f"{place}: {cause}", next_step)


def key_in(tree: dict[Any, Any], name: str) -> Any:
    """The key itself, which knows its line."""
    return next(key for key in tree if key == name)


def check_version(version: object, at: object) -> None:
    if not str(version).isdecimal() or int(str(version)) < 1:
        raise mistake(at, "version", f"expected {FORMAT_VERSION}, but found '{version}'")
    if int(str(version)) > FORMAT_VERSION:
        cause = f"format {version} is newer than this release, which reads up to {FORMAT_VERSION}"
        raise NewerFormatError(
            mistake(at, "version", cause).cause, "Upgrade torch-test-orchestrator."
        )


def check_choice(value: str, choices: Collection[str], at: object, key: str) -> None:
    if value not in choices:
        *others, last = (f"'{each}'" for each in choices)
        raise mistake(at, key, _not_a_choice(value, f"{', '.join(others)} or {last}"))


def _not_a_choice(found: object, expected: str) -> str:
    cause = f"expected {expected}, but found {_shown(found)}"
    close = get_close_matches(str(found)[:200].lower(), expected.split("'")[1::2], n=1)
    return f"{cause}. Did you mean '{close[0]}'?" if close else cause


def validate(model: type[M], tree: Any, at: object, key: str = "") -> M:
    try:
        return model.model_validate(tree)
    except ValidationError as error:
        worded = [_word(model, tree, at, key, each) for each in error.errors()[:50]]
    # Each branch of a union complains. The one that got furthest is the one that was meant.
    kept = {
        path: text
        for path, text in reversed(worded)
        if not any(other.startswith((f"{path}.", f"{path}[")) for other, _ in worded)
    }
    raise InputError("\n".join(list(reversed(kept.values()))[:10]))


def load_stored(model: type[M], path: Path, what: str, content: bytes | None = None) -> M:
    """A JSON file that this program wrote, in this or another release."""
    try:
        tree = json.loads(read_limited(path, 500) if content is None else content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not {what}, or is damaged: {error}") from None
    if not isinstance(tree, dict) or "version" not in tree:
        raise InputError(f"{path}: is not {what}")
    check_version(tree["version"], path)
    return validate(model, tree, path)


def _word(
    model: type[BaseModel], tree: Any, at: object, key: str, error: ErrorDetails
) -> tuple[str, str]:
    steps: list[str | int] = []
    for step in error["loc"]:
        if isinstance(tree, dict) and step in tree:
            name, tree = key_in(tree, str(step)), tree[step]
            at = name if isinstance(name, Text) else at
        elif isinstance(tree, list) and isinstance(step, int) and step < len(tree):
            tree = tree[step]
            at = next(iter(tree), at) if isinstance(tree, dict) and isinstance(at, Text) else at
        else:
            continue
        at = tree if isinstance(tree, Text) else at
        steps.append(step)
        key += f"[{step}]" if isinstance(step, int) else f".{step}" if key else step
    kind, found, advice = error["type"], error["input"], ""
    if kind == "extra_forbidden":
        cause, advice = "unknown key", nearest(str(steps[-1]), _keys(model, steps[:-1]))
    elif kind == "missing":
        cause = f"the key '{error['loc'][-1]}' is missing"
        return f"{key}:{error['loc'][-1]}", str(mistake(at, key, cause))
    elif kind == "literal_error":
        cause = _not_a_choice(found, error["ctx"]["expected"])
    elif expected := _EXPECTED.get(kind.partition("_")[0]):
        cause = f"expected {expected}, but found {_shown(found)}"
    else:
        cause = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return key, str(mistake(at, key, f"{cause}. {advice}" if advice else cause))


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    return "nothing" if value is None else f"'{str(value)[:100]}'"


def _keys(model: type[BaseModel], steps: Sequence[str | int]) -> list[str]:
    for step in steps:
        if field := model.model_fields.get(str(step)):
            model = next(models_in(field.annotation), model)
    return list(model.model_fields)


def models_in(annotation: object) -> Iterator[type[BaseModel]]:
    is_class = isinstance(annotation, type) and not isinstance(annotation, types.GenericAlias)
    if is_class and issubclass(annotation, BaseModel):  # type: ignore[arg-type]
        yield annotation  # type: ignore[misc]
    for argument in typing.get_args(annotation):
        yield from models_in(argument)
