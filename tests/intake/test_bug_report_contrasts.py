"""What a report names without meaning it: an old version, another system, another package."""

import pytest

from orchestrator.intake.bug_report import read_facts


def facts_of(text):
    facts = read_facts(f"Something is wrong\n\n{text}").printed()
    tests = [each["name"] or each["file"] for each in facts.pop("tests")]
    return facts | ({"tests": tests} if tests else {})


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("It fails after upgrading from torch 2.7.1 to torch 2.8.0.", {"torch": "2.8.0"}),
        ("It fails after going from torch 2.7.1 to 2.8.0.", {"torch": "2.8.0"}),
        ("We moved from Python 3.11 to 3.12.", {"python": "3.12"}),
        ("Downgrading to Python 3.11 helps. We use Python 3.12.", {"python": "3.12"}),
        ("It began between pytorch 1a2b3c4 and pytorch 9f8e7d6.", {}),
        ("Reverting pytorch commit 5d4e3f2 cures it.", {}),
        ("Only with torch 2.8.0, not torch 2.7.1 or Python 3.9.", {"torch": "2.8.0"}),
        ("torch 2.7.0 is OK, torch 2.8.0 is not.", {"torch": "2.8.0"}),
        ("Unlike on Linux, it crashes.", {}),
        ("It crashes on Windows but not on Linux.", {"os": "windows"}),
        ("Run with MKL_NUM_THREADS=1 there is no crash.", {}),
        ("The crash goes away with MKL_NUM_THREADS=1", {}),
        ("test_new fails. Unrelated to test_old, I think.", {"tests": ["test_new"]}),
        ("I get a fail for test_a and a skip for test_b.", {"tests": ["test_a"]}),
        (
            "Name: numpy\nVersion: 2.1.2\n---\nName: torch\nVersion: 2.9.1",
            {"torch": "2.9.1", "packages": {"numpy": "2.1.2"}},
        ),
        ("It needs at least torch 2.6.0. Python 3.9 is no longer supported.", {}),
        ("Not tested on macOS.\nMinimum driver version: 25.18.1", {}),
        ("SKIPPED [1] a.py:10: needs CUDA", {}),
        ("You get more by setting:\nexport TORCH_LOGS=all", {}),
        ("pip install torch==2.7.0\npip install torch==2.8.0\npython a.py", {"torch": "2.8.0"}),
        ("pip install torch==2.8.0\npython a.py\npip install torch==2.7.0", {"torch": "2.8.0"}),
        ("git checkout 1a2b3c4\ngit checkout 9f8e7d6", {"commits": {"pytorch": "9f8e7d6"}}),
        ("export ZE_A=1\nZE_A=2 python a.py", {"env": {"ZE_A": "2"}}),
        ("It will be fixed in torch 2.9.0.", {}),
        ("Package: libze1\nVersion: 1.21.9", {}),
        ("### Versions\nM2 Pro, macOS 15.3", {"os": "macos"}),
        (
            "py -3.12 test/run_test.py --include test_nn nn/test_init --verbose",
            {"python": "3.12", "tests": ["test/test_nn.py", "test/nn/test_init.py"]},
        ),
    ],
)
def test_only_the_failing_set_up_is_read(text, facts):
    assert facts_of(text) == facts
