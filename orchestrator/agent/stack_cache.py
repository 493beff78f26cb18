"""Keeps the stacks that torch reads again and again, and gives it exactly the same values.

For every OpInfo sample, torch formats the stack once for each device runtime that has not started,
and its test helpers call `inspect.stack`. Only those modules get the cached functions. Tests and
dynamo still see Python's own.
"""

from __future__ import annotations

import inspect
import linecache
import sys
import traceback
from collections.abc import Hashable, Iterable
from types import CodeType, FrameType, ModuleType
from typing import Any, Callable

from .fork_safety import TORCH_RUNTIMES

MAX_STACKS = 1000
_FORMAT_STACK, _STACK = traceback.format_stack, inspect.stack


class _Cache:
    """Values by the code and the instruction of every frame, while no source file has changed."""

    def __init__(self, compute: Callable[[list[FrameType]], list[Any]]) -> None:
        self._compute = compute
        # The code objects are kept, so that no other can get their ids.
        self._entries: dict[Hashable, tuple[list[Any], dict[str, object], list[CodeType]]] = {}

    def get(self, frames: list[FrameType]) -> list[Any]:
        key = tuple([(id(frame.f_code), frame.f_lasti) for frame in frames])
        if entry := self._entries.get(key):
            for file, source in entry[1].items():
                linecache.checkcache(file)
                if linecache.cache.get(file) is not source:
                    break
            else:
                return entry[0]
        value, codes = self._compute(frames), [frame.f_code for frame in frames]
        sources = {code.co_filename: linecache.cache.get(code.co_filename) for code in codes}
        if len(self._entries) >= MAX_STACKS:
            self._entries.clear()
        # A file that is absent now may be there the next time.
        if all(source or file.startswith("<") for file, source in sources.items()):
            self._entries[key] = value, dict(sources), codes
        return value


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
    return list(_texts.get(_frames_from(frame)))


def stack(context: int = 1) -> list[inspect.FrameInfo]:
    if context != 1:
        return inspect.getouterframes(sys._getframe(1), context)
    frames, infos = _frames_from(sys._getframe(1)), []
    for frame, place in zip(frames, _places.get(frames)):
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
