"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
from collections import Counter

from orchestrator.execution.runners import RUNNERS
from orchestrator.main import COMMANDS
from orchestrator.provision.kinds import KINDS
from support.project import ROOT

PACKAGE = ROOT / "orchestrator"
MODULES = {path: ast.parse(path.read_bytes()) for path in sorted(PACKAGE.rglob("*.py"))}
CLASSES = [
    (path, node)
    for path, module in MODULES.items()
    for node in module.body
    if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
]


def test_every_module_and_public_class_says_what_it_is():
    assert [path for path, module in MODULES.items() if not ast.get_docstring(module)] == []
    assert [node.name for _, node in CLASSES if not ast.get_docstring(node)] == []


def test_no_public_class_has_the_name_of_another():
    names = Counter(node.name for _, node in CLASSES)
    # One for POSIX and one for Windows, of which only one is ever imported.
    assert {name for name in names if names[name] > 1} == {"ProcessTree", "GuardedProgram"}


def test_each_module_of_commands_is_a_command():
    modules = {path.stem for path in (PACKAGE / "commands").glob("[!_]*")}
    assert modules == set(COMMANDS)


def test_no_code_compares_the_name_of_a_kind_or_a_runner():
    def names_one(comparison):
        parts = list(ast.walk(comparison))
        words = {each.value for each in parts if isinstance(each, ast.Constant)}
        return words & {*KINDS, *RUNNERS} and any(
            getattr(each, "attr", getattr(each, "id", "")) in ("kind", "runner") for each in parts
        )

    assert [
        f"{path}:{node.lineno}"
        for path, module in MODULES.items()
        for node in ast.walk(module)
        if isinstance(node, ast.Compare) and names_one(node)
    ] == []
