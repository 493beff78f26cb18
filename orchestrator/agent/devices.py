"""Asks the environment's torch about a device: `main.py devices NAME` exits 0 if it works."""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import gc
import importlib
import sys
from typing import Any

from .protocol import DEVICE_NAME


def sees_device(torch: Any, name: str) -> bool:
    runtime = getattr(torch, name, None)
    # An out-of-tree back end has no module until the suite itself imports it.
    return not hasattr(runtime, "is_available") or bool(runtime.is_available())  # type: ignore[union-attr]


def still_works(name: str) -> bool | None:
    """Whether this process can still use the device. None if it has not started the runtime.

    It only copies, so that no kernel is compiled and no fallback is reported.
    """
    torch: Any = sys.modules.get("torch")
    runtime: Any = vars(torch).get(name) if torch else None
    try:
        if not getattr(runtime, "is_initialized", bool)():
            return None
        getattr(runtime, "synchronize", bool)()
        return bool(torch.ones(1, dtype=torch.uint8, device="cpu").to(name).cpu().item() == 1)
    except Exception:
        return False


def main() -> None:
    name, timeout, *modules = sys.argv[2:]
    del sys.argv[1:]
    faulthandler.dump_traceback_later(float(timeout), exit=True)
    # Collecting what the imports leave would take a third of the time, much of it at exit.
    gc.disable()
    atexit.register(gc.freeze)
    torch = importlib.import_module("torch")
    if not hasattr(torch, name):
        for module in modules:
            importlib.import_module(module)
    if not sees_device(torch, name):
        sys.exit(f"torch {torch.__version__} sees no {name} device")
    if (torch.ones(4, device=name) * 2).sum().item() != 8:
        sys.exit(f"the {name} device computes wrong results")
    with contextlib.suppress(Exception):  # not every back end can tell
        print(f"\n{DEVICE_NAME}{getattr(torch, name).get_device_name()}")
