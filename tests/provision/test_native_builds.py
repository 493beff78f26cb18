"""Builds with real compilers, ccache and CMake, of a source that has another inside it."""

import re
import shutil

import pytest

from support.native_sources import REPORTS_THE_VALUE, kernel, outer_files
from support.packages import Repo
from support.project import ROOT, absent


@pytest.fixture
def ops(project, wheels, repo, tmp_path):
    """On a pull request's branch whose kernel gives 2. The outer source pins one that gives 1."""
    if lacking := [name for name in ("cc", "ccache", "cmake", "ninja") if not shutil.which(name)]:
        absent(f"{' and '.join(lacking)} must be installed")
    project.use_empty_cache()
    project.variables = {n: v for n, v in project.variables.items() if "CCACHE_" not in n}
    ops = Repo(tmp_path / "ops")
    others = dict.fromkeys((".github/README", "docs/README", "test/sycl/README"), "")
    repo.commit(outer_files(ops.commit(kernel(1) | others)))
    ops.commit({"docs/README": "main has moved on"})
    ops.git("checkout", "-q", "-b", "pull")
    ops.commit(kernel(2) | {"test/test_a.py": REPORTS_THE_VALUE})
    ops.git("checkout", "-q", "main")
    return ops


def push(ops, files):
    ops.git("checkout", "-q", "pull")
    ops.commit(files)
    ops.git("checkout", "-q", "main")


def write_matrix(project, repo, ops, **pytorch):
    """The shipped definition, without what needs oneAPI, a device or an index."""
    environment = {"extends": str(ROOT / "environments" / "xpu-source.yaml"), "backend": "cpu"}
    environment |= dict.fromkeys(("python", "packages", "requirements", "activate"))
    environment["sources"] = {
        "pytorch": {"url": str(repo.path), **pytorch},
        "torch-xpu-ops": {"url": str(ops.path), "commit": "pull"},
    }
    project.matrix(environment, {"source": "torch-xpu-ops", "dir": "test"})


def test_the_shipped_definition_builds_the_chosen_kernels_and_only_what_changed(project, repo, ops):
    write_matrix(project, repo, ops)
    first = project.run()
    assert first.by_name("message") == {"test_it": "Exception: 2"}, first
    assert "ccache hits: 0 of" in first.stderr

    push(ops, {"test/test_b.py": "def test_new(): pass"})
    repo.commit({"test/README": "changed"})
    tests_only = project.run()
    assert tests_only.by_name("outcome") == {"test_it": "failed", "test_new": "passed"}
    assert "building" not in tests_only.stderr, tests_only

    push(ops, kernel(3))
    changed = project.run()
    assert changed.by_name("message")["test_it"] == "Exception: 3"
    hits, objects = map(int, re.search(r"ccache hits: (\d+) of (\d+)", changed.stderr).groups())
    assert hits == objects - 1 > 0  # CMake's own trials count too
    # The two environments share the bytecode of their packages, but not that of their wheels.
    for module, files in (("_pytest/main", 1), ("built", 2)):
        compiled = list(project.cache.glob(f"bytecode/**/environments/**/{module}.*.pyc"))
        assert (len(compiled), len({each.stat().st_ino for each in compiled})) == (2, files)


def test_a_build_that_checks_the_pinned_kernels_out_fails_and_leaves_no_wheel(project, repo, ops):
    write_matrix(project, repo, ops, build="python -m build")
    ran = project.run()
    pinned, locked = ((repo.path / "third_party/xpu.txt").read_text(), ops.git("rev-parse", "pull"))
    said = f"left torch-xpu-ops at {pinned[:12]}, but {locked[:12]} is locked"
    assert (ran.code, said in ran.stderr, ran.results) == (3, True, []), ran
    assert list(project.cache.glob("builds/*/*.whl")) == []


def test_a_plain_compiler_call_is_cached_and_finds_the_other_checkouts(project, repo, ops):
    source = "{workspace}/ops/src/kernel.c"
    build = (
        f'cc -c value.c && cc -c "{source}" && mkdir out dist && cc -shared *.o -o out/libbuilt.so'
    )
    sources = {
        "r": {"url": str(repo.path), "build": f"{build} && python pack.py"},
        "ops": {"url": str(ops.path), "commit": "pull"},
    }
    project.matrix({"sources": sources}, {"source": "ops", "dir": "test"})
    assert "ccache hits: 0 of 2" in project.call("shell", "m.yaml", "--", "true").stderr
    repo.commit({"value.c": "int kernel(void);\nint value(void) { return -kernel(); }"})
    ran = project.run()
    assert ran.by_name("message") == {"test_it": "Exception: -2"}, ran
    assert "ccache hits: 1 of 2" in ran.stderr
