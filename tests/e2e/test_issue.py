"""`issue`, and `repro` on the text that it writes."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from support.packages import make_wheel
from support.project import THIS_PYTHON

BAD = "test_a.py::TestA::test_bad[it's `$(x)` <b>]"
TESTS = """
    import os, sys, lib, pytest
    class TestA:
        @pytest.mark.parametrize("word", ["it's `$(x)` <b>"])
        def test_bad(self, word):
            assert "early" in sys.modules
            raise ValueError(f"lib {lib.__version__} with {os.environ['WHY']}\\n```\\n@someone")
"""


def bodies(project, *arguments):
    ran = project.call("issue", *arguments, "--json")
    assert ran.code == 0, ran
    return [each["body"] for each in ran.lines]


@pytest.mark.parametrize("home", ["source", "local"])
def test_a_failure_goes_from_run_to_text_to_an_empty_cache_and_to_plain_steps(
    project, wheels, repo, home
):
    make_wheel(wheels, "lib", "1.0", {"early.py": ""})
    environment = {"packages": "lib", "env": {"WHY": "a $b 'c'"}}
    if home == "source":
        repo.commit({"t/test_a.py": TESTS})
        environment["sources"] = {"r": {"url": str(repo.path), "path": "outer/r"}}
    else:
        project.write("t/test_a.py", TESTS)
    project.matrix(
        environment, {"preload": "early"} | ({"source": "r"} if home == "source" else {})
    )
    first = project.run()
    text = project.call("issue", "run1").stdout
    make_wheel(wheels, "lib", "2.0")
    repo.commit({"t/test_a.py": ""})
    shutil.rmtree(project.path / "t", ignore_errors=True)
    project.use_empty_cache()

    refused = project.call("repro", "-", stdin=text)
    assert (refused.code, "--trust" in refused.stderr, project.cache.exists()) == (2, True, False)
    project.write("issue.md", b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    again = project.call("repro", "issue.md", "--trust", "--out", "again", folder="again")
    assert (again.code, again.by_id("message")) == (1, first.by_id("message")), again
    assert again.record["locks"] == first.record["locks"]

    script = re.search(r"(?s)\n(`{3,})bash\n(.*?)\n\1\n", text)[2]
    (empty := project.path / "empty").mkdir()
    path = os.pathsep.join([os.path.join(sys.base_prefix, "bin"), os.environ["PATH"]])
    plain = subprocess.run(
        ["bash", "-c", script],
        cwd=empty,
        env=project.variables | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert plain.returncode == 1, plain
    assert "ValueError: lib 1.0 with a $b 'c'" in plain.stdout and "1 failed" in plain.stdout


def test_each_group_gets_a_report_whose_cases_mark_its_tests_as_known(project, repo):
    code = "class TestA:\n    def test_a(self): 1/0\n    def test_b(self): 2/0\ndef test_c(): [][0]"
    repo.commit({"t/test_a.py": code, "t/test_b.py": "import absent"})
    environment = THIS_PYTHON | {"sources": {"r": {"url": str(repo.path)}}}
    project.matrix(environment, {"source": "r"})
    project.run()
    reports = bodies(project, "run1")
    assert len(reports) == 3
    assert "Cases:\ns,t.test_a.TestA,test_a\ns,t.test_a.TestA,test_b\n" in reports[0]
    assert len(bodies(project, "run1", "--test", "test_a.py::test_c")) == 1
    project.write("cases.txt", "\n".join(reports))
    project.matrix(environment, {"source": "r", "expectations": "cases.txt"})
    assert set(project.run().by_id("verdict").values()) == {"known"}
    assert bodies(project, "run2") == []


@pytest.mark.slow
def test_a_huge_failure_fits_githubs_limit_and_still_runs(project):
    code = "import pytest\n@pytest.mark.parametrize('n', range(600))\ndef test_" + "a" * 100
    project.write("t/test_a.py", code + "(n): raise ValueError('é' * (50_000 if n < 3 else 1_000))")
    for number in range(30):
        project.write(f"t/helper_{number}.py", "#" * 2000 + "\n")
    project.matrix()
    project.run()
    record = json.loads((project.path / "run1/run.json").read_bytes())
    for name, package in record["locks"]["e"]["packages"].items():
        package["hashes"] = [hashlib.sha256(f"{name}{n}".encode()).hexdigest() for n in range(70)]
    project.write("run1/run.json", json.dumps(record))
    text = project.call("issue", "run1").stdout
    assert len(text.encode()) <= 65_536 and "further cases did not fit" in text
    assert project.call("repro", "-", "--trust", stdin=text).code == 1


@pytest.mark.slow
def test_verify_finds_the_order_and_says_what_it_saw(project):
    code = "state = []\ndef test_a(): pass\ndef test_b(): state.append(1)\ndef test_c(): assert not state"
    project.write("t/test_a.py", code)
    project.matrix()
    project.run("--workers", "1")
    (body,) = bodies(project, "run1", "--verify")
    assert "Reproduced" in body and "pytest test_a.py::test_b test_a.py::test_c\n" in body
    project.write("t/test_a.py", code.replace("not state", "1"))
    assert "Not reproduced" in bodies(project, "run1", "--verify")[0]
