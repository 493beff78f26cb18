"""Runs benchmarks and prints their table: `python benchmarks/run.py [NAME ...]`.

A benchmark is a file in this folder with `measure(scratch)`, which returns rows of what was
measured, the figure, the target, and whether the target holds.
"""

import importlib
import sys
import tempfile
from pathlib import Path


def main(chosen: list[str]) -> int:
    files = sorted(Path(__file__).parent.glob("*.py"))
    names = [file.stem for file in files if "\ndef measure(" in file.read_text(encoding="utf-8")]
    if unknown := set(chosen) - set(names):
        sys.exit(f"no benchmark is called {', '.join(unknown)}; choose from {', '.join(names)}")
    missed = 0
    print("| work | measured | target | holds |\n|---|---|---|---|", flush=True)
    for name in chosen or names:
        with tempfile.TemporaryDirectory(prefix=f"{name}-") as scratch:
            for what, figure, target, holds in importlib.import_module(name).measure(Path(scratch)):
                print(f"| {what} | {figure} | {target} | {'yes' if holds else 'NO'} |", flush=True)
                missed += not holds
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
