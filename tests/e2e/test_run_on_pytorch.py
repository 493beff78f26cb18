"""PyTorch's own tests, under its own conftest.py, get the ids and outcomes of plain pytest."""

import json
import shutil
from collections import Counter

import pytest

from support.docker import APT_SOURCES
from support.project import absent
from support.pytorch_tests import ENVIRONMENT, download_tests

pytestmark = pytest.mark.slow

# For each file: a choice of its tests, and how many of them must pass. Most tests that start a new
# interpreter or a compiler are left out for their cost, and `large_input` for its memory.
FILES = {
    "test_ops.py": ("_cumsum_ or _log_softmax_cpu", 120),
    "test_reductions.py": ("(_amax_ or _nansum_ or test_mode) and not large_input", 450),
    # `force_backend` passes only after the other one has imported inductor.
    "dynamo/test_decorators.py": ("not (with_graph_input or force_backend)", 22),
    # After a broadcast between ranks, torch 2.6 sometimes deadlocks as it destroys the group.
    "distributed/test_c10d_gloo.py": ("test_send_recv_all_to_all or ReducerTest", 7),
    "test_multiprocessing.py": (
        "not (fd_sharing or fs_sharing or _pool or spawn or meta_simple or integer_parameter)",
        16,
    ),
}
SELECT = " or ".join(
    f"({file.rpartition('/')[2]} and ({choice}))" for file, (choice, _) in FILES.items()
)
# Its four ranks each import torch. It must pass, so plain pytest need not run it too.
WITH_RANKS = "distributed/test_c10d_gloo.py::ProcessGroupGlooTest::test_send_recv_all_to_all"
# A plugin for plain pytest. A test has a report for each phase and for each subtest.
RECORDER = """
    import json, os
    ORDER = ["passed", "skipped", "xfailed", "failed"]
    outcomes = {}

    def pytest_runtest_logreport(report):
        outcome = "xfailed" if report.skipped and hasattr(report, "wasxfail") else report.outcome
        id = report.nodeid.removeprefix("test/")
        outcomes[id] = max(outcomes.get(id, outcome), outcome, key=ORDER.index)

    def pytest_sessionfinish():
        with open(os.environ["OUTCOMES"], "w") as file:
            json.dump(outcomes, file)
    """


def under_plain_pytest(project, file):
    """In a process of its own, as PyTorch runs each file."""
    record = project.path / f"{file.replace('/', '-')}.json"
    variables = [f"OUTCOMES={record}", f"PYTHONPATH={project.path / 'plugins'}"]
    select = f"({SELECT}) and not {WITH_RANKS.rpartition(':')[2]}"
    command = ["env", *variables, "pytest", "-p", "recorder", "-k", select, file]
    ran = project.call("shell", "m.yaml", "--", *command)
    assert record.exists(), ran
    return json.loads(record.read_bytes())


def test_ids_and_outcomes_are_those_of_plain_pytest(project):
    if not (shutil.which("apt-get") and APT_SOURCES.exists()):
        absent("PyTorch's tests come from Debian's mirror, which this host does not name")
    download_tests(project.path)
    project.write("plugins/recorder.py", RECORDER)
    suite = {"dir": "test", "tests": list(FILES), "select": SELECT, "preload": ["torch"]}
    # Dynamo's tests leave state behind, so they keep pytest's order.
    project.matrix(
        ENVIRONMENT | {"env": {"OMP_NUM_THREADS": 1, "GLOO_SOCKET_IFNAME": "lo"}},
        suite | {"files": {"dynamo/*": {"workers": 1}}},
    )
    assert (locked := project.call("lock", "m.yaml")).code == 0, locked
    ran = project.run("--workers", "2")
    theirs = {WITH_RANKS: "passed"}
    for file in FILES:
        theirs |= under_plain_pytest(project, file)
    assert ran.by_id("outcome") == theirs, ran
    assert ran.code == int("failed" in theirs.values()), ran
    passed = Counter(id.partition("::")[0] for id in theirs if theirs[id] == "passed")
    assert {file: passed[file] for file, (_, least) in FILES.items() if passed[file] < least} == {}
    assert {"skipped", "xfailed"} <= set(theirs.values())
