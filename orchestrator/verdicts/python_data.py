"""Reads the data in a Python file by parsing it. Nothing is executed."""

import ast
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from orchestrator.errors import InputError
from orchestrator.system.files import read_text
from orchestrator.system.yaml_tree import Text
from orchestrator.verdicts.entries import OTHER_FORMAT

MAX_ITEMS = 2_000_000
_STRING_OR_COMMENT = re.compile(r"""(["'])(.*?)\1|#.*""")
_CONTAINERS = ("set", "list", "tuple", "frozenset", "sorted")


def _joined(first: Any, second: Any) -> Any:
    """Classes that are in both get the names of both."""
    both = {key: [*first[key], *second[key]] for key in first.keys() & second.keys()}
    return first | second | both


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "prepare_match_set": dict,
    "merge_disabled_dict": _joined,
    "union_of_disabled_tests": lambda parts: (
        _joined(parts[0], _FUNCTIONS["union_of_disabled_tests"](parts[1:])) if parts else {}
    ),
    "dict": dict,
    **dict.fromkeys(_CONTAINERS, list),
}


def parse_python(source: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as "\d" in a plain string
        return ast.parse(source)


class Fused(Text):
    """Names that Python joins into one, because the comma between them is missing."""

    __slots__ = ("pieces",)
    pieces: list[str]


class PythonData:
    """Sets, tuples and lists all become lists, and strings know their line.

    What cannot be understood is an error only for the names that it may affect.
    """

    def __init__(self, path: Path, importers: tuple[Path, ...] = ()) -> None:
        self.path, self._importers = path, importers
        self.overridden: list[tuple[Text, Text]] = []
        """Keys that a later key of the same dict replaces."""
        self._names: dict[str, Any] = {}
        self.paths = {path}
        """This file, and those that it imports."""
        self._lines = (source := read_text(path, 20)).encode().split(b"\n")
        try:
            module = parse_python(source)
        except (SyntaxError, RecursionError, MemoryError) as error:
            said = getattr(error, "msg", "the code is nested too deeply")
            raise InputError(
                f"{path}:{getattr(error, 'lineno', 1)}: this is not valid Python: {said}"
            ) from None
        for statement in module.body:
            self._run(statement)

    @property
    def names(self) -> list[str]:
        return list(self._names)

    def value(self, name: str) -> Any:
        if isinstance(value := self._names[name], InputError):
            raise value
        return value

    def _error(self, node: ast.AST, why: str = "") -> InputError:
        code = ast.unparse(node).partition("\n")[0][:80]
        return InputError(
            f"{self.path}:{getattr(node, 'lineno', 1)}: cannot understand `{code}`{why}",
            "The file is parsed and never executed. Write the value as a literal."
            " For a condition, use `when` in the suite's `expectations`."
            f" {OTHER_FORMAT}",
        )

    def _run(self, node: ast.stmt) -> None:
        try:
            if isinstance(node, ast.ImportFrom):
                self._import(node)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self._store(target, self._evaluate(node.value))
            elif isinstance(node, ast.AugAssign):
                operation = ast.copy_location(ast.BinOp(node.target, node.op, node.value), node)
                self._store(node.target, self._evaluate(operation))
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                self._mutate(node.value)
            elif not isinstance(
                node, ast.Expr | ast.Import | ast.FunctionDef | ast.ClassDef | ast.Assert
            ):
                raise self._error(node)
        except InputError as error:
            self._spoil(node, error)
        except (TypeError, KeyError, IndexError, ValueError, AttributeError, RecursionError):
            self._spoil(node, self._error(node))

    def _spoil(self, node: ast.stmt, error: InputError) -> None:
        for each in ast.walk(node):
            if isinstance(each, ast.alias):
                self._names[each.asname or each.name] = error
            elif isinstance(each, ast.Name):
                is_mutable = isinstance(self._names.get(each.id), dict | list)
                is_only_read = isinstance(node, ast.Assign) and all(
                    isinstance(t, ast.Name) for t in node.targets
                )
                if not isinstance(each.ctx, ast.Load) or (is_mutable and not is_only_read):
                    self._names[each.id] = error

    def _import(self, node: ast.ImportFrom) -> None:
        sibling = self.path.with_name(f"{(node.module or '').rpartition('.')[2]}.py")
        if sibling in (self.path, *self._importers):
            raise self._error(node, ": the imports form a cycle")
        if not sibling.is_file():
            raise self._error(node, f": there is no {sibling.name} in the same folder")
        other = PythonData(sibling, (self.path, *self._importers))
        self.paths |= other.paths
        self.overridden += other.overridden
        for alias in node.names:
            for name in other.names if alias.name == "*" else [alias.name]:
                self._names[alias.asname or name] = other._names[name]

    def _store(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self._names[target.id] = value
        elif isinstance(target, ast.Subscript):
            self._evaluate(target.value)[self._evaluate(target.slice)] = value
        else:
            raise self._error(target)

    def _mutate(self, call: ast.Call) -> None:
        if isinstance(call.func, ast.Name) and call.func.id == "print":
            return
        if not isinstance(call.func, ast.Attribute) or call.func.attr not in (
            "update",
            "extend",
            "add",
            "append",
        ):
            raise self._error(call)
        target, (value,) = self._evaluate(call.func.value), map(self._evaluate, call.args)
        if isinstance(target, dict):
            target.update(value)
        else:
            target += (
                [value] if call.func.attr in ("add", "append") else self._bounded(call, list(value))
            )

    def _bounded(self, node: ast.expr, value: Any) -> Any:
        if len(value) > MAX_ITEMS:
            raise self._error(node, f": the value has more than {MAX_ITEMS:,} items or characters")
        return value

    def _text(self, node: ast.expr, value: str) -> Text:
        return Text.at(self._bounded(node, value), self.path, node.lineno)

    def _literal(self, node: ast.expr, value: str) -> Text:
        lines = self._lines[node.lineno - 1 : node.end_lineno]
        lines[-1] = lines[-1][: node.end_col_offset]
        source = b"\n".join(lines)[node.col_offset :].decode(errors="replace")
        pieces = [match[2] for match in _STRING_OR_COMMENT.finditer(source) if match[1]]
        # One long name may be split on purpose, but then only its first piece starts a name.
        if "".join(pieces) != value or not any(
            each.lower().startswith("test") for each in pieces[1:]
        ):
            return self._text(node, value)
        fused = Fused(value)
        fused.file, fused.line, fused.pieces = self.path, node.lineno, pieces
        return fused

    def _evaluate(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Constant):
            return self._literal(node, node.value) if isinstance(node.value, str) else node.value
        if isinstance(node, ast.Name) and node.id in self._names:
            return self.value(node.id)
        if isinstance(node, ast.JoinedStr):
            parts = [
                each.value if isinstance(each, ast.FormattedValue) else each for each in node.values
            ]
            return self._text(node, "".join(map(self._evaluate, parts)))
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            groups = (
                self._evaluate(each.value)
                if isinstance(each, ast.Starred)
                else [self._evaluate(each)]
                for each in node.elts
            )
            return self._bounded(node, [item for group in groups for item in group])
        if isinstance(node, ast.Dict):
            return self._dict(node)
        if isinstance(node, ast.Subscript):
            return self._evaluate(node.value)[self._evaluate(node.slice)]
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.BitOr):
            left, right = self._evaluate(node.left), self._evaluate(node.right)
            value = left | right if isinstance(left, dict) else left + right
            return self._text(node, value) if isinstance(value, str) else self._bounded(node, value)
        if isinstance(node, ast.Call) and not node.keywords:
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            if name in _FUNCTIONS:
                return _FUNCTIONS[name](*map(self._evaluate, node.args))
        raise self._error(node)

    def _dict(self, node: ast.Dict) -> dict[Any, Any]:
        result: dict[Any, Any] = {}
        seen: dict[Any, Any] = {}
        for key_node, value in zip(node.keys, node.values, strict=True):
            if key_node is None:
                result |= self._evaluate(value)
                continue
            if isinstance(key := self._evaluate(key_node), Text) and key in seen:
                self.overridden.append((seen[key], key))
                del result[key]
            seen[key], result[key] = key, self._evaluate(value)
        return result
