"""Keeps the stacks that torch reads again and again, and gives it exactly the same values.

For every OpInfo sample, torch formats the stack once for each device runtime that has not started,
and its test helpers call `inspect.stack`. Only those modules get the cached functions. Tests and
dynamo still see Python's own.
"""

from __future__ import annotations

import inspect
import linecache
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from types import CodeType, FrameType, ModuleType
from typing import Any, Callable

from .fork_safety import TORCH_RUNTIMES

MAX_STACKS = 1000
_FORMAT_STACK, _STACK = traceback.format_stack, inspect.stack


_INSTALLED = tuple(
    os.path.join(folder, "")
    for folder in (os.path.dirname(__file__), *map(sysconfig.get_path, ("stdlib", "purelib")))
)


@dataclass
class _Entry:
    value: list[Any]
    codes: list[CodeType]
    """Kept, so that no other code can get their ids."""
    sources: dict[str, object]
    """What `linecache` had for each file."""
    own_sources: dict[str, object]
    """Those that are not installed."""
    test: int


class _Cache:
    """Values by the code and the instruction of every frame, while no source file has changed."""

    test = 0

    def __init__(self, compute: Callable[[list[FrameType]], list[Any]]) -> None:
        self._compute = compute
        self._entries: dict[tuple[int, ...], _Entry] = {}

    def get(self, top: FrameType) -> list[Any]:
        places: list[int] = []
        frame: FrameType | None = top
        while frame:
            places += id(frame.f_code), frame.f_lasti
            frame = frame.f_back
        if entry := self._entries.get(key := tuple(places)):
            # Looking at all files each time would be a third of an OpInfo test.
            is_checked, entry.test = entry.test == self.test, self.test
            for file, source in (entry.own_sources if is_checked else entry.sources).items():
                linecache.checkcache(file)
                if linecache.cache.get(file) is not source:
                    break
            else:
                return entry.value
            self._entries.pop(key, None)
        frames = _frames_from(top)
        value, codes = self._compute(frames), [each.f_code for each in frames]
        files = {code.co_filename for code in codes}
        sources: dict[str, object] = {file: linecache.cache.get(file) for file in files}
        if len(self._entries) >= MAX_STACKS:
            self._entries.clear()
        # A file that is absent now may be there the next time.
        if all(source or file.startswith("<") for file, source in sources.items()):
            own = {file: sources[file] for file in files if not file.startswith(_INSTALLED)}
            self._entries[key] = _Entry(value, codes, sources, own, self.test)
        return value


def begin_test() -> None:
    _Cache.test += 1


def _frames_from(frame: FrameType | None) -> list[FrameType]:
    frames = []
    while frame:
        frames.append(frame)
        frame = frame.f_back
    return frames


_texts = _Cache(lambda frames: _FORMAT_STACK(frames[0]))
_places = _Cache(lambda frames: [inspect.getframeinfo(frame) for frame in frames])


def format_stack(f: FrameType | None = None, limit: int | None = None) -> list[str]:
    frame = f or sys._getframe(1)
    if limit is not None or hasattr(sys, "tracebacklimit"):
        return _FORMAT_STACK(frame, limit)
    return list(_texts.get(frame))


def stack(context: int = 1) -> list[inspect.FrameInfo]:
    if context != 1:
        return inspect.getouterframes(sys._getframe(1), context)
    frames, infos = _frames_from(sys._getframe(1)), []
    for frame, place in zip(frames, _places.get(frames[0])):
        file, line, function, lines, index = place
        extra = vars(place) if sys.version_info >= (3, 11) else {}  # its `positions`
        infos.append(
            inspect.FrameInfo(frame, file, line, function, lines and list(lines), index, **extra)
        )
    return infos


def _with_cached(module: ModuleType, original: object, cached: object) -> ModuleType:
    """The module, but for one function, unless a test has patched that."""
    view = ModuleType(module.__name__)

    def attribute(wanted: str) -> object:
        value = getattr(module, wanted)
        return cached if value is original else value

    vars(view)["__getattr__"] = attribute
    return view


def install(torch_device: str | None) -> None:
    """In those of torch's modules that have been imported."""
    torch = vars(sys.modules.get("torch", sys))
    runtimes: Iterable[object] = map(torch.get, [*TORCH_RUNTIMES, torch_device or ""])
    for runtime in runtimes:
        if isinstance(runtime, ModuleType) and vars(runtime).get("traceback") is traceback:
            vars(runtime)["traceback"] = _with_cached(traceback, _FORMAT_STACK, format_stack)
    helpers = sys.modules.get("torch.testing._internal.common_utils")
    if helpers and vars(helpers).get("inspect") is inspect:
        vars(helpers)["inspect"] = _with_cached(inspect, _STACK, stack)
