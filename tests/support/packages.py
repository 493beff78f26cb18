"""Small real wheels, indexes and git repositories."""

import hashlib
import subprocess
import textwrap
import zipfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement


def make_wheel(folder, name, version, files=None, requires=(), tag="py3-none-any"):
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    files = {
        **({f"{module}/__init__.py": f"__version__ = {version!r}\n"} | (files or {})),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{module}-{version}-{tag}.whl", "w") as wheel:
        for file, content in files.items():
            wheel.writestr(zipfile.ZipInfo(file), content)
    return path


def repack(folder, name):
    """Wheels of an installed package and of what it needs, so that tests need no network."""
    distribution = metadata.distribution(name)
    needs = [each for each in distribution.requires or () if "extra" not in each]
    files = [
        each
        for each in distribution.files
        if each.parts[0] != ".." and ".dist-info" not in each.parts[0]
    ]
    content = {each.as_posix(): each.read_binary() for each in files if each.suffix != ".pyc"}
    make_wheel(folder, name.lower(), distribution.version, content, needs)
    for need in map(Requirement, needs):
        if need.marker is None or need.marker.evaluate():
            repack(folder, need.name)


def write_index(folder):
    """Lists the folder's wheels as a simple index, in folder/simple."""
    links = {}
    for wheel in sorted(folder.glob("*.whl")):
        sha256 = hashlib.sha256(wheel.read_bytes()).hexdigest()
        href = f"../../{wheel.name.replace('+', '%2B')}#sha256={sha256}"
        links.setdefault(wheel.name.split("-")[0].replace("_", "-"), []).append(
            f'<a href="{href}">{wheel.name}</a>'
        )
    for page in folder.glob("simple/*/index.html"):
        page.write_text("")
    for name, each in links.items():
        (folder / "simple" / name).mkdir(parents=True, exist_ok=True)
        (folder / "simple" / name / "index.html").write_text("\n".join(each))
    return folder / "simple"


class Repo:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
        return subprocess.check_output(
            ["git", *identity, *arguments], cwd=self.path, text=True
        ).strip()

    def commit(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(textwrap.dedent(content).lstrip("\n"))
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "change")
        return self.git("rev-parse", "HEAD")
