"""What all stored and user-written types share."""

import hashlib
import json
import re
import shlex
from itertools import pairwise
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, WithJsonSchema

FORMAT_VERSION = 1


def _describe_keys(schema: dict[str, Any], model: type) -> None:
    """From the docstring under each field. pydantic would read them at the start of every command."""
    import ast
    import inspect

    for owner in model.__mro__[: model.__mro__.index(Model)]:
        (definition,) = ast.parse(inspect.getsource(owner)).body
        for field, text in pairwise(ast.iter_child_nodes(definition)):
            match field, text:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(words))):
                    schema["properties"][name].setdefault("description", " ".join(words.split()))


class Model(BaseModel):
    """A frozen record that refuses unknown keys."""

    # Deferred, so that a command pays only for the models that it uses.
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, json_schema_extra=_describe_keys
    )

    def stored(self) -> dict[str, Any]:
        """Without defaults, so that a key added later changes no digest."""
        return self.model_dump(mode="json", exclude_defaults=True)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def matching(pattern: str, expected: str) -> AfterValidator:
    compiled = re.compile(pattern)

    def check(value: str) -> str:
        if not compiled.fullmatch(value):
            raise ValueError(f"expected {expected}, but found '{value[:100]}'")
        return value

    return AfterValidator(check)


def compilable(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"'{pattern}' is not a regular expression: {error}") from None
    return pattern


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _without_nulls(value: object) -> object:
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if item is not None}
    return value


OneOrMany = BeforeValidator(_listed)
NullUnsets = BeforeValidator(_without_nulls)

# Editors read an unquoted `3.10` or `true` as a number or a boolean. We keep its spelling.
Scalar = Annotated[
    str,
    matching(r"[^\x00]*", "text without a NUL character"),
    WithJsonSchema({"type": ["string", "number", "boolean"]}),
]
Switch = Annotated[bool, WithJsonSchema({"enum": [True, False, "on", "off"]})]
Scalars = Annotated[list[Scalar], OneOrMany]
Arguments = Annotated[
    list[Scalar], BeforeValidator(lambda v: shlex.split(v) if isinstance(v, str) else v)
]
Name = Annotated[str, matching(r"\w[\w.-]*", "a name of letters, digits, '_', '.' and '-'")]
VariableName = Annotated[str, matching(r"[^=\s\x00]+", "the name of a variable")]
Variables = Annotated[dict[VariableName, Scalar], NullUnsets]
Regex = Annotated[str, AfterValidator(compilable)]
