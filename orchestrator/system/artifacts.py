"""The folders that commands get as `{out}`, which a run folder keeps."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from orchestrator.system.files import MEGABYTE, file_name, replacing
from orchestrator.system.scratch import scratch_folder
from orchestrator.system.secrets import redact

ARTIFACTS = "artifacts"
_LARGEST_TEXT = 200 * MEGABYTE


def artifacts_of(cell: str, suite: str) -> str:
    """A job's, in the run folder."""
    return f"{ARTIFACTS}/{file_name(cell)}/{file_name(suite)}"


@contextlib.contextmanager
def collecting(kept: Path, is_visible: bool) -> Iterator[Path]:
    """Where a job's commands write. A container sees only the cache, so its files are copied."""
    with contextlib.nullcontext(kept) if is_visible else scratch_folder() as folder:
        try:
            yield folder.absolute()
        finally:
            for path in folder.rglob("*"):  # with those that a killed run has left
                with contextlib.suppress(OSError):
                    _blank_secrets(path)
            if not is_visible:
                copy_artifacts(folder, kept)


def copy_artifacts(source: Path, target: Path) -> None:
    if any(source.glob("*")):
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)


def _blank_secrets(path: Path) -> None:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST_TEXT:
        return
    text = path.read_bytes().decode(errors="surrogateescape")
    if "\0" not in text and (blanked := redact(text)) != text:
        with replacing(path, "wb") as file:
            file.write(blanked.encode(errors="surrogateescape"))
