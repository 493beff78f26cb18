"""What a piece of Python defines, needs and does. It is parsed, and never run."""

import ast
import builtins
import re
import symtable
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from orchestrator.model.symptom import PRECONDITION

_MOST_CUTS = 12
_GIVEN = {*dir(builtins), "__file__", "__class__", "exit", "quit"}
_PRINTED_VALUES = ("tensor", "array", "torch.Size", "device", "Parameter", "nested_tensor")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_CHECK = re.compile(r"(?:^|\.)_?(?:assert\w*|gradcheck|gradgradcheck|opcheck|exit)$")
_OF_THE_FORM = re.compile(r"\.(?:shape|dtype|device|size\(\))|isinstance")


@contextmanager
def _quietly() -> Iterator[None]:
    """Python warns of a stranger's escapes and comparisons while it parses them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _parsed(text: str) -> ast.Module:
    with _quietly():
        return ast.parse(text)


def is_python(text: str) -> bool:
    try:
        _parsed(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _is_output(statement: ast.stmt, bound: set[str]) -> bool:
    """`tensor([1.])`, `True` and `Expected: 3` are valid Python too."""
    if isinstance(statement, ast.AnnAssign):
        return statement.value is None
    if not isinstance(statement, ast.Expr):
        return False
    match value := statement.value:
        case ast.Call(func=ast.Name() | ast.Attribute(value=ast.Name())):
            return ast.unparse(value.func) in {*_PRINTED_VALUES} - bound
        case ast.Constant():
            return not isinstance(value.value, str) and value.value is not ...
        case ast.Name():
            return value.id not in bound and (value.id[0].isupper() or value.id in ("nan", "inf"))
        case ast.Tuple() | ast.List():
            return all(_is_output(ast.Expr(each), bound) for each in value.elts)
    return isinstance(value, ast.UnaryOp | ast.Dict)


def python_lines(lines: list[str]) -> int:
    """How many of the first lines are statements, before any output or prose."""
    end = len(lines)
    for _ in range(_MOST_CUTS):
        try:
            body, bound = _parsed("\n".join(lines[:end])).body, set[str]()
            for statement in body:
                if _is_output(statement, bound):
                    return statement.lineno - 1
                bound |= _bound_by(statement)
            return end if body else 0
        except SyntaxError as error:
            end = max(min(end, error.lineno or end) - 1, 0)
        except (ValueError, RecursionError, MemoryError):
            break
    return 0


@dataclass(frozen=True)
class PythonCode:
    """A text that `is_python`."""

    text: str

    @cached_property
    def tree(self) -> ast.Module:
        return _parsed(self.text)

    @cached_property
    def _names(self) -> tuple[set[str], set[str]] | None:
        """The global names that it binds, and those that it reads. None if it cannot be a module."""
        try:
            with _quietly():
                compile(self.text, "script", "exec", dont_inherit=True)
                tables = [symtable.symtable(self.text, "script", "exec")]
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
        bound, read = set(), set()
        for table in tables:
            tables += table.get_children()
            for each in filter(symtable.Symbol.is_global, table.get_symbols()):
                if each.is_assigned() or each.is_imported():
                    bound.add(each.get_name())
                if each.is_referenced():
                    read.add(each.get_name())
        return bound, read

    @property
    def is_module(self) -> bool:
        """Lines out of a library have a `return` outside a function, or a relative import."""
        is_relative = any(isinstance(each, ast.ImportFrom) and each.level for each in self.imports)
        return self._names is not None and not is_relative

    @property
    def bound(self) -> set[str]:
        return self._names[0] if self._names else set()

    @cached_property
    def undefined(self) -> set[str]:
        if not self._names or any(a.name == "*" for each in self.imports for a in each.names):
            return set()
        # `x = x.cuda()` reads a name that it binds only afterwards.
        early, seen = set(), set[str]()
        for statement in self.tree.body:
            names = [each for each in ast.walk(statement) if isinstance(each, ast.Name)]
            if isinstance(statement, ast.Assign) and not _has_own_scope(statement):
                early |= {each.id for each in names if isinstance(each.ctx, ast.Load)} - seen
            seen |= {each.id for each in names} | _bound_by(statement)
        return ((self._names[1] - self.bound) | early) - _GIVEN

    @cached_property
    def imports(self) -> list[ast.Import | ast.ImportFrom]:
        return [e for e in ast.walk(self.tree) if isinstance(e, ast.Import | ast.ImportFrom)]

    @property
    def modules(self) -> list[str]:
        found = (
            [each.module or ""]
            if isinstance(each, ast.ImportFrom)
            else [alias.name for alias in each.names]
            for each in self.imports
        )
        return list(dict.fromkeys(name for names in found for name in names))

    @property
    def defined(self) -> frozenset[str]:
        return frozenset(e.name for e in ast.walk(self.tree) if isinstance(e, _DEFINITIONS))

    @property
    def functions(self) -> list[ast.FunctionDef]:
        return [each for each in self.tree.body if isinstance(each, ast.FunctionDef)]

    @property
    def has_tests(self) -> bool:
        """Functions that pytest would call, and that nothing else uses."""
        classes = (each for each in self.tree.body if isinstance(each, ast.ClassDef))
        suites = (e for e in classes if "Test" in " ".join([e.name, *map(ast.unparse, e.bases)]))
        methods = (each for suite in suites for each in suite.body)
        names = {e.name for e in (*self.functions, *methods) if isinstance(e, ast.FunctionDef)}
        unused = {name for name in names if name.startswith("test")} - self._used
        return bool(unused) and self._used.isdisjoint(("main", "run_tests"))

    @cached_property
    def _used(self) -> set[str]:
        return {*calls_in(self.tree), *(self._names[1] if self._names else ())}

    @property
    def ends_before_using(self) -> bool:
        """It only sets things up, and the report's words say what to call."""
        last = self.tree.body[-1] if self.tree.body else None
        classes = {each.name for each in self.tree.body if isinstance(each, ast.ClassDef)}
        return isinstance(last, ast.Assign) and (
            _called(last.value) in classes or any(e.name not in self._used for e in self.functions)
        )

    @property
    def acts(self) -> bool:
        """Whether it calls anything, as opposed to only defining things."""
        body = (each for each in self.tree.body if not isinstance(each, _DEFINITIONS))
        return any(any(calls_in(each)) for each in body)

    @property
    def prints(self) -> bool:
        return prints(self.tree)

    @property
    def catches(self) -> bool:
        return any(isinstance(each, ast.ExceptHandler) for each in ast.walk(self.tree))

    @cached_property
    def checks(self) -> list[ast.stmt | ast.expr]:
        """Its checks of a result, in order. One of the machine, or of a shape on the way, is none."""
        nodes: list[ast.AST] = [self.tree]
        found: list[ast.stmt | ast.expr] = []
        printing = (each for each in self.tree.body if prints(each))
        last_print = max((each.lineno for each in printing), default=0)
        for node in nodes:
            test = ast.unparse(node.test) if isinstance(node, ast.If | ast.Assert) else ""
            if isinstance(node, ast.If) and PRECONDITION.search(test):
                nodes += [] if test.startswith("not ") else node.body
            elif isinstance(node, ast.Assert):
                is_on_the_way = _OF_THE_FORM.search(test) and node.lineno < last_print
                found += [] if is_on_the_way or PRECONDITION.search(test) else [node]
            elif isinstance(node, ast.Raise | ast.Call) and _CHECK.search(
                _called(node) or "assert"
            ):
                found.append(node)
            else:
                nodes += ast.iter_child_nodes(node)
        return sorted(found, key=lambda each: each.lineno)


def _has_own_scope(statement: ast.stmt) -> bool:
    scopes = (ast.Lambda, ast.comprehension, ast.NamedExpr)
    return any(isinstance(each, scopes) for each in ast.walk(statement))


def _bound_by(statement: ast.stmt) -> set[str]:
    nodes = list(ast.walk(statement))
    aliases = (each for each in nodes if isinstance(each, ast.alias))
    imported = {each.asname or each.name.partition(".")[0] for each in aliases}
    named = (each for each in nodes if isinstance(each, ast.Name))
    assigned = {each.id for each in named if isinstance(each.ctx, ast.Store)}
    return imported | assigned | {each.name for each in nodes if isinstance(each, _DEFINITIONS)}


def _called(node: ast.AST) -> str:
    """The last part of the name that it calls, such as `print` or `assert_close`."""
    if not isinstance(node, ast.Call):
        return ""
    return str(getattr(node.func, "attr", getattr(node.func, "id", "()")))


def calls_in(node: ast.AST) -> Iterator[str]:
    return filter(None, map(_called, ast.walk(node)))


def prints(node: ast.AST) -> bool:
    return any(name in ("print", "pprint") for name in calls_in(node))


def displayed(lines: list[str], statement: ast.stmt) -> None:
    """Changes the lines so that they print the statement's value, as a Python prompt would."""
    if isinstance(statement, ast.Expr) and not prints(statement):
        last, first = (statement.end_lineno or 1) - 1, statement.lineno - 1
        is_tuple = isinstance(statement.value, ast.Tuple)
        for at, column, added in (
            (last, statement.end_col_offset or 0, ")" * (2 + is_tuple)),
            (first, statement.col_offset, "print(repr(" + "(" * is_tuple),
        ):
            line = lines[at].encode()  # ast counts columns in bytes
            lines[at] = (line[:column] + added.encode() + line[column:]).decode()
