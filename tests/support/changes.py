"""A repository with a package and its tests, whose builds are counted, and a change to it."""

from support.pull_requests import open_pull_request
from support.sources import BUILDABLE

_TESTS = """
    import built
    def test_value(): assert built.VALUE == "good"
    def test_inherited(): assert 1 == 2
    def test_other(): pass
    """
_BUILD = """
    import os, pathlib, time, backend
    value = pathlib.Path("inner/value").read_text()
    with open({log!r}, "a") as log:
        print(value, file=log)
    while os.path.exists({hold!r}):
        time.sleep(0.05)
    assert value != "unbuildable", "no such kernel"
    os.mkdir("dist")
    backend.build_wheel("dist")
    """
BREAKING = {"inner/value": "bad", "t/test_b.py": "def test_added(): pass"}
UNBUILDABLE = {"inner/value": "unbuildable"}


class Package:
    """Its first commit, `base`, fails `test_inherited`. `BREAKING` also fails `test_value`."""

    def __init__(self, repo):
        self.repo, self._log = repo, repo.path.with_name("builds.log")
        self.hold = repo.path.with_name("hold")
        """A build waits while this file exists."""
        self._log.touch()
        script = _BUILD.format(log=str(self._log), hold=str(self.hold))
        own = {"build.py": script, "inner/value": "good"}
        self.base = repo.commit(BUILDABLE | own | {"t/test_a.py": _TESTS})

    def matrix(self, url=None, **environment):
        source = {"url": url or str(self.repo.path), "build": "python build.py"}
        return {
            "environments": {"e": {"sources": {"project": source}, **environment}},
            "suites": {"s": {"dir": "{workspace}/project/t"}},
        }

    def propose(self, files):
        return open_pull_request(self.repo, files)

    @property
    def builds(self):
        """The text of inner/value in each build so far."""
        return self._log.read_text().split()
