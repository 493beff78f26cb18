"""`nox` runs the tests and the linters. `nox -l` also lists the sessions of matrices/."""

from pathlib import Path

import nox

from orchestrator.sessions import add_sessions

nox.options.default_venv_backend = "uv|venv"
nox.options.reuse_existing_virtualenvs = True

add_sessions(Path(__file__).parent / "matrices")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the quick tests. `-- -m slow` runs the others."""
    session.install("-e", ".[test]")
    session.run("pytest", "-n", "auto", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff, mypy and import-linter."""
    session.install("-e", ".[lint]")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session(default=False)
def benchmarks(session: nox.Session) -> None:
    """Measure every target of docs/performance.md, or those of the named files in benchmarks/."""
    session.install("-e", ".[test]")
    session.run("python", "benchmarks/run.py", *session.posargs)
