"""Packages that are built from a source."""

import shutil

import pytest

from support.packages import Repo, make_wheel
from support.sources import BUILDABLE


@pytest.mark.parametrize(
    "how",
    [
        {"install": True},
        {"build": "mkdir dist; python -c 'import backend; backend.build_wheel(\"dist\")'"},
    ],
    ids=["install", "build"],
)
def test_a_source_is_built_once_for_its_commits_nested_ones_included(
    project, wheels, repo, tmp_path, how
):
    project.use_empty_cache()
    inner = Repo(tmp_path / "inner")
    repo.commit(BUILDABLE)
    project.write("t/test_a.py", "import built\ndef test_it():\n    raise Exception(built.VALUE)")
    commits = {value: inner.commit({"value": value}) for value in "ab"}
    for value, is_built in (("a", True), ("b", True), ("a", False)):
        shutil.rmtree(project.cache / "environments", ignore_errors=True)
        nested = {"url": str(inner.path), "commit": commits[value], "path": "r/inner"}
        project.matrix({"sources": {"r": {"url": str(repo.path), **how}, "inner": nested}})
        ran = project.run()
        assert ran.by_name("message") == {"test_it": f"Exception: {value}"}, ran
        assert ("building the source" in ran.stderr) == is_built


@pytest.mark.parametrize("text", ["[project", "project = 1", "build-system.requires = 1"])
def test_a_source_with_a_broken_pyproject_is_named(project, repo, text):
    repo.commit({"pyproject.toml": text})
    project.matrix({"sources": {"r": {"url": str(repo.path), "install": True}}})
    ran = project.call("lock", "m.yaml")
    assert (ran.code, "the pyproject.toml of r is not valid" in ran.stderr) == (3, True), ran


@pytest.mark.parametrize(
    ("build", "said"),
    [("echo no compiler; exit 1", "no compiler"), ("true", "left no wheel in dist/")],
)
def test_a_source_that_cannot_be_built_fails_every_run(project, wheels, repo, build, said):
    project.write("t/test_a.py", "def test_it(): pass")
    repo.commit({"pyproject.toml": "[build-system]\nrequires = []"})
    project.matrix({"sources": {"r": {"url": str(repo.path), "build": f"({build})"}}})
    first, second = project.run(), project.run()
    assert [(ran.code, said in ran.stderr) for ran in (first, second)] == [(3, True)] * 2
    assert "an earlier build did not finish" in second.stderr


def test_what_a_build_installs_reaches_the_tests_with_a_warning(project, wheels, repo):
    wheel = make_wheel(wheels, "helper", "1")
    script = f"""
        import os, site, zipfile, backend
        zipfile.ZipFile({str(wheel)!r}).extractall(site.getsitepackages()[0])
        os.mkdir("dist")
        backend.build_wheel("dist")
        """
    repo.commit(BUILDABLE | {"inner/value": "", "build.py": script})
    project.write("t/test_a.py", "def test_it(): import built, helper")
    project.matrix({"sources": {"r": {"url": str(repo.path), "build": "python build.py"}}})
    ran = project.run()
    assert (ran.code, "installs helper==1, which the lock does not include" in ran.stderr) == (
        0,
        True,
    ), ran
