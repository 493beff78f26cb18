"""A reproducer as plain bash or cmd steps, for people without this tool."""

import base64
import posixpath
import re
import shlex
import subprocess
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence

from orchestrator.model.backend import Backend
from orchestrator.model.base import digest
from orchestrator.model.cell import SITE_PACKAGES, WORKSPACE
from orchestrator.model.command_line import command_line
from orchestrator.model.ids import split_id
from orchestrator.model.job import covers
from orchestrator.model.lock import Lock
from orchestrator.model.reproducer import PACKED, PackedFile, Reproducer

_TOP, _SITE = "REPRO_DIR", "REPRO_SITE"
_PRINT_SITE = "import sysconfig; print(sysconfig.get_path('purelib'))"
_PLACEHOLDER = re.compile(f"({re.escape(WORKSPACE)}|{re.escape(SITE_PACKAGES)}|^{PACKED}(?=/|$))")
# cmd.exe cuts a line at 8,191 characters.
_PER_LINE = 40


class Unquotable(Exception):
    """The shell has no way to keep some text as it is."""


class Bash:
    language = "bash"

    def quoted(self, text: str) -> str:
        return shlex.quote(text)

    def variable(self, name: str) -> str:
        return f'"${name}"'

    def word(self, text: str) -> str:
        """With the placeholders of paths turned into variables."""
        values = {WORKSPACE: self.variable(_TOP), SITE_PACKAGES: self.variable(_SITE)}
        values[PACKED] = f"{values[WORKSPACE]}/{PACKED}"
        parts = filter(None, _PLACEHOLDER.split(text))
        return "".join(values.get(part) or self.quoted(part) for part in parts) or self.quoted("")

    def run(self, *words: str) -> str:
        return " ".join(map(self.word, words))

    def begin(self) -> list[str]:
        return ["mkdir repro", "cd repro", f'{_TOP}="$PWD"']

    def script(self, set_up: list[str], test: str) -> str:
        return "\n".join(["set -e", *set_up, test])

    def venv(self, python: str) -> list[str]:
        return [self.run(f"python{python}", "-m", "venv", "env"), ". env/bin/activate"]

    def conda(self) -> list[str]:
        return ['eval "$(conda shell.bash hook)"', "conda activate ./env"]

    def find_site(self, python: str) -> str:
        return f'{_SITE}="$({self.run(python, "-c", _PRINT_SITE)})"'

    def export(self, name: str, value: str) -> str:
        return f"export {self.quoted(name)}={self.word(value)}"

    def source(self, script: str) -> str:
        return f". {self.word(script)}"

    def cd(self, folder: str) -> str:
        return self.run("cd", folder)

    def write(self, path: str, file: PackedFile, python: str) -> list[str]:
        end, target = f"END_{digest(file.stored())[:6]}", self.word(path)
        is_plain = file.text.endswith("\n") and file.text.replace("\n", "").isprintable()
        body = file.text if is_plain else base64.encodebytes(file.content).decode()
        return [
            self.run("mkdir", "-p", posixpath.dirname(path)),
            f"{'cat' if is_plain else 'base64 -d'} > {target} <<'{end}'\n{body}{end}",
            *([f"chmod +x {target}"] if file.executable else []),
        ]


class Cmd(Bash):
    language = "bat"

    def quoted(self, text: str) -> str:
        if re.search(r'["\r\n]', text):
            raise Unquotable
        return text.replace("%", "%%")

    def variable(self, name: str) -> str:
        return f"%{name}%"

    def run(self, *words: str) -> str:
        spelt = (self.word(word) for word in words)
        # A space makes list2cmdline quote a word, and double the backslashes that end it.
        return " ".join(
            word
            if re.fullmatch(r"[\w./:+@\\-]+", word)
            else f'"{subprocess.list2cmdline([f" {word}"])[2:]}'
            for word in spelt
        )

    def begin(self) -> list[str]:
        return ["mkdir repro", "cd repro", f'set "{_TOP}=%CD%"']

    def script(self, set_up: list[str], test: str) -> str:
        lines = ["setlocal"]
        if not "".join([*set_up, test]).isascii():
            lines.append("chcp 65001 > nul")  # cmd.exe reads a script in the console's code page
        for line in set_up:
            # It has no `set -e`. An activation script's status says nothing.
            goes_on = line.startswith(("set ", "call ")) and not line.startswith("call conda ")
            lines += [line] if goes_on else [line, "if errorlevel 1 exit /b 2"]
        return "\n".join([*lines, test])

    def venv(self, python: str) -> list[str]:
        return [f"py -{python} -m venv env", r"call env\Scripts\activate.bat"]

    def conda(self) -> list[str]:
        return [r"call conda activate .\env"]

    def find_site(self, python: str) -> str:
        return f"{self.run(python, '-c', _PRINT_SITE)} > site.txt\nset /p {_SITE}=<site.txt"

    def export(self, name: str, value: str) -> str:
        return f'set "{self.quoted(name)}={self.word(value)}"'

    def source(self, script: str) -> str:
        return f"call {self.run(script)}"

    def cd(self, folder: str) -> str:
        return f"cd /d {self.run(folder)}"

    def write(self, path: str, file: PackedFile, python: str) -> list[str]:
        append = (
            "import base64, pathlib, sys; p = pathlib.Path(sys.argv[1]);"
            " p.parent.mkdir(parents=True, exist_ok=True);"
            " p.open('ab').write(base64.b64decode(sys.argv[2]))"
        )
        pieces = textwrap.wrap(base64.b64encode(file.content).decode(), 6000) or [""]
        return [self.run(python, "-c", append, path, piece) for piece in pieces]


def plain_steps(reproducer: Reproducer, lock: Lock, backend: Backend) -> tuple[str, str] | None:
    """The language, and a script to run in an empty folder. In a container, the image comes first."""
    shell = Cmd() if lock.platform.os == "windows" else Bash()
    spec = reproducer.environment
    python = spec.interpreter if spec.kind == "existing" and spec.interpreter else "python"
    try:
        lines = [*shell.begin(), *_environment(shell, reproducer, lock)]
        for path, file in reproducer.files.items():
            lines += shell.write(f"{PACKED}/{path}", file, python)
        lines += [] if spec.kind == "existing" else _packages(shell, lock)
        lines += _sources(shell, reproducer, lock)
        lines += _tests(shell, reproducer, backend, python)
    except Unquotable:
        return None
    if any(shell.variable(_SITE) in line for line in lines):
        first = next(n for n, line in enumerate(lines) if shell.variable(_SITE) in line)
        lines.insert(first, shell.find_site(python))
    return shell.language, shell.script(lines[:-1], lines[-1])


def _environment(shell: Bash, reproducer: Reproducer, lock: Lock) -> list[str]:
    spec = reproducer.environment
    if spec.kind == "conda":
        channels = [word for channel in spec.channels for word in ("-c", channel)]
        named = {"python", *(re.split(r"[^\w.-]", each)[0] for each in spec.conda_packages)}
        pins = [f"{n}={each.record['version']}" for n, each in lock.conda.items() if n in named]
        create = shell.run("conda", "create", "-y", "-p", "./env", *channels, *pins, "pip")
        return [f"call {create}" if isinstance(shell, Cmd) else create, *shell.conda()]
    if spec.kind == "container":
        python = spec.interpreter or "python3"
        venv = shell.run(python, "-m", "venv", "--system-site-packages", "env")
        return [venv, ". env/bin/activate"]
    return shell.venv(lock.platform.python) if spec.kind == "venv" else []


def _packages(shell: Bash, lock: Lock) -> Iterator[str]:
    by_index: defaultdict[str | None, list[str]] = defaultdict(list)
    for name, package in lock.packages.items():
        by_index[package.index].append(package.url or f"{name}=={package.version}")
    for index, pins in by_index.items():
        flags = ["--no-deps", *(["--index-url", index] if index else [])]
        for start in range(0, len(pins), _PER_LINE):
            yield shell.run("python", "-m", "pip", "install", *flags, *pins[start:][:_PER_LINE])


def _sources(shell: Bash, reproducer: Reproducer, lock: Lock) -> Iterator[str]:
    sources = reproducer.environment.sources
    paths = {name: f"{WORKSPACE}/{source.path or name}" for name, source in sources.items()}
    for name in sorted(sources, key=lambda name: paths[name].count("/")):
        git = ("git", "-C", paths[name])
        yield shell.run("git", "init", "-q", paths[name])
        yield shell.run(*git, "fetch", "--depth=1", sources[name].url, lock.commits[name])
        yield shell.run(*git, "checkout", "-q", "FETCH_HEAD")
        yield from (shell.run(*git, "apply", patch) for patch in sources[name].patches)
    yield from map(shell.source, reproducer.environment.activate)
    install = ("python", "-m", "pip", "install", "--no-deps", "--no-build-isolation")
    for name, source in sources.items():
        if isinstance(source.build, str | list):
            yield shell.cd(paths[name])
            yield source.build if isinstance(source.build, str) else shell.run(*source.build)
            yield shell.run(*install, "--no-index", "--find-links", "dist", name)
        elif source.is_package:
            yield shell.run(*install, paths[name])


def _tests(shell: Bash, reproducer: Reproducer, backend: Backend, python: str) -> Iterator[str]:
    spec, suite = reproducer.environment, reproducer.suite
    fallback = (
        {} if spec.fallback is None else backend.fallback.get("on" if spec.fallback else "off", {})
    )
    variables = backend.env | fallback | spec.env | reproducer.variables()
    by_file: defaultdict[str, list[str]] = defaultdict(list)
    for file, name in map(split_id, reproducer.tests):
        by_file[file].append(name)
    # The first file alone: each has a process, and perhaps variables, of its own.
    file, names = next(iter(by_file.items()))
    for pattern, settings in suite.files.items():
        variables |= settings.env if covers(pattern, file) else {}
    yield from (shell.export(name, value) for name, value in variables.items())
    yield shell.cd(suite.dir)
    yield _test_command(
        shell, reproducer, python, file, names[:_PER_LINE] if not reproducer.in_order else names
    )


def _test_command(
    shell: Bash, reproducer: Reproducer, python: str, file: str, names: Sequence[str]
) -> str:
    suite = reproducer.suite
    if suite.runner == "pytest":
        ids = [f"{file}::{name}" if name else file for name in names]
        imports = [word for name in suite.preload if name != "torch" for word in ("-p", name)]
        return shell.run(python, "-m", "pytest", *imports, *suite.args, *ids)
    if suite.runner == "gtest":
        pattern = ":".join(name.replace("::", ".") or "*" for name in names)
        program = rf".\{file}".replace("/", "\\") if isinstance(shell, Cmd) else f"./{file}"
        return shell.run(program, *suite.args, f"--gtest_filter={pattern}")
    line = command_line(suite, file)
    return (
        line.replace(WORKSPACE, shell.variable(_TOP)) if isinstance(line, str) else shell.run(*line)
    )
