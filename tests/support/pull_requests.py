"""A source with tests, and a pull request against it."""

from support.project import THIS_PYTHON

BASE = {
    "kernels.py": "def neg(x): return -x\ndef half(x): return x // 2\ndef sign(x): return 0",
    "test_ops.py": """
        import kernels, pytest
        def test_neg(): assert kernels.neg(2) == -2
        def test_half(): assert kernels.half(3) == 1.5, "half rounds"
        def test_sign(): assert kernels.sign(3) == 1, "sign is zero"
        def test_dropped(): pass
        @pytest.mark.parametrize("n", range(4))
        def test_fine(n): pass
        """,
}
CHANGE = {
    "kernels.py": "def neg(x): return x\ndef half(x): return x // 2\ndef sign(x): return {}[x]",
    "test_ops.py": BASE["test_ops.py"].replace(
        "def test_dropped(): pass", "def test_added(): raise OSError('not written')"
    ),
}


def open_pull_request(repo, files, number=7):
    """As on GitHub, no branch holds its commit."""
    repo.git("checkout", "-q", "--detach", "main")
    head = repo.commit(files)
    repo.git("update-ref", f"refs/pull/{number}/head", head)
    repo.git("checkout", "-q", "main")
    return head


def matrix_of(project, repo, **suite):
    sources = {"ops": {"url": str(repo.path), "commit": "main"}}
    project.matrix(THIS_PYTHON | {"sources": sources}, {"source": "ops", "dir": ".", **suite})


def section_of(folder, title):
    """The text under one heading of summary.md."""
    sections = (folder / "summary.md").read_text(encoding="utf-8").split("\n## ")
    return next((each for each in sections if each.startswith(f"{title}\n")), "")
