"""Solves and installs conda packages with py-rattler.

rattler runs in a process of its own, so that an interrupt can end it.
"""

import contextlib
import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from orchestrator.errors import NetworkError, SetupError
from orchestrator.model.cell import is_url
from orchestrator.model.lock import CondaPackage, Platform
from orchestrator.system import network, this_machine
from orchestrator.system.cache import CacheEntry
from orchestrator.system.locations import as_url, portable
from orchestrator.system.pip_settings import read_pip_settings
from orchestrator.system.processes import run_program
from orchestrator.system.secrets import revealed, with_credentials, without_credentials

_KEPT = ("name", "version", "build", "build_number", "subdir", "fn", "sha256", "md5", "size")
_KEPT_IF_SET = ("noarch", "depends", "python_site_packages_path")


def subdir(platform: Platform) -> str:
    system = {"windows": "win", "macos": "osx"}.get(platform.os, platform.os)
    arm = "aarch64" if platform.os == "linux" else "arm64"
    return f"{system}-{ {'x86_64': '64', 'aarch64': arm}.get(platform.arch, platform.arch) }"


def _channel_url(channel: str, base: Path) -> str:
    if is_url(channel) or channel.startswith(".") or os.path.isabs(channel):
        return revealed(as_url(channel, base)).rstrip("/")
    if alias := without_credentials(os.environ.get("CONDA_CHANNEL_ALIAS", "")):
        return f"{alias.rstrip('/')}/{channel}"
    from rattler import Channel

    return Channel(channel).base_url.rstrip("/")


def _logins(channels: Iterable[str]) -> list[tuple[str | None, str, str]]:
    """Host, path and `user:password`. In a URL, rattler would write them into the prefix."""
    urls = (urlsplit(with_credentials(channel)) for channel in set(channels))
    return [
        (url.hostname, f"{url.path}/", unquote(f"{url.username}:{url.password or ''}"))
        for url in urls
        if url.username
    ]


def solve(
    specs: Sequence[str],
    channels: Sequence[str],
    platform: Platform,
    base: Path,
    offline: bool,
    preferred: Iterable[CondaPackage] = (),
) -> dict[str, CondaPackage]:
    """The `preferred` packages stay wherever they still fit."""
    if offline:
        raise NetworkError(
            "the conda packages have not been resolved yet", "Run once without --offline."
        )
    urls = [_channel_url(channel, base) for channel in channels]
    request = {
        "specs": [revealed(spec) for spec in specs],
        "channels": urls,
        "preferred": _records(preferred, base),
        "logins": _logins(urls),
        "subdir": subdir(platform),
        "is_native": (platform.os, platform.arch) == (this_machine.OS, this_machine.ARCH),
    }
    packages = {}
    for record in _ask("solve", request, "conda cannot solve the environment"):
        named = zip(channels, urls, strict=True)
        source = record["url"]
        channel = next(
            (name for name, url in named if source.startswith(f"{url}/")),
            source.rsplit("/", 2)[0],
        )
        kept = {key: record[key] for key in (*_KEPT, *_KEPT_IF_SET) if record.get(key) is not None}
        local = portable(channel, base)
        channel = local if local == channel or local.startswith(".") else f"./{local}"
        provides = _as_pip_spells(record["provides"])
        packages[record["name"]] = CondaPackage(channel=channel, record=kept, provides=provides)
    return dict(sorted(packages.items()))


def _as_pip_spells(versions: Mapping[str, str]) -> dict[str, str]:
    spelt: dict[str, str] = {}
    for name, version in versions.items():
        with contextlib.suppress(InvalidVersion):  # no requirement could match it
            spelt[canonicalize_name(name)] = str(Version(version))
    return spelt


def _records(packages: Iterable[CondaPackage], base: Path) -> list[dict[str, Any]]:
    return [{**each.record, "channel": _channel_url(each.channel, base)} for each in packages]


def install(packages: Mapping[str, CondaPackage], prefix: Path, base: Path, offline: bool) -> None:
    records = _records(packages.values(), base)
    logins = _logins(record["channel"] for record in records)
    request = {"records": records, "prefix": str(prefix), "logins": logins}
    kept = CacheEntry("conda", "cache").path / "packages"
    for record in records if offline else ():
        if not (kept / "{name}-{version}-{build}".format(**record)).is_dir():
            raise SetupError(f"{record['fn']} is not in the cache", "Run once without --offline.")
    _ask("install", request, "conda cannot install the environment")


def _ask(action: str, request: dict[str, Any], what: str) -> Any:
    pip, entry = read_pip_settings(), CacheEntry("conda", "cache")
    variables = os.environ | ({"SSL_CERT_FILE": pip.cert} if pip.cert else {})
    sent = json.dumps({**request, "action": action, "cache": str(entry.path)}).encode()

    def attempt() -> Any:
        done = run_program(
            [sys.executable, "-m", "orchestrator.system.conda_program"], variables, stdin=sent
        )
        if done.code:
            raise network.failure(what, done.complaint, "Check `python` and `conda_packages`.")
        return json.loads(done.stdout.splitlines()[-1])

    with entry.shared():
        return network.with_retries(attempt)
