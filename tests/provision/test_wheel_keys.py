"""Which commits and settings share a wheel."""

import pytest

from orchestrator.model.lock import Lock
from orchestrator.pipeline.matrices import open_matrix
from orchestrator.provision.wheel_keys import build_identities
from support.packages import Repo

PLATFORM = {"os": "linux", "arch": "x86_64", "python": "3.11"}
FILES = ("setup.py", "src/a.c", "src/notes/a", "src2/a.c", "test/test_a.py", "test/native/a.c")


@pytest.fixture
def said():
    return []


@pytest.fixture
def identity(project, repo, said, monkeypatch):
    """Of the source r, at the newest commit of each repository."""
    monkeypatch.setenv("ORCHESTRATOR_CACHE_DIR", str(project.cache))
    repo.commit(dict.fromkeys(FILES, ""))

    def identify(inputs, other=None, **environment):
        repos = {"r": (repo, {"build": "make $MINE", "build_inputs": inputs})}
        repos |= {"other": other} if other else {}
        sources = {name: {"url": str(each.path), **keys} for name, (each, keys) in repos.items()}
        commits = {name: each.git("rev-parse", "HEAD") for name, (each, _) in repos.items()}
        [cell] = open_matrix(project.matrix({"sources": sources, **environment})).cells
        lock = Lock(platform=PLATFORM, commits=commits)
        return build_identities(cell, lock, project.path, False, said.append)["r"]

    return identify


@pytest.mark.parametrize(
    ("inputs", "built_for"),
    [
        ([], FILES),
        (["src/", "setup.py"], FILES[:3]),
        (["src", "!src/notes"], ["src/a.c"]),
        (["!test"], FILES[:4]),
        (["!test", "test/native"], [*FILES[:4], "test/native/a.c"]),
    ],
    ids=str,
)
def test_only_a_change_to_an_input_is_built(identity, repo, said, inputs, built_for):
    last, built = identity(inputs), []
    for file in FILES:
        repo.commit({file: "changed"})
        built += [file] if last != (last := identity(inputs)) else []
    assert (built, said) == (list(built_for), [])


def test_an_input_that_is_added_renamed_or_made_executable_is_built(identity, repo):
    seen = [identity("src")]
    for change in (
        lambda: (repo.path / "src/b.c").touch(),
        lambda: repo.git("mv", "src/b.c", "src/c.c"),
        lambda: (repo.path / "src/c.c").chmod(0o755),
    ):
        change()
        repo.commit({})
        seen.append(identity("src"))
    assert len(set(seen)) == 4


@pytest.mark.parametrize(
    ("inputs", "warning"),
    [(["src", "scr"], "so every commit is built"), (["!scr"], "so that entry excludes nothing")],
)
def test_a_misspelt_path_is_named_and_hides_no_change(identity, repo, said, inputs, warning):
    before = identity(inputs)
    commit = repo.commit({"src2/a.c": "changed"})
    assert identity(inputs) != before
    assert f"r has no scr at {commit[:12]}, {warning}" in said[-1]


@pytest.mark.parametrize(
    ("keys", "built_for"),
    [
        ({"path": "r/inner"}, ["src/a.c", "test/a.py"]),
        ({"path": "r/inner", "build_inputs": "src"}, ["src/a.c"]),
        ({}, []),
        ({"build_inputs": "src"}, ["src/a.c"]),
    ],
    ids=["nested", "nested with inputs", "beside", "beside with inputs"],
)
def test_another_source_counts_by_its_own_inputs(identity, tmp_path, keys, built_for):
    (other := Repo(tmp_path / "other")).commit({"src/a.c": ""})
    last, built = identity("src", (other, keys)), []
    for file in ("src/a.c", "test/a.py"):
        other.commit({file: "changed"})
        built += [file] if last != (last := identity("src", (other, keys))) else []
    assert built == built_for


def test_only_variables_that_a_build_reads_are_built_anew(identity):
    names = ["CXXFLAGS", "USE_XPU", "TORCH_XPU_ARCH_LIST", "MINE", "MAX_JOBS", "PYTORCH_TEST_SEED"]
    plain = identity("src")
    assert [name for name in names if identity("src", env={name: "1"}) != plain] == names[:4]


@pytest.mark.parametrize(("path", "said"), [("src/*.c", "the pattern"), ("!../a", "stays inside")])
def test_a_path_that_cannot_name_an_input_is_refused(project, path, said):
    project.matrix({"sources": {"r": {"url": ".", "install": True, "build_inputs": [path]}}})
    ran = project.call("lock", "m.yaml")
    assert (ran.code, said in ran.stderr) == (2, True), ran
