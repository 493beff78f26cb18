"""Reads a matrix file into cells."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.errors import nearest
from orchestrator.execution.runners import check_runner
from orchestrator.matrix.axes import Axis, Exclusions, points, read_axes
from orchestrator.matrix.inheritance import Tree, as_map, flattened, merged
from orchestrator.matrix.paths import PathResolver, anchored_backend
from orchestrator.matrix.references import check_references
from orchestrator.model.backend import Backend
from orchestrator.model.base import Model, Name
from orchestrator.model.cell import Cell, EnvironmentSpec, Matrix
from orchestrator.model.suite import Suite
from orchestrator.provision.kinds import check_kind, kind_of
from orchestrator.system.public_records import public_backends, public_cells
from orchestrator.system.secrets import keep_passed, public_label
from orchestrator.system.validation import check_version, key_in, mistake, validate
from orchestrator.system.yaml_tree import Text, load_yaml

MAX_CELLS = 10_000
# A matrix from before a back end was built in has its own under that name, which must stay as it is.
_EXTENSIBLE = ("cpu", "xpu", "cuda", "rocm", "mps")


class _Sections(Model):
    version: Any = None
    environments: dict[Name, Any] = {}
    axes: dict[str, Any] = {}
    exclude: Any = None
    suites: dict[Name, Any] = {}
    backends: dict[Name, Any] = {}


def load_matrix(
    path: Path, built_in: Mapping[str, Backend], content: bytes | None = None
) -> Matrix:
    tree = as_map(load_yaml(path, content), f"{path}:1", "")
    # Keys that start with `x-` are a place for anchors.
    tree = {k: v for k, v in tree.items() if v is not None and not k.startswith(("x-", "."))}
    if "version" in tree:
        check_version(tree["version"], key_in(tree, "version"))
    validate(_Sections, tree, f"{path}:1")
    for section in ("environments", "suites"):
        if not tree.get(section):
            advice = "`orchestrate init` writes a matrix to start from."
            raise mistake(f"{path}:1", section, "at least one entry is needed", advice)
    environments, axes = tree["environments"], read_axes(tree.get("axes", {}))
    if (count := len(environments) * math.prod(len(axis.values) for axis in axes)) > MAX_CELLS:
        at = key_in(tree, "axes" if axes else "environments")
        cause = f"the matrix has {count:,} cells, and the limit is {MAX_CELLS:,}"
        raise mistake(at, str(at), cause, "Split the matrix, or remove an axis.")
    at = key_in(tree, "exclude") if "exclude" in tree else path
    exclusions = Exclusions(tree.get("exclude"), at, environments, axes)
    own_backends = _backends(tree.get("backends", {}), built_in)
    builder = _CellBuilder(tree["suites"], {**built_in, **own_backends}, axes)
    cells: dict[str, Cell] = {}
    for name in environments:
        environment = flattened(name, environments)
        for point in points(axes):
            if not exclusions.cover(name, point):
                cell = builder.cell(name, environment, point)
                if other := cells.get(cell.name.lower()):
                    cause = (
                        f"the cells '{other.name}' and '{cell.name}' would share their files, because"
                        " names are compared without case"
                    )
                    raise mistake(
                        name,
                        f"environments.{name}",
                        cause,
                        "Rename one of the environments or axis values.",
                    )
                cells[cell.name.lower()] = cell
    if not cells:
        raise mistake(at, "exclude", "every cell is excluded, so no cell is left")
    public = public_cells(list(cells.values()))
    return Matrix(path=str(path.absolute()), cells=public, backends=public_backends(own_backends))


def _backends(tree: Tree, built_in: Mapping[str, Backend]) -> dict[str, Backend]:
    backends = {}
    for name, definition in tree.items():
        key = f"backends.{name}"
        base = built_in[name].stored() if name in _EXTENSIBLE else {}
        own = anchored_backend(as_map(definition, name, key))
        backends[str(name)] = validate(Backend, merged(base, own), name, key)
    return backends


class _CellBuilder:
    def __init__(self, suites: Tree, backends: Mapping[str, Backend], axes: list[Axis]) -> None:
        self._suites = {n: merged({}, as_map(s, n, f"suites.{n}")) for n, s in suites.items()}
        self._backends, self._axes = backends, axes
        self._anchored: dict[object, Suite] = {}
        # Also those that no environment runs.
        self._plain = {n: validate(Suite, s, n, f"suites.{n}") for n, s in self._suites.items()}
        for name, suite in self._plain.items():
            check_runner(suite, name, f"suites.{name}", self._suites[name].get("runner"))

    def cell(self, name: Text, tree: Tree, point: dict[str, str]) -> Cell:
        key = f"environments.{name}"
        for axis in self._axes:
            tree = axis.applied(tree, point[axis.name])
        written = validate(EnvironmentSpec, tree, name, key)
        check_kind(written, name, key, tree.get("kind"))
        paths = {source: spec.path or source for source, spec in written.sources.items()}
        tree = PathResolver(paths.values()).environment(tree, bool(kind_of(written).own_system))
        spec = validate(EnvironmentSpec, tree, name, key)
        if spec.backend not in self._backends:
            cause = f"there is no back end '{spec.backend}'"
            raise mistake(
                tree["backend"], f"{key}.backend", cause, nearest(spec.backend, self._backends)
            )
        for suite in spec.suites or []:
            if suite not in self._suites:
                cause = f"there is no suite '{suite}'"
                raise mistake(
                    key_in(tree, "suites"), f"{key}.suites", cause, nearest(suite, self._suites)
                )
        if spec.suites == []:
            raise mistake(
                key_in(tree, "suites"),
                f"{key}.suites",
                "the list is empty, but a cell must run a suite",
            )
        keep_passed(spec.pass_env)
        point = {axis: public_label(label) for axis, label in point.items()}
        cell = Cell(
            name="".join([name, *(f"+{axis}={label}" for axis, label in point.items())]),
            environment=name,
            axes=point,
            spec=spec,
            backend=self._backends[spec.backend],
            suites={
                suite: self._suite(suite, name, paths) for suite in spec.suites or self._suites
            },
        )
        check_references(cell, tree, key)
        return cell

    def _suite(self, name: str, environment: str, paths: dict[str, str]) -> Suite:
        identity = name, tuple(paths.items())
        if identity not in self._anchored:
            tree, source, at = (
                self._suites[name],
                self._plain[name].source,
                key_in(self._suites, name),
            )
            if source and source not in paths:
                cause = f"the environment '{environment}' has no source '{source}'"
                advice = (
                    f"{nearest(source, paths)} Or list only the other suites in the environment's"
                    " `suites`."
                )
                raise mistake(tree["source"], f"suites.{name}.source", cause, advice)
            tree = PathResolver(paths.values()).suite(tree, at, paths[source] if source else None)
            self._anchored[identity] = validate(Suite, tree, at, f"suites.{name}")
        return self._anchored[identity]
