"""Wheels that we keep by hash, because nightly indexes delete theirs."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from orchestrator.errors import NetworkError, SetupError
from orchestrator.system import network, stop_flag
from orchestrator.system.cache import CacheEntry, Memo
from orchestrator.system.files import MEGABYTE, sha256_of
from orchestrator.system.locations import base_name, local_path
from orchestrator.system.scratch import scratch_folder
from orchestrator.system.secrets import with_credentials
from orchestrator.system.uv import Uv


def wheel_hash(path: Path) -> str:
    """Remembered, since a torch wheel can be gigabytes."""
    try:
        state = path.stat()
    except OSError as error:
        raise SetupError(f"the wheel {path} cannot be read: {error.strerror}") from None
    memo = Memo("hashes", [str(path), state.st_size, state.st_mtime_ns, state.st_ctime_ns])
    known: str = memo.read() or sha256_of(path)
    memo.write(known)
    return known


def wheel_entries(hashes: Iterable[str]) -> list[CacheEntry]:
    return [entry for sha256 in hashes if (entry := CacheEntry("wheels", sha256[:32])).is_ready]


def kept_wheels(hashes: Iterable[str]) -> list[Path]:
    for entry in (entries := wheel_entries(hashes)):
        entry.touch()
    return [wheel for entry in entries for wheel in entry.path.glob("*.whl")]


def keep_wheel(location: str, hashes: list[str], uv: Uv) -> tuple[Path, str]:
    """The kept copy of a wheel, and its hash, which is one of `hashes` if there are any."""
    if not re.fullmatch(r"\w[\w.+!-]*\.whl", name := base_name(location)):
        raise SetupError(f"{location} does not end in the file name of a wheel")
    for sha256 in hashes:
        if kept := [wheel for wheel in kept_wheels([sha256]) if wheel.name == name]:
            return kept[0], sha256
    with scratch_folder() as scratch:
        draft = scratch / name
        if path := local_path(location):
            wheel_hash(path)
            shutil.copyfile(path, draft)
        elif uv.offline:
            raise SetupError(f"{name} is not in the cache", "Run once without --offline.")
        else:
            network.with_retries(lambda: _download(location, draft, uv))
        sha256 = sha256_of(draft)
        if hashes and sha256 not in hashes:
            raise SetupError(
                f"{location} is not the wheel that was locked: its hash is {sha256}",
                "If it was replaced on purpose, run `orchestrate lock` again.",
            )
        entry = CacheEntry("wheels", sha256[:32])
        with entry.exclusive():
            if not (entry.is_ready and (entry.path / name).exists()):
                entry.path.mkdir(parents=True, exist_ok=True)
                os.replace(draft, entry.path / name)
                entry.mark_ready(name)
        return entry.path / name, sha256


def _download(url: str, target: Path, uv: Uv) -> None:
    import requests

    pip, server = uv.pip, urlsplit(url)
    is_trusted = server.hostname in pip.trusted_hosts or server.netloc in pip.trusted_hosts
    try:
        with requests.get(
            with_credentials(url),
            stream=True,
            timeout=float(pip.timeout or 60),
            verify=False if is_trusted else pip.cert or os.environ.get("SSL_CERT_FILE") or True,
            cert=pip.client_cert,
            proxies=dict.fromkeys(("http", "https"), pip.proxy) if pip.proxy else None,
        ) as response:
            if not response.ok:
                raise network.failure(f"cannot download {url}", f"HTTP {response.status_code}")
            with target.open("wb") as file:
                for block in response.iter_content(MEGABYTE):
                    stop_flag.check()
                    file.write(block)
    except requests.exceptions.SSLError as error:
        raise SetupError(f"cannot download {url}: {error}", "Check pip's `cert` setting.") from None
    except requests.RequestException as error:
        raise NetworkError(f"cannot download {url}: {error}") from None
