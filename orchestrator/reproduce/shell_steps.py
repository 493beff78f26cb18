"""A reproducer as plain bash or cmd steps, for people without this tool."""

from collections import defaultdict
from collections.abc import Iterator

from orchestrator.execution.runners import runner_of
from orchestrator.model.backend import Backend
from orchestrator.model.cell import WORKSPACE
from orchestrator.model.lock import Lock
from orchestrator.model.reproducer import PACKED, Reproducer
from orchestrator.provision.kinds import kind_of
from orchestrator.system.shell_script import SITE_VARIABLE, Bash, Cmd, Unquotable

# cmd.exe cuts a line at 8,191 characters.
_PER_LINE = 40


def plain_steps(reproducer: Reproducer, lock: Lock, backend: Backend) -> tuple[str, str] | None:
    """The language, and a script to run in an empty folder. In a container, the image comes first."""
    shell = Cmd() if lock.platform.os == "windows" else Bash()
    spec, kind = reproducer.environment, kind_of(reproducer.environment)
    python = "python" if kind.installs_packages else spec.interpreter or "python"
    try:
        lines = [*shell.begin(), *kind.shell_steps(shell, spec, lock)]
        for path, file in reproducer.files.items():
            lines += shell.write(f"{PACKED}/{path}", file, python)
        lines += _packages(shell, lock) if kind.installs_packages else []
        lines += _sources(shell, reproducer, lock)
        lines += _tests(shell, reproducer, backend, python)
    except Unquotable:
        return None
    if any(shell.variable(SITE_VARIABLE) in line for line in lines):
        first = next(n for n, line in enumerate(lines) if shell.variable(SITE_VARIABLE) in line)
        lines.insert(first, shell.find_site(python))
    return shell.language, shell.script(lines[:-1], lines[-1])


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
    fallback = backend.fallback_variables(spec.fallback)
    variables = backend.env | fallback | spec.env | reproducer.variables()
    by_file: defaultdict[str, list[str]] = defaultdict(list)
    for file, name in map(suite.split_id, reproducer.tests):
        by_file[file].append(name)
    # The first file alone: each has a process, and perhaps variables, of its own.
    file, names = next(iter(by_file.items()))
    for pattern, settings in suite.files.items():
        variables |= settings.env if suite.covers(pattern, file) else {}
    yield from (shell.export(name, value) for name, value in variables.items())
    yield shell.cd(suite.dir)
    names = names if reproducer.in_order else names[:_PER_LINE]
    yield runner_of(suite).shell_command(shell, suite, python, file, names)
