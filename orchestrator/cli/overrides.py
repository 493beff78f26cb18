"""The flags that override pins, which `run`, `repro` and several other commands share."""

import os
import re
from typing import Annotated, Any

import typer

from orchestrator.errors import InputError
from orchestrator.model.overrides import PinOverrides
from orchestrator.system.secrets import public_text, without_credentials

Pin = str | None
Pairs = list[str] | None


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


Torch = Annotated[Pin, option("PIN", "Use this torch: a version, nightly, a wheel, or none.")]
Index = Annotated[
    Pin, option("URL", "Get torch from this package index. `none` removes the index that is set.")
]
Triton = Annotated[Pin, option("PIN", "Use this triton: a requirement, a wheel, or none.")]
Sources = Annotated[
    Pairs, option("NAME=URL", "Get the source NAME from this URL or folder. Repeatable.")
]
Commits = Annotated[
    Pairs,
    option(
        "NAME=REF",
        "Use this commit, branch, tag or refs/pull/N/head of the source NAME. Repeatable.",
    ),
]
Packages = Annotated[
    Pairs, option("PIN", "Install this package: a requirement or a wheel. Repeatable.")
]
Env = Annotated[
    Pairs, option("NAME=VALUE", "Set an environment variable for the tests. Repeatable.")
]
Backend = Annotated[
    Pin,
    option(
        "NAME",
        "Run on this back end, such as cpu. Tests and scripts are changed to use its device.",
    ),
]
Python = Annotated[Pin, option("VERSION", "Use this Python, such as 3.11.")]
Image = Annotated[Pin, option("NAME", "Run in a container of this image.")]
NoNetwork = Annotated[
    bool,
    typer.Option(
        "--no-network",
        help="Run in a container that has no network. The image is python:VERSION, unless you give --image.",
    ),
]
BaseCommits = Annotated[
    Pairs,
    option(
        "NAME=REF",
        "For --compare-base: use this commit of the source NAME as the base. Repeatable.",
    ),
]
CompareBase = Annotated[
    bool,
    typer.Option(
        "--compare-base",
        help="Run each new failure again without the overrides. If the test fails in the same way, the failure counts as known.",
    ),
]


def pin_overrides(
    torch: Pin,
    index: Pin,
    triton: Pin,
    sources: Pairs,
    commits: Pairs,
    packages: Pairs,
    env: Pairs,
    base_commits: Pairs = None,
) -> PinOverrides:
    """With absolute paths, and without secrets."""
    return PinOverrides(
        torch=torch and anchored(torch),
        index=index and anchored(index),
        triton=triton and anchored(triton),
        sources={name: _location(url) for name, url in _pairs("--source", sources).items()},
        commits=_pairs("--commit", commits),
        packages=list(map(anchored, packages or ())),
        env={name: public_text(value) for name, value in _pairs("--env", env).items()},
        base_commits=_pairs("--base-commit", base_commits),
    )


def _pairs(flag: str, given: Pairs) -> dict[str, str]:
    for each in given or ():
        if not re.match(r"[^=]+=", each):
            raise InputError(f"{flag}: expected NAME=VALUE, but found '{each}'")
    return dict(each.split("=", 1) for each in given or ())


def anchored(pin: str) -> str:
    """A path starts from here. A folder that is merely called `torch` or `nightly` is none."""
    is_path = re.search(r"[/\\]|^\.|\.whl$", pin) and os.path.exists(pin)
    return os.path.abspath(pin) if is_path else without_credentials(pin)


def _location(url: str) -> str:
    """Not every shell expands the `~` in `NAME=~/folder`."""
    path = os.path.expanduser(url)
    return os.path.abspath(path) if os.path.exists(path) else without_credentials(url)
