"""A build that stops anywhere leaves nothing that a later run trusts."""

import multiprocessing
import os
import re
import shutil
import sys
import traceback

import pytest

from orchestrator.commands.shell import opened
from orchestrator.errors import SetupError
from orchestrator.pipeline.matrices import open_matrix
from orchestrator.provision.environment_build import EnvironmentBuild
from support.sources import BUILDABLE

# All that a build does to the world: it asks the guard for programs, asks Docker, and renames.
EFFECTS = ("socket.sendmsg", "http.client.send", "os.rename")
CHECK = "import built, lib, pytest; assert (built.VALUE, lib.__version__) == ('a', '1')"
WHOLE, STOPPED = 0, 9


def step_of_build(kind):
    """The lines of the provisioning code that lead here, if an environment is being built."""
    frames = [frame for frame, _ in traceback.walk_stack(None)]
    if not any(frame.f_code is EnvironmentBuild.ensure.__code__ for frame in frames):
        return None
    files = ("environment_build.py", "source_packages.py")
    ours = [frame for frame in frames if frame.f_code.co_filename.endswith(files)]
    step = " < ".join(f"{frame.f_code.co_name}:{frame.f_lineno}" for frame in ours[::-1])
    if kind != "venv":  # a wheel is built and installed by the same lines in every kind
        step = re.sub(r"( < _wheels_of:| < _check_needs:).*", r"\1", step)
    # The same lines make the build's own environment, where one stop among them is enough.
    return re.sub(r"(_build_tools:\d+ < _build).*", r"\1", step)


def attempt(project, kind, how):
    """In a process of its own: opens the cell, and stops at the first step that never failed yet."""
    os.environ.clear()
    os.environ.update(project.variables)
    log = project.path / "steps"
    tried, failing = log.read_text().splitlines(), []

    def inject(event, _):
        if event in EFFECTS and (step := step_of_build(kind)) and step not in tried:
            if not failing:
                failing.append(step)
                log.write_text("\n".join([*tried, step]))
            if how == "killed":
                os._exit(STOPPED)
            if step in failing:
                raise OSError(28, "No space left on device")

    sys.addaudithook(inject)
    matrix = open_matrix(project.path / "m.yaml")
    try:
        with opened(matrix, matrix.cells[0], None, False, False, print) as ready:
            environment = ready.environment
            argv = [environment.interpreter.executable, "-c", CHECK]
            checked = environment.launcher.run(argv, environment.variables)
            assert checked.code == 0, checked.complaint
        # The build has got over its failure, and must be made again to reach the later steps.
        for area in ("environments", "builds") if failing else ():
            shutil.rmtree(project.cache / area)
    except (SetupError, OSError):
        assert failing
    os._exit(STOPPED if failing else WHOLE)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "how"),
    [("venv", "killed"), ("venv", "failed"), ("conda", "killed"), ("container", "killed")],
    indirect=["kind"],
)
def test_no_step_leaves_an_environment_that_is_trusted(project, kind, repo, how):
    """Each attempt starts on what the one before left, and checks whatever it is handed."""
    project.use_empty_cache()
    repo.commit(BUILDABLE | {"inner/value": "a"})
    project.write("t/test_a.py", "")
    project.matrix(kind | {"sources": {"r": {"url": str(repo.path), "install": True}}})
    assert project.call("lock", "m.yaml").code == 0
    log, code = project.write("steps", ""), STOPPED
    while code == STOPPED:
        arguments = project, kind["kind"], how
        child = multiprocessing.get_context("fork").Process(target=attempt, args=arguments)
        child.start()
        child.join()
        code = child.exitcode
    assert code == WHOLE, log.read_text()
    inner = ["_build_tools"] if kind["kind"] == "venv" else []
    for step in ("_build", "_install_locked", "_wheels_of", "_check_needs", *inner):
        assert f"< {step}:" in log.read_text()
