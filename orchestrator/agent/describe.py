"""Prints what this interpreter is and what is installed for it, importing none of it.

Every use of an environment begins with this program, so it also removes cut bytecode.
"""

from __future__ import annotations

import importlib.metadata
import importlib.util
import json
import os
import platform
import re
import sys
import sysconfig

from .cut_bytecode import remove_cut


def main() -> None:
    if sys.pycache_prefix:
        remove_cut(sys.pycache_prefix)
    packages: dict[str, str] = {}
    torch_version_file = None
    for distribution in importlib.metadata.distributions():
        text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
        fields = dict(reversed(re.findall(r"^(Name|Version): *(\S+)", text[:4096], re.MULTILINE)))
        if len(fields) == 2:
            packages.setdefault(re.sub(r"[-_.]+", "-", fields["Name"]).lower(), fields["Version"])
    # Through the import system, which also finds a torch that is installed in development mode.
    if (torch := importlib.util.find_spec("torch")) and torch.origin:
        path = os.path.join(os.path.dirname(torch.origin), "version.py")
        if os.path.exists(path):
            with open(path, encoding="utf-8") as file:
                torch_version_file = file.read()
    description = {
        "executable": sys.executable,
        "version": platform.python_version(),
        "machine": platform.machine(),
        "glibc": platform.libc_ver()[1] if sys.platform == "linux" else "",
        "site_packages": sysconfig.get_path("purelib"),
        "scripts": sysconfig.get_path("scripts"),
        "packages": packages,
        "torch_version_file": torch_version_file,
    }
    print("\n" + json.dumps(description))
