"""Takes the secrets out of cells and locks, whether a matrix or an earlier release wrote them."""

from collections.abc import Callable
from typing import Any, TypeVar

from orchestrator.model.backend import Backend
from orchestrator.model.base import Model
from orchestrator.model.cell import Cell
from orchestrator.model.lock import Lock
from orchestrator.model.run import RunRecord
from orchestrator.system.secrets import keep_passed, public_location, public_text

M = TypeVar("M", bound=Model)

# Keys with the same name mean the same in every record. Names, versions and paths hold no secret.
_RULES: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("index", "wheel", "url", "triton", "packages"), public_location),
    **dict.fromkeys(("channels", "channel", "conda_packages"), public_location),
    **dict.fromkeys(("env", "args", "command", "build", "build_args"), public_text),
    **dict.fromkeys(("slurm", "build_slurm"), public_text),
    **dict.fromkeys(("devices", "driver", "health", "fallback", "fallback_debug"), public_text),
}


def _public(value: Any, rule: Callable[[str], str] | None) -> Any:
    if isinstance(value, str):
        return rule(value) if rule else value
    if isinstance(value, list):
        return [_public(item, rule) for item in value]
    if isinstance(value, dict):
        return {key: _public(item, rule) for key, item in value.items()}
    return _public_record(value) if isinstance(value, Model) else value


def _public_record(record: M) -> M:
    is_backend = isinstance(record, Backend)
    changes = {}
    for key in record.model_fields_set:
        # Outside a back end, these two are device nodes and a version.
        rule = None if key in ("devices", "driver") and not is_backend else _RULES.get(key)
        if (public := _public(value := getattr(record, key), rule)) != value:
            changes[key] = public
    return record.model_copy(update=changes) if changes else record


def public_cells(cells: list[Cell]) -> list[Cell]:
    """A value that one of them passes on is a secret in all."""
    keep_passed({pattern for cell in cells for pattern in cell.spec.pass_env})
    # Cells share their suites and back ends, and there may be thousands of cells.
    done: dict[int, Any] = {}

    def once(record: M) -> M:
        if id(record) not in done:
            done[id(record)] = _public_record(record)
        public: M = done[id(record)]
        return public

    return [
        cell.model_copy(
            update={
                "spec": _public_record(cell.spec),
                "backend": once(cell.backend),
                "suites": {name: once(suite) for name, suite in cell.suites.items()},
            }
        )
        for cell in cells
    ]


def public_backends(backends: dict[str, Backend]) -> dict[str, Backend]:
    return {name: _public_record(backend) for name, backend in backends.items()}


def public_lock(lock: Lock) -> Lock:
    return _public_record(lock)


def public_run(run: RunRecord) -> RunRecord:
    cells = dict(zip(run.cells, public_cells(list(run.cells.values())), strict=True))
    locks = {name: public_lock(lock) for name, lock in run.locks.items()}
    changes = {"cells": cells, "backends": public_backends(run.backends), "locks": locks}
    return run.model_copy(update=changes)
