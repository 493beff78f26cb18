"""Two real runs that several files read. A test copies a run before it changes it."""

import pytest

from support.project import THIS_PYTHON, Project

TESTS = """
    import os, pathlib

    def test_ok(): pass
    def test_new(): assert 0
    def test_known(): raise NotImplementedError
    def test_other_cause(): raise MemoryError
    def test_other_message(): raise KeyError("b")
    def test_fixed(): pass
    def test_flaky_fails(): assert 0
    def test_flaky_passes(): pass
    def test_skip(): os.abort()
    def test_elsewhere(): assert 0
    def test_own_pattern(): raise RuntimeError("the card melted")
    def test_second_try():
        mark = pathlib.Path("mark")
        assert mark.exists() or mark.touch()
"""
RULES = """
    extends: common.yaml
    rules:
      - {tests: ["*::test_known", "*::test_other_cause"], expect: fail, cause: not-implemented}
      - {tests: "*::test_other_message", expect: fail, message: "KeyError: 'a'"}
      - {tests: ["*::test_fixed", "*::test_flaky_*", "*::test_skip"], expect: fail}
      - {tests: "*::test_flaky_*", expect: flaky}
      - {tests: "*::test_elsewhere", expect: skip, when: {backend: xpu}}
    causes: {environment: card melted}
"""


@pytest.fixture(scope="session")
def judged(tmp_path_factory, shared_cache):
    project = Project(tmp_path_factory.mktemp("judged") / "project", shared_cache)
    project.write("t/test_a.py", TESTS)
    project.write("known.yaml", RULES)
    project.write(
        "common.yaml", "rules:\n- {tests: test_a.py::test_skip, expect: skip, reason: it aborts}"
    )
    project.write("platform.txt", "test_a.py::test_ok")
    platform = {"file": "platform.txt", "when": {"python": "<3"}}
    project.matrix(suite={"expectations": ["known.yaml", platform], "retries": 1})
    return project.run()


FALLING_BACK = """
    import os, sys, warnings

    def call(op):
        if os.environ["FALL"] == "0":
            raise NotImplementedError(op)
        if os.environ["NAME_THEM"]:
            warnings.warn(f"The operator '{op} on the XPU backend is falling back to run on the CPU.")

    def test_histc(): call("aten::histc")
    def test_both(): call("aten::histc"), call("aten::abs.out")
    def test_native(): pass
    def test_avx2(): assert os.environ["ISA"] != "avx2"
    def test_dialects():
        os.write(2, b"The operator 'aten::a' is not currently supported on the NPU backend and will fall back to run on the CPU.")
        print("--[aten::b]: dipu_fallback\\nhost does my::c", file=sys.stderr)
"""


@pytest.fixture(scope="session")
def crossed(tmp_path_factory, shared_cache):
    project = Project(tmp_path_factory.mktemp("crossed") / "project", shared_cache)
    project.write("t/test_a.py", FALLING_BACK)
    backend = {
        "fallback": {"on": {"FALL": 1}, "off": {"FALL": 0}},
        "fallback_debug": {"NAME_THEM": 1},
        "fallback_messages": r"host does (\S+)",
        "fallback_caveat": "toy names an operator once",
    }
    axes = {"fallback": ["off", "on"], "env.ISA": ["avx2", "avx512"]}
    project.matrix(THIS_PYTHON | {"backend": "toy"}, backends={"toy": backend}, axes=axes)
    return project.run()
