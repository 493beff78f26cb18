"""From a lock to the first result in a new torch environment, beside nox with venv and pip."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from contest import Contest, Row, faster, timed

NOXFILE = """\
import nox

@nox.session(venv_backend="venv")
def tests(session):
    session.install(*{pins})
    session.run("pytest", "-q", "t")
"""


def measure(scratch: Path) -> Iterator[Row]:
    contest = Contest(scratch, {"torch": "2.13.0", "packages": ["numpy"]})
    contest.write("t/test_one.py", "import torch\ndef test_sum(): assert torch.ones(3).sum() == 3")
    suite = {"dir": "t", "tests": ["test_one.py"]}
    contest.matrix(suite)
    contest.orchestrate("lock", "m.yaml")
    (entry,) = json.loads((scratch / "m.lock").read_bytes())["cells"]["e"].values()
    pins = [f"{name}=={each['version']}" for name, each in entry["lock"]["packages"].items()]
    contest.write("noxfile.py", NOXFILE.format(pins=pins))
    # Neither side has anything cached: no download, no unpacked wheel and no bytecode.
    contest.variables["ORCHESTRATOR_CACHE_DIR"] = str(scratch / "empty")
    contest.variables["UV_CACHE_DIR"] = str(scratch / "empty-uv")
    contest.variables["PIP_CACHE_DIR"] = str(scratch / "empty-pip")
    ours = contest.ours(suite)
    nox = timed([sys.executable, "-m", "nox"], scratch, contest.variables)
    nox.outcomes = Counter(passed=nox.output.count("1 passed"))
    yield faster("a new torch environment, up to its first result", ours, "nox with pip", nox, 4)
