"""Installs programs from conda-forge without a conda binary: `conda_tools.py PREFIX NAME...`."""

import sys
from pathlib import Path

from orchestrator.model.lock import Platform
from orchestrator.system import conda, this_machine

prefix, *names = sys.argv[1:]
platform = Platform(os=this_machine.OS, arch=this_machine.ARCH, python=this_machine.PYTHON)
packages = conda.solve(names, ["conda-forge"], platform, Path.cwd(), offline=False)
conda.install(packages, Path(prefix), Path.cwd(), offline=False)
