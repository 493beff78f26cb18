"""Reading requirement files."""

from support.locks import lock, versions
from support.packages import make_wheel


def test_requirement_files_are_read_with_includes_constraints_and_exclusions(project, wheels, repo):
    for name, version in (("one", "1"), ("one", "2"), ("two", "1"), ("mkl", "1"), ("mkl", "2")):
        make_wheel(wheels, name, version)
    make_wheel(wheels, "torch", "2.8.0", requires=["mkl==2"])
    repo.commit(
        {
            "ci/r.txt": "one \\\n  --hash=sha256:00\nmkl==1\nmkl-static\n-r more.txt\n-c ../c.txt\n",
            "ci/more.txt": "two  # why",
            "c.txt": "one<2",
        }
    )
    project.write("r.txt", "absent ; python_version < '3'\r\n".encode("utf-8-sig"))
    sources = {"r": {"url": str(repo.path)}}
    project.matrix(
        {
            "torch": "2.8.0",
            "sources": sources,
            "requirements": ["r/ci/r.txt", "r.txt"],
            "exclude_packages": ["mkl*"],
        }
    )
    assert versions(lock(project)).items() >= {"one": "1", "two": "1", "mkl": "2"}.items()


def test_a_last_line_that_continues_and_a_folder_with_a_hash_lose_no_package(project, wheels):
    make_wheel(wheels, "one", "1")
    make_wheel(project.path / "build#7", "two", "2")
    project.write("r.txt", "one==1 \\")
    project.write("t/test_a.py", "import one, two\ndef test_it(): pass")
    project.matrix({"requirements": "r.txt", "packages": "build#7/two-2-py3-none-any.whl"})
    assert versions(lock(project)).items() >= {"one": "1", "two": "2"}.items()
    assert project.run().code == 0
