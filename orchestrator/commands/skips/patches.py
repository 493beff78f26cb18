"""The patches with which an audit removes entries from their lists."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from orchestrator.model.expectations import Format
from orchestrator.system.files import UTF_16, as_text, file_name, write_text
from orchestrator.verdicts.entries import Flaw
from orchestrator.verdicts.list_patch import pruned, unified_diff


@dataclass(frozen=True)
class ListFile:
    """A skip list as it was read."""

    form: Format
    content: bytes
    path: Path
    source: str | None
    """With a source, `path` is from the top of it."""

    @property
    def is_one_entry(self) -> bool:
        return self.form == "name-folder"


def _obstacle(file: ListFile | None) -> str | None:
    if file is None:
        return "because it is not a file"
    return "because it is UTF-16; save it as UTF-8" if file.content[:2] in UTF_16 else None


def write_patches(
    patch: Path, flaws: list[Flaw], lists: dict[str, ListFile], home: Path
) -> list[str]:
    """One for each source, since each is a repository of its own, and one for local files."""
    removals: defaultdict[str, list[Flaw]] = defaultdict(list)
    for flaw in flaws:
        removals[flaw.file] += [flaw] if flaw.is_removable else []
    obstacles = {name: _obstacle(lists.get(name)) for name in removals if removals[name]}
    names = [name for name, obstacle in obstacles.items() if not obstacle]
    # Deletions come last, because git would take a plain diff after one for a part of it.
    names.sort(key=lambda name: lists[name].is_one_entry)
    local = [lists[name] for name in names if not lists[name].source]
    root = Path(os.path.commonpath([home, *(each.path.parent for each in local)]))
    if any(each.is_one_entry for each in local):  # git reads their paths from the repository's top
        root = next((top for top in (root, *root.parents) if (top / ".git").exists()), root)
    diffs: defaultdict[str | None, str] = defaultdict(str)
    for name in names:
        each = lists[name]
        as_text(each.content, name)  # refuses a binary file, which git would not patch
        text = each.content.decode(errors="replace")
        inner = each.path if each.source else each.path.relative_to(root)
        rest = None if each.is_one_entry else pruned(text, each.form, removals[name])
        diffs[each.source] += unified_diff(inner.as_posix(), text, rest)
    notes = [f"the patch cannot change {name}, {why}" for name, why in obstacles.items() if why]
    for source, diff in (diffs or {None: ""}).items():
        own_name = f"{patch.stem}-{file_name(source or '')}{patch.suffix}"
        target = patch.with_name(own_name) if source and len(diffs) > 1 else patch
        write_text(target, diff)
        where = f"a checkout of {source}" if source else root
        notes.append(
            f"wrote {target}; apply it with `git apply` in {where}"
            if diff
            else f"{target} is empty: nothing can be removed"
        )
    return notes
