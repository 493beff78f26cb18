"""The folders in which tests compile extensions and kernels."""

import os
import shutil
import time
from pathlib import Path

import pytest

from orchestrator.agent.compiler_caches import CompilerCaches
from support.compilers import KILLS_ITS_BUILD, NAMES, seen_caches
from support.project import THIS_PYTHON, TORCH, absent

EXTENSIONS, INDUCTOR, TRITON = NAMES

# The first build of each library stops with its output just created, as a slow linker would.
COMPILER = """
    #!/bin/sh
    for word; do [ "$before" = -o ] && output=$word; before=$word; done
    case $output in *.so)
        echo "$output" >> "$MARKS/linked"
        case $output in */inductor/*) kind=inductor;; *) kind=extension;; esac
        mkdir "$MARKS/$kind" 2>/dev/null && : > "$output" && exec sleep 600
    esac
    exec g++ "$@"
    """
COMPILES = """
    import ctypes, os, time
    from torch._inductor.codecache import CppCodeCache
    from torch.utils.cpp_extension import load_inline

    SOURCE = 'extern "C" int answer() { return 42; }'

    def test_extension():
        path = load_inline("answer", SOURCE, is_python_module=False, no_implicit_headers=True)
        assert ctypes.CDLL(path).answer() == 42

    def test_same_extension_meanwhile():
        while not os.path.exists(os.environ["MARKS"] + "/extension"):
            time.sleep(0.05)
        test_extension()

    def test_inductor():
        assert CppCodeCache.load_async(SOURCE, needs_vec_isa=False)().answer() == 42
    """


def taken(root, **variables):
    caches = CompilerCaches(str(root))
    caches.take(variables)
    return caches, variables


def written(folder, name, age=0):
    (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.utime(path, (time.time() - age,) * 2)
    return path


def test_only_triton_is_shared_at_once_and_a_released_folder_is_handed_on_whole(tmp_path):
    (caches, first), (_, second) = taken(tmp_path), taken(tmp_path)
    assert [first[name] == second[name] for name in NAMES] == [False, False, True]
    built = [written(first[EXTENSIONS], "a/a.so"), written(first[INDUCTOR], "b/b.so")]
    caches.release()
    assert taken(tmp_path)[1] == first and all(path.exists() for path in built)


def test_a_build_that_a_test_killed_is_removed_although_its_worker_left_in_order(tmp_path):
    caches, variables = taken(root := tmp_path / "[cache]")
    for name in ("cut/lock", "cut/cut.so", "whole/whole.so"):
        written(variables[EXTENSIONS], name)
    caches.release()
    taken(root)
    assert os.listdir(variables[EXTENSIONS]) == ["whole"]


def test_a_variable_that_is_set_stays_and_triton_follows_inductor(tmp_path):
    for name in (EXTENSIONS, TRITON):
        variables = taken(tmp_path, **{name: "mine"})[1]
        assert [variables[each] == "mine" for each in NAMES] == [each == name for each in NAMES]
    variables = taken(tmp_path, **{INDUCTOR: "mine"})[1]
    assert (variables[INDUCTOR], TRITON in variables) == ("mine", False)


@pytest.mark.parametrize("user", ["Jane Doe", "O'Neill"])
def test_inductor_gets_no_folder_in_which_it_could_not_compile(tmp_path, user):
    assert list(taken(tmp_path / user)[1]) == [EXTENSIONS]


def test_a_worker_starts_even_if_no_folder_can_be_made(tmp_path):
    caches, variables = taken(written(tmp_path, "file"))
    caches.keep()
    caches.release()
    assert Path(variables[EXTENSIONS]).is_relative_to(tmp_path)


def test_a_crash_costs_only_what_its_test_was_building(project):
    project.use_empty_cache()
    project.write("t/test_a.py", KILLS_ITS_BUILD)
    project.matrix()
    project.run("--workers", "1", "-k", "builds")
    ran = project.run("--workers", "1", "-k", "finds")
    assert ran.by_name("outcome") == {"test_finds_only_what_is_whole": "passed"}, ran
    (entry,) = (line for line in project.call("cache", "--json").lines)
    assert (entry["area"], entry["label"], entry["bytes"]) == ("compiled", "e", 10)
    project.call("cache", "prune", "--max-size", "0")
    assert not os.path.exists(entry["path"])


def test_forks_get_a_folder_each_and_the_matrix_and_the_suite_have_the_last_word(project):
    project.write(
        "t/test_a.py",
        f"""
        import glob, json, os, time, pytest
        os.environ["{TRITON}"] = "of the file"
        @pytest.mark.parametrize("n", "01")
        def test_it(n):
            with open(n + ".json", "w") as file:
                json.dump(dict(os.environ), file)
            while len(glob.glob("?.json")) < 2:
                time.sleep(0.02)
        """,
    )
    project.matrix(THIS_PYTHON | {"env": {EXTENSIONS: "of the matrix"}})
    assert project.run("--workers", "2").code == 0
    first, second = (seen_caches(project.path / "t" / f"{n}.json") for n in "01")
    assert first[::2] == second[::2] == ["of the matrix", "of the file"]
    assert first[1] != second[1] and Path(first[1]).is_relative_to(project.cache)
    shell = project.call("shell", "m.yaml", "--", "printenv", *NAMES).stdout.splitlines()
    assert shell[0] == "of the matrix" and Path(shell[1]).parents[1] == Path(first[1]).parents[1]


@pytest.mark.slow
@pytest.mark.usefixtures("torch_python")
def test_a_timeout_in_a_real_build_holds_up_no_other_worker_no_retry_and_no_later_run(
    project, tmp_path
):
    if not (shutil.which("ninja") and shutil.which("g++")):
        absent("ninja and g++ must be installed")
    (marks := tmp_path / "marks").mkdir()
    # torch does not quote the compiler's path.
    compiler = shutil.move(project.write("g++", COMPILER, executable=True), tmp_path)
    project.write("t/test_a.py", COMPILES)
    variables = {"CXX": compiler, "MARKS": str(marks), "HOME": str(tmp_path / "home")}
    preload = ["torch._inductor.codecache", "torch.utils.cpp_extension"]
    project.matrix(
        TORCH | {"env": variables | {"TORCH_NO_COMPILER_WRAPPER": 1}},  # as if ccache were absent
        {"tests": ["test_a.py"], "timeout": 20, "retries": 1, "preload": preload},
    )
    ran = project.run("--workers", "3")
    assert ran.by_name("verdict") == {
        "test_extension": "flaky",
        "test_same_extension_meanwhile": "ok",
        "test_inductor": "flaky",
    }, ran
    assert project.run("--workers", "1").code == 0
    linked = (marks / "linked").read_text()
    assert project.run("--workers", "1").code == 0
    assert (marks / "linked").read_text() == linked and not (tmp_path / "home").exists()
