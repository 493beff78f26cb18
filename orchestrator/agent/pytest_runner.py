"""The pytest runner: finds a suite's files, or collects one file and runs its tests."""

from __future__ import annotations

import os
import sys
import traceback
from pathlib import Path
from typing import Any

import pytest

from . import selection
from .protocol import Find, Found, Load, LoadProblem, Ready, Refused
from .pytest_loop import FileSession
from .pytest_outcome import collection_problem
from .pytest_session import DeferredSession, check_status, finish
from .worker import Worker, importing


class OptionOverrides:
    """Turns off the settings that would take scheduling or reporting out of our hands."""

    def __init__(self, worker: Worker, paths: list[str]) -> None:
        self._keyword, self._scratch, self._paths = worker.settings.keyword, worker.scratch, paths

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Any:
        option = config.option
        vars(option).update(maxfail=0, xmlpath=None, usepdb=False, trace=False, stepwise=False)
        option.basetemp = None  # each process would empty it under the others
        # Not by `-o`, which is an unknown key where the suite has turned the cache off.
        config._inicache["cache_dir"] = f"{self._scratch}/pytest"
        # Paths in `addopts` would be collected again with every file.
        own = [os.curdir if path == os.getcwd() else path for path in config.args]
        config.args = self._paths or own
        if hasattr(option, "numprocesses"):
            vars(option).update(numprocesses=None, dist="no", distload=False, tx=[])
        if plugin := sys.modules.get("pytest_rerunfailures"):
            # Wherever xdist is installed it would serve it from a thread, which forbids a fork.
            vars(plugin)["HAS_PYTEST_HANDLECRASHITEM"] = False
        if getattr(option, "tbstyle", "auto") == "auto":
            option.tbstyle = "native"  # the default parses each source file for each failure
        if self._keyword:
            both = f"({option.keyword}) and ({self._keyword})"
            option.keyword = both if option.keyword else self._keyword
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        manager = session.config.pluginmanager
        if reporter := manager.get_plugin("terminalreporter"):
            manager.unregister(reporter)
            manager.register(_SilentReporter(reporter), "terminalreporter")


class _SilentReporter:
    """The terminal reporter without its hooks: plugins can still write through it."""

    def __init__(self, reporter: object) -> None:
        self.__dict__["_reporter"] = reporter

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reporter, name)


class FileFinder:
    """Lets pytest walk folders by the suite's own settings, and imports no test file."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self.files: list[str] = []
        self.problems: dict[str, LoadProblem] = {}
        self.walked = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Any:
        if not isinstance(collector, pytest.File) or isinstance(collector, pytest.Package):
            return None
        self.files.append(selection.relative(collector.path, self._directory))
        return pytest.CollectReport(collector.nodeid, "passed", None, [])

    @pytest.hookimpl(hookwrapper=True, specname="pytest_make_collect_report")
    def pytest_note_broken_folder(self, collector: pytest.Collector) -> Any:
        result = yield
        if result.excinfo is None and not (report := result.get_result()).passed:
            folder = selection.relative(collector.path, self._directory)
            self.problems[folder] = collection_problem([report])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool:
        self.walked = True
        return True


class BracketPaths:
    """Reaches paths with a `[`, which pytest takes for parameters, by walking from above them."""

    def __init__(self, paths: list[str]) -> None:
        self._wanted = [Path(os.path.abspath(path)) for path in paths]
        self.starts = [
            os.path.dirname(path.partition("[")[0]) if "[" in path else path for path in paths
        ]

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if any(path.is_relative_to(collection_path) for path in self._wanted):
            return False
        return None if any(map(collection_path.is_relative_to, self._wanted)) else True


def _run_pytest(worker: Worker, options: list[str], paths: list[str], *plugins: object) -> int:
    # Not absolute: pytest would take a `[` in a folder above for the start of parameters.
    paths = [os.path.join(os.curdir, path) for path in paths]
    if any("[" in path for path in paths):
        brackets = BracketPaths(paths)
        paths, plugins = brackets.starts, (*plugins, brackets)
    # Output goes straight to the supervisor, which still has it after a crash.
    arguments = [*options, *paths, "--capture=no"]
    if worker.settings.preload:
        arguments += ["-W", "ignore::pytest.PytestAssertRewriteWarning"]
    sys.argv[:] = ["pytest", *arguments]
    try:
        return pytest.main(arguments, plugins=[OptionOverrides(worker, paths), *plugins])
    except (Exception, pytest.skip.Exception, pytest.fail.Exception):  # from a plugin or conftest
        traceback.print_exc()
        return pytest.ExitCode.INTERNAL_ERROR


def _find(worker: Worker, order: Find) -> None:
    found = {entry: selection.expand(entry) for entry in order.entries}
    folders = [path for paths in found.values() for path in paths if os.path.isdir(path)]
    finder = FileFinder(os.getcwd())
    if folders or not found:
        code = _run_pytest(worker, order.args, folders, finder)
        if not finder.walked:
            worker.ask(Refused(int(code)))
            return
    files = {entry: _files_under(paths, finder.files) for entry, paths in found.items()}
    files = files or {".": finder.files}
    sizes = {entry: selection.sizes(paths) for entry, paths in files.items()}
    worker.ask(Found(sizes, finder.problems))


def _files_under(paths: list[str], walked: list[str]) -> list[str]:
    files = []
    for path in paths:
        if os.path.isdir(path):
            folder = os.path.join(os.path.abspath(path), "")
            files += [file for file in walked if os.path.abspath(file).startswith(folder)]
        else:
            files.append(path)
    return files


def main() -> None:
    worker = Worker()
    os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", worker.scratch)
    # torch's test helpers read the command line when they are imported.
    sys.argv[:] = ["pytest"]
    worker.preload()
    order = worker.ask(Ready(worker.fork_obstacle()))
    if isinstance(order, Find):
        worker.watchdog.arm(order.within)
        _find(worker, order)
    elif isinstance(order, Load):
        worker.watchdog.arm(order.within)
        file, deferred = FileSession(worker, order, importing()), DeferredSession()
        code = _run_pytest(worker, order.args, [order.file], file, file.scopes, deferred)
        if session := deferred.resumed():
            session.config.hook.pytest_runtestloop(session=session)
        if not file.reported:
            worker.ask(Refused(int(code)))
            worker.leave()
        with file.scopes.reporting("(session teardown)"):
            if session:
                finish(session)
            else:
                check_status(code, file.has_failures)
        worker.watchdog.disarm()
    worker.leave()
