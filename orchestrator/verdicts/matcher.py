"""Matches entries against tests, each format by its own rules."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from orchestrator.model.ids import (
    join_id,
    keyword_names,
    name_parts,
    selectors_of,
    split_id,
    split_suffix,
)
from orchestrator.model.keywords import WORD, compile_keywords
from orchestrator.verdicts.entries import Expectation, ExpectationKind
from orchestrator.verdicts.substrings import Substrings

_DTYPE = re.compile(r"_(bool|u?int\d+|q(u?int)\d\w*|b?float\d+(_e\dm\d[a-z]*(_x2)?)?|complex\d+)$")
_DEVICES = frozenset(
    ("cpu", "cuda", "xpu", "mps", "meta", "xla", "lazy", "hpu", "npu", "mlu", "dipu", "mtia")
)
# PyTorch has copies of CPython's own tests, whose classes have the same names in every version.
_CPYTHON_FILE = re.compile(r"/cpython/v?(\d+_\d+)/(?:.*/)?(\w+)\.py$")
_LOOSENED_DTYPES = {"float32", "float64", "bfloat16"}


@dataclass(frozen=True)
class TestFile:
    """The paths by which a list may name one test file."""

    file: str
    """As in test ids."""
    path: str
    """Relative to pytest's rootdir."""
    full: str
    """From the top of the checkouts, or of the disk."""
    own: str
    """From the top of its source, or from the suite's folder."""
    entry: str = ""
    """Without its point, where it is an entry of a command with `params`."""

    def is_spelt(self, spelling: str) -> bool:
        """Lists name a file from the root of whichever repository their author stood in."""
        return (
            spelling in (self.file, self.path)
            or f"/{self.full}".endswith(f"/{spelling}")
            or spelling.endswith(f"/{self.own}")
        )


Finder = Callable[[str], Iterable[Expectation]]
"""Takes a test's name within one file."""


def _grouped(
    entries: Iterable[Expectation], key: Callable[[Expectation], str]
) -> dict[str, list[Expectation]]:
    groups: defaultdict[str, list[Expectation]] = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return dict(groups)


def glob_fits(pattern: str, text: str) -> bool:
    first, *middle = pattern.split("*")
    if not middle:
        return pattern == text
    last, position = middle.pop(), len(first)
    for piece in middle:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text.startswith(first) and text.endswith(last) and position <= len(text) - len(last)


def _ends_plainly(pattern: str) -> bool:
    """Whether its last part is a whole name. Parameters may hold `::`, and a `*` their `[`."""
    last = name_parts(pattern)[-1]
    return "*" not in last and ("[" in last or "]" not in last)


class _Globs:
    """A pattern is looked up by its last part if that is plain, or else by its rarest piece."""

    def __init__(self, entries: list[Expectation]) -> None:
        is_plain = {entry: _ends_plainly(entry.text) for entry in entries}
        self._by_end = _grouped(
            filter(is_plain.get, entries), lambda entry: name_parts(entry.text)[-1]
        )
        wild = [entry for entry in entries if not is_plain[entry]]
        counts = Counter(piece for entry in wild for piece in entry.text.split("*"))
        self._by_piece = _grouped(
            wild,
            lambda entry: min(
                entry.text.split("*"),
                key=lambda piece: (len(piece) < 4, not piece, counts[piece], -len(piece)),
            ),
        )
        self._pieces = Substrings(filter(None, self._by_piece))

    def for_file(self, file: TestFile) -> Finder:
        files = list(filter(None, [file.file, file.entry]))

        def find(name: str) -> Iterable[Expectation]:
            test_id = join_id(files[-1] if name else file.file, name)
            ends = [*files, *name_parts(name)]
            ends += [ends[-1].partition("[")[0]] if name.endswith("]") else []
            pieces = ["", *self._pieces.within(test_id)] if self._by_piece else []
            candidates = [entry for end in ends for entry in self._by_end.get(end, ())]
            candidates += [entry for piece in pieces for entry in self._by_piece.get(piece, ())]
            if not candidates:
                return ()
            covered = {
                test_id,
                *files,
                *(join_id(files[-1], each) for each in selectors_of(name)),
            }
            return [
                entry
                for entry in candidates
                if any(glob_fits(entry.text, each) for each in covered)
            ]

        return find


class _Keywords:
    """What `-k "not a and not b"` would deselect."""

    def __init__(self, entries: list[Expectation]) -> None:
        self._by_file = _grouped(entries, lambda entry: entry.scope)

    def for_file(self, file: TestFile) -> Finder | None:
        if not (entries := [*self._by_file.get(file.file, ()), *self._by_file.get("", ())]):
            return None
        whole = [entry for entry in entries if entry.text.endswith(".py::")]
        words = _grouped(
            (entry for entry in entries if WORD.fullmatch(entry.text.strip())),
            lambda entry: entry.text.strip().lower(),
        )
        fragments = {
            entry: compile_keywords(f"not {entry.text}")
            for entry in entries
            if not WORD.fullmatch(entry.text.strip())
        }
        substrings = Substrings(words)
        in_parent = cache(substrings.within)
        # `or` binds more weakly than the `and` that joins the entries, so it reaches across them.
        has_or = any("or" in entry.text.split() for entry in fragments)
        is_kept = compile_keywords(
            " and ".join(f"not {entry.text}" for entry in entries) if has_or else ""
        )
        above = [part.lower() for part in (file.path or file.file).split("/")]

        def find(name: str) -> Iterable[Expectation]:
            if not name:  # `-k` does not hide a file that cannot be collected
                return whole
            *classes, own = name_parts(name.lower())
            hits = substrings.within(own) + in_parent("\n".join(above + classes))
            found = whole + [entry for word in hits for entry in words[word]]
            if fragments:
                names = keyword_names(file.path or file.file, name)
                found += [entry for entry, keeps in fragments.items() if not keeps(names)]
                return whole if has_or and is_kept(names) else found
            return found

        return find


class _Cases:
    def __init__(self, entries: list[Expectation]) -> None:
        self._by_name = _grouped(
            (entry for entry in entries if entry.scope), lambda entry: entry.text
        )
        self._modules = [entry for entry in entries if not entry.scope]

    def for_file(self, file: TestFile) -> Finder:
        def dotted(path: str) -> str:
            return path.removesuffix(".py").replace(".", "/")

        module = TestFile(*map(dotted, (file.file, file.path, file.full, file.own)))

        def find(name: str) -> Iterable[Expectation]:
            if not name:
                return [
                    entry
                    for entry in self._modules
                    if module.is_spelt(entry.text.replace(".", "/"))
                ]
            *classes, own = name_parts(name)
            tail = "".join(f".{each}" for each in classes)
            return [
                entry
                for entry in self._by_name.get(own, ())
                if entry.scope.endswith(tail)
                and module.is_spelt(entry.scope.removesuffix(tail).replace(".", "/"))
            ]

        return find


def variants_of(test_class: str, name: str) -> tuple[list[str], set[str]]:
    """The name, the name without its dtypes, and that without its device. Then the dtypes."""
    variants, dtypes = [name], set()
    while match := _DTYPE.search(name):
        name = name[: match.start()]
        dtypes.add(match[1])
    template, _, device = name.rpartition("_")
    if device in _DEVICES or (device and test_class.endswith((device.upper(), "PRIVATEUSE1"))):
        variants += [name, template]
    return variants, dtypes


def class_and_name(name: str) -> tuple[str, str]:
    *classes, own = name_parts(name)
    return classes[-1] if classes else "", own


class _ClassNames:
    def __init__(self, entries: list[Expectation]) -> None:
        plain = [entry for entry in entries if re.fullmatch(r"\w+", entry.text)]
        self._exact = _grouped(plain, lambda entry: f"{entry.scope} {entry.text}")
        self._patterns = _grouped(set(entries) - set(plain), lambda entry: entry.scope)
        self._classes = {entry.scope for entry in entries}
        self._compiled = cache(re.compile)

    def for_file(self, file: TestFile) -> Finder:
        def find(name: str) -> Iterable[Expectation]:
            test_class, own = class_and_name(name)
            if test_class not in self._classes:
                return ()
            variants = variants_of(test_class, own)[0]
            found = [
                entry for each in variants for entry in self._exact.get(f"{test_class} {each}", ())
            ]
            patterns = self._patterns.get(test_class, ())
            return found + [
                entry for entry in patterns if any(map(self._compiled(entry.text).match, variants))
            ]

        return find


class _Precisions:
    def __init__(self, entries: list[Expectation]) -> None:
        self._by_name = _grouped(entries, lambda entry: entry.text)

    def for_file(self, file: TestFile) -> Finder:
        def find(name: str) -> Iterable[Expectation]:
            variants, dtypes = variants_of(*class_and_name(name))
            return (
                next(filter(None, map(self._by_name.get, variants)), ())
                if dtypes & _LOOSENED_DTYPES
                else ()
            )

        return find


def _class_aliases(name: str) -> tuple[str, ...]:
    """A device's test class ends in either word, depending on the version of torch_npu."""
    return name, name.replace("PRIVATEUSE1", "NPU"), name.replace("NPU", "PRIVATEUSE1")


class _Disabled:
    def __init__(self, entries: list[Expectation]) -> None:
        self._by_name = _grouped(entries, lambda entry: entry.text)

    def for_file(self, file: TestFile) -> Finder:
        def find(name: str) -> Iterable[Expectation]:
            test_class, own = class_and_name(name)
            found = self._by_name.get(own, [])
            if dtype := _DTYPE.search(own):  # PyTorch drops the device only together with a dtype
                plain = own[: dtype.start()]
                template, _, device = plain.rpartition("_")
                is_device = device in _DEVICES or test_class.endswith(
                    (device.upper(), "PRIVATEUSE1")
                )
                found = found + self._by_name.get(template if is_device else plain, [])
            # The name of a generated class may hold a dot. PyTorch compares only what follows it.
            ending = test_class.rpartition(".")[2]
            return [entry for entry in found if ending.startswith(_class_aliases(entry.scope))]

        return find


class _Methods:
    def __init__(self, entries: list[Expectation]) -> None:
        self._by_name = _grouped(entries, lambda entry: f"{entry.scope}.{entry.text}")

    def for_file(self, file: TestFile) -> Finder:
        prefix = ""
        if copied := _CPYTHON_FILE.search(f"/{file.full}"):
            prefix = f"CPython{copied[1].replace('_', '')}-{copied[2]}-"
        return lambda name: self._by_name.get(prefix + ".".join(class_and_name(name)), ())


class _NodeIds:
    def __init__(self, entries: list[Expectation]) -> None:
        self._by_file = _grouped(entries, lambda entry: split_id(entry.text)[0])

    def for_file(self, file: TestFile) -> Finder | None:
        ours = [
            entry
            for spelling, entries in self._by_file.items()
            if file.is_spelt(spelling) or (file.entry and spelling == file.entry)
            for entry in entries
        ]
        by_name = _grouped(
            (entry for entry in ours if not entry.parameters), lambda entry: split_id(entry.text)[1]
        )
        patterns: defaultdict[str, list[tuple[re.Pattern[str], Expectation]]] = defaultdict(list)
        for entry in ours:
            if entry.parameters:
                function = split_id(entry.text)[1].partition("[")[0]
                patterns[function].append((re.compile(entry.parameters), entry))

        def find(name: str) -> Iterable[Expectation]:
            found = [entry for each in ("", *selectors_of(name)) for entry in by_name.get(each, ())]
            if patterns:
                function, _, rest = name.partition("[")
                found += [own for each, own in patterns.get(function, ()) if each.match(rest[:-1])]
            return found

        return find if ours else None


class _Models:
    """A model is an entry of `tests`, or a row that some entry writes."""

    def __init__(self, entries: list[Expectation]) -> None:
        self._by_id: defaultdict[str, list[Expectation]] = defaultdict(list)
        for entry in entries:
            for suffix in entry.points:
                self._by_id[split_suffix(entry.text)[0] + suffix].append(entry)

    def for_file(self, file: TestFile) -> Finder:
        return lambda name: self._by_id.get(name or file.file, ())


class _Index(Protocol):
    def for_file(self, file: TestFile) -> Finder | None: ...


_INDEXES: dict[ExpectationKind, Callable[[list[Expectation]], _Index]] = {
    "csv": _Models,
    "glob": _Globs,
    "keyword": _Keywords,
    "case": _Cases,
    "class-name": _ClassNames,
    "precision": _Precisions,
    "disabled": _Disabled,
    "node-id": _NodeIds,
    "method": _Methods,
}


class Matcher:
    """Finds the expectations that name each test of a suite."""

    def __init__(
        self,
        entries: Sequence[Expectation],
        folder: str = ".",
        source_path: str | None = None,
        suffixes: Container[str] = (),
    ) -> None:
        """`folder` is the suite's, from the top of the checkouts if it has a `source_path`.

        `suffixes` are those of the points of its `params`.
        """
        self._suffixes = suffixes
        self._folder, self._source_path = folder, source_path
        self._order = {entry: position for position, entry in enumerate(entries)}
        kinds = {kind: [entry for entry in entries if entry.kind == kind] for kind in _INDEXES}
        self._indexes = [_INDEXES[kind](each) for kind, each in kinds.items() if each]
        self._finders = cache(self._finders_for)

    def test_file(self, file: str, path: str) -> TestFile:
        full = posixpath.normpath(posixpath.join(self._folder, file))
        entry, suffix = split_suffix(file)
        return TestFile(
            file,
            path,
            full,
            full.removeprefix(f"{self._source_path}/") if self._source_path else file,
            entry if suffix and suffix in self._suffixes else "",
        )

    def _finders_for(self, file: str, path: str) -> list[Finder]:
        return list(
            filter(None, (index.for_file(self.test_file(file, path)) for index in self._indexes))
        )

    def matches(self, file: str, path: str, names: Sequence[str]) -> dict[str, list[Expectation]]:
        """For each test that has any, its entries in the order in which they were read."""
        found: dict[str, list[Expectation]] = {}
        for find in self._finders(file, path):
            for name in names:
                if entries := find(name):
                    found.setdefault(name, []).extend(entries)
        return {
            name: sorted(set(each), key=self._order.__getitem__) for name, each in found.items()
        }
