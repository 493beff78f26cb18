"""The kinds of environment. Other packages ask a kind here, and never compare its name."""

import importlib
from functools import cache

from orchestrator.model.cell import EnvironmentSpec
from orchestrator.provision.kinds.base import EnvironmentKind
from orchestrator.system.validation import check_choice, mistake

KINDS = {
    "venv": "venv",
    "conda": "conda",
    "container": "docker",
    "existing": "existing",
}
"""Each value of `kind`, with the module in this package whose `KIND` it is."""


@cache
def kind_named(name: str) -> EnvironmentKind:
    check_choice(name, KINDS, "an environment", "kind")
    kind: EnvironmentKind = importlib.import_module(f"{__name__}.{KINDS[name]}").KIND
    return kind


def kind_of(spec: EnvironmentSpec) -> EnvironmentKind:
    return kind_named(spec.kind)


def keys_of_kinds() -> dict[str, str]:
    """Each key that only some kinds have, with one of them."""
    return {key: name for name in KINDS for key in kind_named(name).keys}


def check_kind(spec: EnvironmentSpec, at: object, key: str, kind_at: object = None) -> None:
    """`at` and `key` are the environment's place. `kind_at` is that of its `kind`, if known."""
    check_choice(spec.kind, KINDS, kind_at or at, f"{key}.kind")
    if cause := kind_of(spec).mistake_in(spec):
        raise mistake(at, key, cause)
