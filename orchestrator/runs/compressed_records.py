"""What a run keeps of other runs. It can name 280,000 tests, so it is gzipped."""

import gzip
import json
import zlib
from pathlib import Path
from typing import TypeVar

from orchestrator.errors import InputError
from orchestrator.model.base import Model
from orchestrator.system.files import replacing
from orchestrator.system.validation import load_stored

M = TypeVar("M", bound=Model)


def write_compressed(path: Path, record: Model) -> None:
    with replacing(path, "wb") as file:
        file.write(gzip.compress(json.dumps(record.stored()).encode(), 3, mtime=0))


def read_compressed(path: Path, kind: type[M], what: str) -> M | None:
    if not path.exists():
        return None
    try:
        content = gzip.decompress(path.read_bytes())
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(
            f"{path}: is damaged", f"Remove this file to compute the verdicts without {what}."
        ) from None
    return load_stored(kind, path, what, content)
