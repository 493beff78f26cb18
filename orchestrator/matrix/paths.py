"""Anchors each path at the file that holds it, or in the checkout that it starts with.

This works on the YAML tree, where text still knows its file, and takes credentials out of URLs.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterable
from pathlib import PureWindowsPath
from typing import Any

from orchestrator.matrix.inheritance import Tree
from orchestrator.model.cell import SITE_PACKAGES, WHEEL, WORKSPACE, is_url, is_wheel
from orchestrator.system.git import is_remote
from orchestrator.system.locations import check_urls
from orchestrator.system.secrets import without_credentials
from orchestrator.system.validation import mistake
from orchestrator.system.yaml_tree import Text

Rewrite = Callable[[Text], str]


def _public(text: Text) -> str:
    try:
        check_urls(text)
    except ValueError as error:
        raise mistake(text, "", str(error)) from None
    return without_credentials(text)


def local(path: Text) -> str:
    if is_url(path):
        return _public(path)
    if PureWindowsPath(path).drive or path.startswith("/"):
        return path
    expanded = os.path.expanduser(path.replace("\\", "/"))
    return os.path.abspath(path.file.parent / expanded)


def _program(name: Text) -> str:
    """A bare name is looked up on PATH."""
    return local(name) if re.search(r"[/\\]", name) else name


def _package(text: Text) -> str:
    return local(text) if is_wheel(text) else _public(text)


def _mount(text: Text) -> str:
    outside, colon, rest = text.partition(":")
    return local(text.replaced(outside)) + colon + rest


def _changed(tree: Any, steps: list[str], change: Rewrite) -> Any:
    """A copy with the text at the steps changed. `*` is every key, and lists are passed through."""
    if isinstance(tree, list):
        return [_changed(item, steps, change) for item in tree]
    if isinstance(tree, dict) and steps:
        return {
            key: _changed(value, steps[1:], change) if steps[0] in (key, "*") else value
            for key, value in tree.items()
        }
    return tree.replaced(change(tree)) if isinstance(tree, Text) and not steps else tree


def _all_changed(tree: Tree, changes: dict[str, Rewrite]) -> Tree:
    for path, change in changes.items():
        if path.partition(".")[0] in tree:
            tree = _changed(tree, path.split("."), change)
    return tree


class PathResolver:
    """Makes the paths of an environment or a suite absolute, or relative to the checkouts."""

    def __init__(self, source_paths: Iterable[str]) -> None:
        self._source_paths = list(source_paths)

    def anywhere(self, path: Text) -> str:
        plain = posixpath.normpath(path.replace("\\", "/"))
        if any(f"{plain}/".startswith(f"{source}/") for source in self._source_paths):
            return f"{WORKSPACE}/{plain}"
        return plain if plain.startswith((WORKSPACE, SITE_PACKAGES)) else local(path)

    def environment(self, tree: Tree, has_own_files: bool) -> Tree:
        return _all_changed(
            tree,
            {
                "torch": _package,
                "torch.wheel": local,
                "torch.index": local,
                "triton": _package,
                "packages": _package,
                "requirements": self.anywhere,
                "sources.*.url": lambda url: _public(url) if is_remote(url) else local(url),
                "sources.*.patches": self.anywhere,
                "sources.*.commit_from": lambda at: at if at == WHEEL else self.anywhere(at),
                "interpreter": str if has_own_files else _program,
                "channels": lambda name: local(name) if name[:1] in "./" else _public(name),
                "dockerfile": local,
                "container.mounts": _mount,
                "activate": self.anywhere,
            },
        )

    def suite(self, tree: Tree, name: Text, source_path: str | None) -> Tree:
        root = f"{WORKSPACE}/{source_path}"

        def filled(text: Text) -> str:
            if "{source}" in text and source_path is None:
                raise mistake(
                    text, f"suites.{name}", "`{source}` is used, but the suite has no `source` key"
                )
            return text.replace("{source}", root)

        def file(text: Text) -> str:
            return self.anywhere(text.replaced(filled(text)))

        def folder(text: Text) -> str:
            if source_path is None or text.startswith("{"):
                return file(text)
            inner = posixpath.normpath(posixpath.join(root, text.replace("\\", "/")))
            if not inner.startswith(f"{WORKSPACE}/"):
                raise mistake(
                    text, f"suites.{name}.dir", "the path must be relative, and inside the checkout"
                )
            return inner

        changes: dict[str, Rewrite] = {"dir": folder, "tests_from": file}
        changes |= dict.fromkeys(("expectations", "expectations.file"), file)
        changes |= dict.fromkeys(("args", "command", "expectations.command"), filled)
        changes |= dict.fromkeys(("csv.file", "artifacts", "params.*", "params.*.*"), filled)
        changes |= dict.fromkeys(("env.*", "files.*.env.*"), filled)
        return _all_changed({"dir": name.replaced("."), **tree}, changes)


def anchored_backend(tree: Tree) -> Tree:
    """A probe's program, or a script that it is given, may lie beside the matrix."""

    def word(text: Text) -> str:
        is_beside = "\0" not in text and os.path.isfile(text.file.parent / text)
        return local(text) if is_beside or text.startswith(("./", "../")) else text

    paths = ("devices", "devices.command", "driver", "driver.command", "topology.command", "health")
    return _all_changed(tree, dict.fromkeys(paths, word))
