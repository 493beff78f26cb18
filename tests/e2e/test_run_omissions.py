"""`run` and `resume` say what they left out, and never take it for a result."""

import pytest

from support.project import THIS_PYTHON

PASSES = "def test_ok(): pass"


def test_every_report_names_the_files_that_gave_no_test(project):
    project.write(
        "t/conftest.py",
        """
        def pytest_collection_modifyitems(config, items):
            told = [each for each in items if "told" in each.nodeid]
            config.hook.pytest_deselected(items=told)
            items[:] = [each for each in items if each not in told and "gone" not in each.name]
        """,
    )
    for name in ("empty", "expected"):
        project.write(f"t/test_{name}.py", "")
    project.write("t/test_told.py", PASSES)
    project.write("t/test_some.py", f"{PASSES}\ndef test_gone(): pass")
    project.write("t/test_filtered.py", "def test_slow(): pass")
    project.matrix(suite={"may_be_empty": ["test_expected.py"], "select": "not slow"})
    ran = project.run("--shard", "1/1")
    merged = project.call("merge", ran.folder, "--out", "merged", folder="merged")
    assert (merged.code, "No test was found in 2 files." in merged.stdout) == (0, True), merged
    files = [merged.folder / name for name in ("summary.md", "report.html", "junit/e.xml")]
    for text in (ran.stdout, *(file.read_text() for file in files)):
        for words in ("test_empty.py", "test_told.py (all its", "test_some.py (1 of its"):
            assert words in text
        assert "test_expected.py" not in text and "test_filtered.py" not in text


@pytest.mark.slow
def test_a_suite_that_shrank_is_in_the_verdict_of_run_and_of_compare(project):
    tests = "import pytest\n@pytest.mark.parametrize('n', range({}))\ndef test_it(n): pass"
    project.write("t/test_a.py", tests.format(91))
    project.matrix()
    first = project.run()
    project.write("t/test_a.py", tests.format(1))
    second = project.run("--baseline", first.folder)
    compared = project.call("compare", first.folder, second.folder)
    for ran, start in ((second, "Passed"), (compared, "No newly")):
        (verdict,) = [line for line in ran.stdout.splitlines() if line.startswith(start)]
        assert "Suite s in cell e shrank from 91 tests to 1" in verdict


def test_a_test_is_skipped_only_if_all_its_subtests_are(project):
    project.write(
        "t/test_a.py",
        """
        import unittest
        class T(unittest.TestCase):
            def each(self, *skips):
                for skip in skips:
                    with self.subTest():
                        if skip: self.skipTest("no device")
            def test_all(self): self.each(True, True)
            def test_some(self): self.each(True, False)
        """,
    )
    project.matrix()
    assert project.run().by_name("outcome") == {"T::test_all": "skipped", "T::test_some": "passed"}


def test_a_test_that_ends_after_its_time_is_up_has_timed_out(project):
    project.write("t/test_a.py", "import time\ndef test_it(): time.sleep(3.2)")
    project.matrix(suite={"timeout": 3})
    assert project.run().by_name("outcome") == {"test_it": "timeout"}


def test_resume_names_a_test_file_that_is_gone(project):
    project.write("t/test_a.py", "def test_bad(): assert 0")
    file = project.write("t/test_b.py", PASSES)
    project.matrix()
    ran = project.run("--workers", "1", "--max-failures", "1")
    file.unlink()
    resumed = project.resume(ran.folder)
    assert (resumed.code, "test_b.py was there when the run began" in resumed.stdout) == (3, True)
    assert "damaged" not in resumed.said


@pytest.mark.slow
def test_a_cache_that_is_deleted_during_a_run_leaves_no_failure(project, repo):
    project.use_empty_cache()
    deletes = f"""
import os, shutil, pytest
def test_deletes():
    if not os.path.exists({str(project.path / "done")!r}):
        os.mkdir({str(project.path / "done")!r})
        shutil.rmtree({str(project.cache)!r}, ignore_errors=True)
def test_fails(): import late
def test_skips(): pytest.importorskip("late")
"""
    commit = repo.commit({"test_a.py": deletes, "late.py": "", "test_b.py": PASSES})
    sources = {"code": {"url": str(repo.path), "commit": commit}}
    project.matrix(THIS_PYTHON | {"sources": sources}, {"source": "code", "dir": "."})
    ran = project.run("--workers", "1")
    assert (ran.code, "was deleted from the cache" in ran.stdout) == (3, True), ran
    assert set(ran.by_id("outcome").values()) == {"passed", "not-run"}
    resumed = project.resume(ran.folder)
    assert (resumed.code, list(resumed.by_id("outcome").values())) == (0, ["passed"] * 4), resumed
