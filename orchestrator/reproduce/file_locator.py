"""Finds the files that a bug report means in its repositories. Reports name them loosely."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from orchestrator.execution.runners import runner_of
from orchestrator.model.backend import ACCELERATORS
from orchestrator.model.cell import WORKSPACE
from orchestrator.model.ids import join_id, name_parts, split_id
from orchestrator.model.reproducer import Reproducer
from orchestrator.reproduce.report_tests import ANY_FILE
from orchestrator.system.git import Repository

# torch-xpu-ops' tests import by paths that start from these.
_WORKING_FOLDERS = ("test/xpu/extended", "test/regressions")
_DEVICE_SUFFIX = re.compile(rf"(CPU|META|PRIVATEUSE1|{ACCELERATORS.upper()})$")
_ON_A_DEVICE = re.compile(rf"_(?:cpu|meta|{ACCELERATORS})(?:_|$)")
_LONGEST_NAME = 12
"""In words."""


@dataclass(frozen=True)
class Located:
    """A reproducer whose tests have their real paths."""

    reproducer: Reproducer
    assumed: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    """A sentence for each test that no file defines. If there are others, it is left out."""


def located(reproducer: Reproducer, commits: Mapping[str, str], offline: bool) -> Located:
    spec, suite = reproducer.environment, reproducer.suite
    if not (suite.source and runner_of(suite).lists_tests):
        return Located(reproducer)
    trees = _Trees(reproducer, commits, offline)
    places = [trees.test(suite.dir, *split_id(test)) for test in reproducer.tests]
    # To look for such a test in every file would take hours, and show other files' faults.
    anywhere = f"{suite.dir}/{ANY_FILE}"
    absent = [
        f"no file of {suite.source} defines {name}" for path, name in places if path == anywhere
    ]
    needs = [*reproducer.needs, *absent]
    if not (places := [place for place in places if place[0] != anywhere]):
        return Located(reproducer.model_copy(update={"needs": needs}), [], absent)
    top = f"{WORKSPACE}/{spec.sources[suite.source].path or suite.source}"
    folders = (f"{top}/{each}" for each in _WORKING_FOLDERS)
    folder = next((each for each in folders if places[0][0].startswith(f"{each}/")), suite.dir)
    if not any(path.startswith(f"{folder}/") for path in trees.paths):
        folder = top
    ids = [join_id(posixpath.relpath(f"/{path}", f"/{folder}"), name) for path, name in places]
    files = list(dict.fromkeys(split_id(test)[0] for test in ids))
    requirements = dict.fromkeys(filter(None, map(trees.requirement_file, spec.requirements)))
    changes = {
        "environment": spec.model_copy(update={"requirements": list(requirements)}),
        "suite": suite.model_copy(update={"dir": folder, "tests": files}),
        "tests": list(dict.fromkeys(ids)),
        "needs": needs,
    }
    return Located(reproducer.model_copy(update=changes), list(trees.assumed), absent)


def _definitions(parts: list[str]) -> Iterator[str]:
    """Patterns for the line that defines a test, the surest first."""
    word, function = (re.split(r"\W", each)[0] for each in (parts[0], parts[-1]))
    yield rf"^ *(class|def) ({word}|{_DEVICE_SUFFIX.sub('', word)})[(:]"
    if parts[1:]:  # a class that a function makes
        yield rf"^ *{word} = "
    # PyTorch adds parameters, the device and the dtype to a function's name.
    if parts[1:] or _ON_A_DEVICE.search(function):
        words = function.split("_")[:_LONGEST_NAME]
        yield from (rf"^ *def {'_'.join(words[:end])}\(" for end in range(len(words), 1, -1))


class _Trees:
    def __init__(self, reproducer: Reproducer, commits: Mapping[str, str], offline: bool) -> None:
        self._sources = {
            f"{WORKSPACE}/{source.path or name}": (Repository(source.url, offline), commits[name])
            for name, source in reproducer.environment.sources.items()
        }
        self._searches: dict[str | None, list[str]] = {}
        self.paths = set(self._files())
        self.assumed: dict[str, None] = {}

    def _files(self, holding: str | None = None) -> list[str]:
        if holding not in self._searches:
            self._searches[holding] = [
                f"{top}/{path}"
                for top, (repository, commit) in self._sources.items()
                for path in repository.files(commit, holding)
            ]
        return self._searches[holding]

    def _nearest(self, meant: str, candidates: list[str]) -> str | None:
        """That which ends most like it, then that which starts most like it."""
        steps = meant.split("/")

        def likeness(path: str) -> tuple[int, int, int]:
            own = path.split("/")
            end = len(posixpath.commonprefix([own[::-1], steps[::-1]]))
            return end, len(posixpath.commonprefix([own, steps])), -len(own)

        return max(candidates, key=likeness, default=None)

    def _named_like(self, meant: str) -> str | None:
        ending = f"/{posixpath.basename(meant)}"
        return self._nearest(meant, [path for path in self._files() if path.endswith(ending)])

    def _note(self, text: str) -> None:
        self.assumed[text.replace(f"{WORKSPACE}/", "")] = None

    def test(self, folder: str, file: str, name: str) -> tuple[str, str]:
        path, parts = posixpath.normpath(f"{folder}/{file}"), name_parts(name)
        word = re.split(r"\W", parts[0])[0]
        if path not in self.paths:
            if file == ANY_FILE:
                searches = map(self._files, _definitions(parts))
                found = self._nearest(path, next(filter(None, searches), []))
            else:
                found = self._named_like(path)
            if found:
                self._note(f"{parts[0] if file == ANY_FILE else file} is in {found}")
            path = found or path
        if name and len(parts) == 1 and path in self.paths and not self._is_at_top(path, word):
            # As after `-k`: a method of any class, perhaps without its device and dtype.
            name = f"*::{name}" if "[" in name else f"*::{name}*"
        return path, name

    def _is_at_top(self, path: str, word: str) -> bool:
        top = max((each for each in self._sources if path.startswith(f"{each}/")), key=len)
        repository, commit = self._sources[top]
        code = (repository.read(commit, path[len(top) + 1 :]) or b"").decode(errors="replace")
        names = f"{word}|{_DEVICE_SUFFIX.sub('', word)}"
        return bool(re.search(rf"(?m)^(async def|def|class) ({names})[(:]", code))

    def requirement_file(self, path: str) -> str | None:
        if path in self.paths:
            return path
        # Steps are often written from the wrong one of two nested repositories.
        inner = min((path.removeprefix(f"{top}/") for top in (WORKSPACE, *self._sources)), key=len)
        found = next((p for top in self._sources if (p := f"{top}/{inner}") in self.paths), None)
        self._note(
            f"{path} does not exist, so "
            + (f"{found} is used instead" if found else "it is left out")
        )
        return found
