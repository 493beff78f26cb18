"""PyTorch's own repositories, branches, tags, indexes, packages and variables."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

import yaml
from packaging.utils import canonicalize_name

_LISTS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
REPOSITORIES: dict[str, str] = _LISTS["repositories"]
BRANCHES: list[str] = _LISTS["branches"]
TAGS: list[str] = _LISTS["tags"]
INDEX: str = _LISTS["index"]
PACKAGES: list[str] = _LISTS["packages"]
VARIABLES: list[str] = _LISTS["variables"]
_INDEX = re.compile(rf"{re.escape(INDEX)}((?:/(?:test|nightly))?)(?:/\w+(?:\.\d+)*)?/?")
_REFS = [*(f"refs/heads/{name}" for name in BRANCHES), *(f"refs/tags/{name}" for name in TAGS)]
_REF = re.compile("|".join(re.escape(ref).replace("N", "[0-9]+") for ref in _REFS))


def is_own_repository(url: str) -> bool:
    return url.lower().removesuffix("/").removesuffix(".git") in REPOSITORIES.values()


def is_own_ref(ref: str) -> bool:
    return bool(_REF.fullmatch(ref))


def is_own_name(name: str) -> bool:
    """Of a branch or a tag, in any spelling that a source's `commit` may have."""
    prefixes = ("", "refs/", "refs/heads/", "refs/tags/")
    return name == "HEAD" or any(is_own_ref(prefix + name) for prefix in prefixes)


def is_own_index(url: str) -> bool:
    return bool(_INDEX.fullmatch(url))


def is_own_package(name: str) -> bool:
    return canonicalize_name(name) in PACKAGES


def is_own_variable(name: str, value: str) -> bool:
    is_plain = re.fullmatch(r"[\w.,:+*=-]*", value) and not re.search(r"\.\.|^\w:", value)
    is_listed = any(fnmatchcase(name, pattern) for pattern in VARIABLES)
    return bool(is_plain) and is_listed and name.upper() not in _LISTS["commands"]


def package_of(module: str) -> str | None:
    """For a module that scripts often import."""
    known: dict[str, str] = {
        name.replace("-", "_"): name for name in (*PACKAGES, *_LISTS["imported"])
    }
    known |= _LISTS["modules"]
    return known.get(module)


def index_for(
    build: str, like: str | None = None, is_nightly: bool = False, version: str | None = None
) -> str | None:
    """The index of a build such as `xpu` or `cu126`, in the same channel as `like`.

    Each ROCm has its own, so for `rocm` it depends on the version of torch.
    """
    if build == "rocm":
        minor, builds = re.search(r"\d+\.\d+", version or ""), _LISTS["rocm"]
        build = "rocm" + builds.get(minor and minor[0], [*builds.values()][-1])
    build = "cpu" if build == "npu" else build  # torch-npu adds the device to it
    match = _INDEX.fullmatch(like or "")
    channel = "/nightly" if is_nightly else match[1] if match else ""
    if build == "mps":
        return f"{INDEX}{channel}/cpu" if channel else None
    return f"{INDEX}{channel}/{build}" if re.fullmatch(r"cpu|xpu|cu\d+|rocm[\d.]+", build) else None
