"""The user's pip settings, which uv ignores."""

import configparser
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from orchestrator.errors import InputError
from orchestrator.system.secrets import without_credentials

_TRUE = ("1", "true", "yes", "on", "y", "t")


@dataclass(frozen=True)
class PipSettings:
    """The indexes, certificates and proxy that pip would use."""

    index: str | None
    extra_indexes: list[str]
    find_links: list[str]
    no_index: bool
    cert: str | None
    client_cert: str | None
    trusted_hosts: list[str]
    proxy: str | None
    timeout: str | None


def _config_files() -> list[Path]:
    """In pip's order: later files win."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    system = platformdirs.site_config_dir("pip", appauthor=False, multipath=True)
    folders = [*system.split(os.pathsep), *([] if sys.platform == "win32" else ["/etc"])]
    if not (chosen and os.path.exists(chosen)):
        folders.append(os.path.expanduser("~/pip" if sys.platform == "win32" else "~/.pip"))
        if sys.platform == "darwin":
            folders.append(os.path.expanduser("~/.config/pip"))
        folders.append(platformdirs.user_config_dir("pip", appauthor=False, roaming=True))
    files = [Path(folder, name) for folder in (*folders, sys.prefix)]
    return [*files, *([Path(chosen)] if chosen else [])]


def read_pip_settings() -> PipSettings:
    parser = configparser.RawConfigParser(strict=False)
    for file in _config_files():
        try:
            parser.read(file, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError) as error:
            raise InputError(f"{file}: pip's settings cannot be read: {error}") from None
    pairs = [
        pair for name in ("global", "install") if name in parser for pair in parser.items(name)
    ]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    values = {name.lower().replace("_", "-"): value for name, value in pairs if value}

    def locations(key: str) -> list[str]:
        words = without_credentials(values.get(key, "")).split()
        return [
            word if "://" in word else os.path.abspath(os.path.expanduser(word)) for word in words
        ]

    without_credentials(values.get("proxy", ""))
    return PipSettings(
        index=next(iter(locations("index-url")), None),
        extra_indexes=locations("extra-index-url"),
        find_links=locations("find-links"),
        no_index=values.get("no-index", "").lower() in _TRUE,
        cert=os.path.expanduser(values.get("cert", "")) or os.environ.get("REQUESTS_CA_BUNDLE"),
        client_cert=values.get("client-cert"),
        trusted_hosts=values.get("trusted-host", "").split(),
        proxy=values.get("proxy"),
        timeout=values.get("timeout") or values.get("default-timeout"),
    )
