"""Mistakes that lie between the keys of an environment, not in one of them."""

from graphlib import CycleError, TopologicalSorter

from orchestrator.matrix.inheritance import Tree
from orchestrator.model.cell import WHEEL, WORKSPACE, Cell
from orchestrator.provision.kinds import keys_of_kinds, kind_of
from orchestrator.system.validation import key_in, mistake


def check_references(cell: Cell, tree: Tree, key: str) -> None:
    spec, kind = cell.spec, kind_of(cell.spec)
    # With `kind` as an axis, one environment holds the keys of every kind.
    for name, owner in () if "kind" in cell.axes else keys_of_kinds().items():
        if getattr(spec, name) and name not in kind.keys:
            cause = f"this key has no effect with `kind: {spec.kind}`"
            advice = f"Set `kind: {owner}`, or remove the key. Set an inherited key to null."
            raise mistake(key_in(tree, name), f"{key}.{name}", cause, advice)
    taken: dict[str, str] = {}
    needs: dict[str, list[str]] = {}
    for name, source in spec.sources.items():
        at, source_key = key_in(tree["sources"], name), f"{key}.sources.{name}"
        if (other := taken.setdefault(cell.source_path(name), name)) != name:
            raise mistake(at, source_key, f"this source has the same path as the source '{other}'")
        if source.commit_from is None:
            continue
        at, source_key = tree["sources"][name]["commit_from"], f"{source_key}.commit_from"
        if source.commit_from.startswith(WORKSPACE):
            needs[name] = [cell.source_holding(source.commit_from)[0]]
        elif source.commit_from != WHEEL:
            cause = "expected `wheel`, or a file that starts with another source's path"
            raise mistake(at, source_key, cause, "An example is pytorch/third_party/xpu.txt.")
        elif spec.torch is None and not kind.brings_python:
            raise mistake(
                at,
                source_key,
                "`wheel` reads the commit from torch, but the environment has no `torch` key",
            )
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cause = f"the `commit_from` keys form a cycle: {' -> '.join(error.args[1])}"
        raise mistake(key_in(tree, "sources"), f"{key}.sources", cause) from None
