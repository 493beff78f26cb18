"""The user's secret key. It lies outside the cache, which may be emptied or shared."""

import contextlib
import hmac
import os
import tempfile
from pathlib import Path

from platformdirs import user_state_path

_SHORTEST = 16


def signature(content: bytes) -> str:
    """Empty if there is no key and none can be made, as in a home folder that is read-only."""
    try:
        if not (path := _key_file()).exists():
            _create(path)
        key = path.read_bytes().strip()
    except (OSError, RuntimeError):  # the second is for a user without a home folder
        return ""
    return hmac.new(key, content, "sha256").hexdigest() if len(key) >= _SHORTEST else ""


def _key_file() -> Path:
    if chosen := os.environ.get("ORCHESTRATOR_KEY_FILE"):
        return Path(chosen).expanduser()
    # Not `orchestrate`, which on Windows is the cache's folder too.
    return user_state_path("orchestrate-user", appauthor=False) / "key"


def _create(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(dir=path.parent)  # only its owner can read it
    try:
        with open(handle, "w") as file:
            file.write(os.urandom(32).hex())
        try:
            os.link(draft, path)  # of two first runs at once, one key must serve both
        except OSError:
            if not path.exists():
                os.replace(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)
