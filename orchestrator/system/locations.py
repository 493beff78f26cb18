"""An index, a wheel or a repository is at a URL or at a local path."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from orchestrator.model.cell import is_url


def check_urls(text: str) -> None:
    """The message leaves the URL out: a login that cannot be parsed cannot be blanked either."""
    try:
        for url in re.findall(r"(?i)https?://\S+", text):
            _ = urlsplit(url).port
    except ValueError:
        raise ValueError(
            "this URL has no valid host and port; in a login, percent-encode / # ? [ and ]"
        ) from None


def as_url(location: str, base: Path | None = None) -> str:
    return (
        location
        if is_url(location)
        else Path(os.path.abspath((base or Path()) / location)).as_uri()
    )


def local_path(location: str) -> Path | None:
    if location.startswith("file:"):
        from urllib.request import url2pathname

        return Path(url2pathname(urlsplit(location).path))
    return None if is_url(location) else Path(location)


def portable(location: str, base: Path) -> str:
    """A local path relative to the matrix, so that a lock holds no path of one machine."""
    if (path := local_path(location)) is None or not path.is_absolute():
        return location
    try:
        return Path(os.path.relpath(path, base)).as_posix()
    except ValueError:  # on another drive
        return path.as_posix()


def base_name(location: str) -> str:
    return unquote(urlsplit(as_url(location)).path.rpartition("/")[2])
