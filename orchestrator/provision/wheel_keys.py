"""Says which builds are the same. A key holds no path of one machine."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from orchestrator.model.base import digest
from orchestrator.model.cell import WORKSPACE, Cell
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Notify
from orchestrator.provision.workspace import source_identity
from orchestrator.system.git import Repository
from orchestrator.system.locations import portable
from orchestrator.system.secrets import with_variables

# What compilers, CMake and PyTorch's setup.py read. The other variables of `env` are for tests.
_CHANGES_A_BUILD = re.compile(
    r"CC|CXX|(C|CXX|CPP|LD|CUDA|HIP|NVCC_|SYCL_)FLAGS|DEBUG|REL_WITH_DEB_INFO|(CUDA|ROCM)_HOME"
    r"|DEBUG_XPU|XPU_DEVICE_DEBUG|XPU_SYCL_COMPILER|(USE|BUILD|FORCE|PYTORCH_BUILD)_\w+|\w+_ARCH(_LIST)?"
    r"|CMAKE_(?!BUILD_PARALLEL_LEVEL|\w+_LAUNCHER)\w+"
)


def nested_sources(cell: Cell, name: str) -> list[str]:
    """The source itself, and those that are checked out inside it."""
    inside = f"{cell.source_path(name)}/"
    return [each for each in cell.spec.sources if f"{cell.source_path(each)}/".startswith(inside)]


def package_identities(lock: Lock) -> dict[str, object]:
    """Where a package came from does not count: its hashes say what it is."""
    return {
        name: [each.version, each.hashes or (each.url and with_variables(each.url))]
        for name, each in lock.packages.items()
    }


def build_identities(
    cell: Cell, lock: Lock, base: Path, offline: bool, say: Notify
) -> dict[str, str]:
    """For each source that is a package: all that goes into its wheel, except the packages."""
    identities = {}
    for name, source in cell.spec.sources.items():
        if source.is_package:
            parts = [
                _part_identity(cell, lock.commits, part, offline, say)
                for part in (*nested_sources(cell, name), *_sources_beside(cell))
            ]
            scripts = [_script(cell, lock.commits, base, s, offline) for s in cell.spec.activate]
            settings = [*_build_variables(cell, name), *scripts]
            identities[name] = digest([source.build, parts, *settings])
    return identities


def wheel_keys(cell: Cell, lock: Lock, identities: Mapping[str, str]) -> dict[str, str]:
    conda = {name: each.record for name, each in lock.conda.items()}
    key = digest([cell.spec.kind, str(lock.platform), lock.image, package_identities(lock), conda])
    keys = {}
    for name, identity in identities.items():
        keys[name] = key = digest([key, identity])  # each is built against those before it
    return keys


def _sources_beside(cell: Cell) -> list[str]:
    """Those that lie in no package, but say with `build_inputs` that builds read them."""
    sources = cell.spec.sources
    built = {
        part for name in sources if sources[name].is_package for part in nested_sources(cell, name)
    }
    return [name for name in sources if sources[name].build_inputs and name not in built]


def _part_identity(
    cell: Cell, commits: Mapping[str, str], name: str, offline: bool, say: Notify
) -> list[object]:
    source = cell.spec.sources[name]
    content = source.build_inputs and _content(cell, name, commits[name], offline, say)
    # Such a patch may lie outside the inputs, or in a source that is no part of the build.
    patches = [
        _checked_out(cell, commits, patch, offline)
        for patch in source.patches
        if patch.startswith(WORKSPACE)
    ]
    return [*source_identity(cell, {name: content or commits[name]}, name), *patches]


def _content(cell: Cell, name: str, commit: str, offline: bool, say: Notify) -> str | None:
    """A digest of the files under `build_inputs`. None if the list cannot be relied on."""
    source = cell.spec.sources[name]
    entries = Repository(source.url, offline).tree(commit)
    counts = {f"{path.removeprefix('!')}/": path[0] != "!" for path in source.build_inputs}
    absent = [each for each in counts if not any(f"{path}/".startswith(each) for path in entries)]
    for prefix in absent:
        effect = "every commit is built" if counts[prefix] else "that entry excludes nothing"
        say(
            f"warning: {name} has no {prefix[:-1]} at {commit[:12]}, so {effect}."
            " Correct its `build_inputs`."
        )
    if any(counts[prefix] for prefix in absent):
        return None
    longest_first = sorted(counts, key=len, reverse=True)
    # A list that only leaves out, and perhaps takes a part of that back, starts from all files.
    left_out = tuple(prefix for prefix in counts if not counts[prefix])
    others_count = all(prefix.startswith(left_out) for prefix in counts)

    def is_input(path: str) -> bool:
        rules = (counts[prefix] for prefix in longest_first if f"{path}/".startswith(prefix))
        return next(rules, others_count)

    return digest({path: entry for path, entry in entries.items() if is_input(path)})


def _build_variables(cell: Cell, name: str) -> list[tuple[str, str]]:
    named = re.findall(r"(?:\$\{?|%)(\w+)", str(cell.spec.sources[name].build))
    return sorted(
        (variable, value)
        for variable, value in (cell.backend.env | cell.spec.env).items()
        if _CHANGES_A_BUILD.fullmatch(variable) or variable in named
    )


def _script(cell: Cell, commits: Mapping[str, str], base: Path, path: str, offline: bool) -> str:
    """An activation script chooses the compiler. One near the matrix moves with it."""
    if path.startswith(WORKSPACE):
        return _checked_out(cell, commits, path, offline)
    is_near = os.path.isabs(path) and Path(path).parts[:2] == base.parts[:2]
    return portable(path, base) if is_near else path


def _checked_out(cell: Cell, commits: Mapping[str, str], path: str, offline: bool) -> str:
    try:
        name, inner = cell.source_holding(path)
    except ValueError:  # no source holds it, which shows when it is used
        return path
    content = Repository(cell.spec.sources[name].url, offline).read(commits[name], inner)
    return digest([path, content and content.hex()])
