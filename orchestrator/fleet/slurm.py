"""Slurm: submitit submits, and squeue tells, since submitit knows a job's state only from accounting."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from orchestrator.errors import InputError, SetupError
from orchestrator.model.cell import Cell
from orchestrator.system.cache import cache_dir
from orchestrator.system.secrets import has_placeholder, revealed

_OURS = ("job-name", "output", "error", "array", "wrap", "wait", "test-only", "parsable")
_ASK_FOR_DEVICES = ("gres", "gpus", "exclusive", "tres-per")
_GRANTED = ("CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "SLURM_JOB_GPUS")
_ANSWER_SECONDS = 120
# With these options of NFS and Lustre, one node does not see another's locks.
_LOCAL_LOCKS = {"nolock", "local_lock=all", "local_lock=flock", "localflock", "noflock"}


@dataclass(frozen=True)
class QueuedJob:
    """One line of squeue."""

    id: str
    state: str
    place: str
    """Its node, or why it waits."""


def check_locking(folder: Path, mounts: Mapping[str, str]) -> None:
    """`mounts` holds the options of each mount point."""
    real = folder.resolve()
    point = next((str(each) for each in (real, *real.parents) if str(each) in mounts), "")
    if local := _LOCAL_LOCKS.intersection(mounts.get(point, "").split(",")):
        raise SetupError(
            f"the cache {folder} is on {point}, where the mount option `{min(local)}` prevents nodes from seeing each other's locks",
            "Move the cache to another file system with ORCHESTRATOR_CACHE_DIR. A node's local disk works.",
        )


def check_available() -> None:
    if absent := [
        name for name in ("sbatch", "squeue", "scancel", "srun") if not shutil.which(name)
    ]:
        raise SetupError(
            f"Slurm's {', '.join(absent)} cannot be found", "Submit from the cluster's login node."
        )
    try:
        import submitit  # noqa: F401
    except ImportError:
        raise SetupError(
            "submitit is not installed", "Install torch-test-orchestrator with its extra `slurm`."
        ) from None
    mounts = {each.mountpoint: each.opts for each in psutil.disk_partitions(all=True)}
    check_locking(cache_dir(), mounts)


def _settings(cell: Cell, is_build: bool) -> tuple[str, dict[str, str]]:
    """With the matrix's key for them."""
    if is_build and cell.spec.build_slurm:
        return "build_slurm", cell.spec.build_slurm
    return "slurm", cell.spec.slurm


def sbatch_options(cell: Cell, is_build: bool = False) -> dict[str, str | bool]:
    options: dict[str, str | bool] = {}
    section, settings = _settings(cell, is_build)
    for key, value in settings.items():
        if key.replace("_", "-") in _OURS:
            raise InputError(
                f"{cell.name}: {section}.{key} is reserved for `submit`",
                "Remove this key from the matrix.",
            )
        # It is written into a comment of the batch script, which a line break would end.
        if not value.isprintable():
            raise InputError(f"{cell.name}: {section}.{key} must be one line of text")
        if value.lower() != "false":
            options[key.replace("-", "_")] = value.lower() == "true" or value
    return options


def asks_for_devices(cell: Cell) -> bool:
    return any(key.replace("_", "-").startswith(_ASK_FOR_DEVICES) for key in sbatch_options(cell))


def _masks(cell: Cell) -> list[str]:
    return list(filter(None, (cell.backend.mask, cell.backend.outer_mask)))


def become(argv: list[str], masks: list[str]) -> None:
    """Runs on the node, and keeps the run on the granted devices, with or without cgroups."""
    granted = next(filter(None, map(os.environ.get, _GRANTED)), None)
    if masks and granted and not any(mask in os.environ for mask in masks):
        os.environ[masks[0]] = granted  # Slurm knows the masks of only a few vendors
    os.execv(argv[0], argv)


@contextlib.contextmanager
def _without(names: Sequence[str]) -> Iterator[None]:
    kept = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(kept)


def submit(
    name: str, cell: Cell, arguments: Sequence[str], logs: Path, is_build: bool = False
) -> str:
    """Returns the job's id."""
    from submitit import SlurmExecutor
    from submitit.core.utils import FailedJobError

    options = sbatch_options(cell, is_build)
    secret = {key: str(value) for key, value in options.items() if has_placeholder(str(value))}
    flags = [f"--{key.replace('_', '-')}={revealed(value)}" for key, value in secret.items()]

    class SecretKeepingExecutor(SlurmExecutor):
        """Gives the options that hold a secret to sbatch itself, since the script is kept."""

        def _make_submission_command(self, submission_file_path: Path) -> list[str]:
            return ["sbatch", *flags, str(submission_file_path)]

    executor = (SecretKeepingExecutor if flags else SlurmExecutor)(logs)
    executor.update_parameters(
        job_name=name,
        # submitit's own defaults are five minutes, and a key that a cluster may refuse.
        time=None,
        wckey=None,
        use_srun=False,
        stderr_to_stdout=True,
        additional_parameters={key: value for key, value in options.items() if key not in secret},
    )
    argv = [sys.executable, "-m", "orchestrator", *arguments]
    try:
        # A job inherits the variables, and this machine's mask says nothing about the node.
        with _without([*_masks(cell), *_GRANTED, "SBATCH_JOB_NAME"]):
            job = executor.submit(become, argv, _masks(cell))
    except FailedJobError as error:
        raise SetupError(
            f"Slurm refused a job of {cell.name}: {str(error).strip()}",
            f"Check the environment's `{_settings(cell, is_build)[0]}` settings.",
        ) from None
    return str(job.job_id)


def _ask(*argv: str) -> str:
    """Not `run_program`, because jobs are cancelled after Ctrl-C, when that starts nothing."""
    unfiltered = {
        name: value for name, value in os.environ.items() if not re.match("SQUEUE_|SCANCEL_", name)
    }
    try:
        answer = subprocess.run(
            argv,
            env=unfiltered,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_ANSWER_SECONDS,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        raise SetupError(f"{argv[0]} did not answer within {_ANSWER_SECONDS} s") from None
    if answer.returncode:
        raise SetupError(f"{argv[0]} failed: {answer.stderr.strip()}")
    return answer.stdout


def queued(names: Sequence[str]) -> Mapping[str, QueuedJob]:
    """The jobs of these names that are waiting, running or still being cleared away."""
    listing = _ask(
        "squeue", "--all", "--noheader", "--format=%j|%i|%T|%R", f"--name={','.join(names)}"
    )
    rows = (line.strip().split("|", 3) for line in listing.splitlines())
    return {row[0]: QueuedJob(*row[1:]) for row in rows if len(row) == 4}


def cancel(names: Sequence[str]) -> int:
    """By name, which also finds a job whose submission was interrupted. Returns how many."""
    if ids := [job.id for job in queued(names).values()]:
        _ask("scancel", *ids)
    return len(ids)
