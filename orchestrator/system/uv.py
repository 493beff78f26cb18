"""Calls uv with our cache and the user's pip settings."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from orchestrator.model.environment import Completed, Launcher, Sink
from orchestrator.system import network
from orchestrator.system.cache import CacheEntry
from orchestrator.system.locations import as_url, local_path
from orchestrator.system.pip_settings import read_pip_settings
from orchestrator.system.processes import run_program
from orchestrator.system.scratch import scratch_dir, scratch_folder
from orchestrator.system.secrets import has_placeholder, with_credentials, without_credentials

_INDEX_VARIABLES = (
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
)
# These would install something other than the lock, or somewhere else.
_NEVER = (
    "UV_SYSTEM_PYTHON",
    "UV_PYTHON",
    "UV_OVERRIDE",
    "UV_EXCLUDE",
    "UV_TORCH_BACKEND",
    "UV_VENV_SEED",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYTHONPATH",
    "PYTHONHOME",
)
_FOR_CONTAINERS = ("UV_", "SSL_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


def uv_program() -> str:
    from uv import find_uv_bin

    return find_uv_bin()


class Uv:
    """Runs uv, on this machine or in a container."""

    def __init__(self, offline: bool, container: Launcher | None = None) -> None:
        self.offline = offline
        self.pip = read_pip_settings()
        self._container = container

    def local_paths(self) -> list[Path]:
        """What uv reads on this machine, besides the cache."""
        variables = self._settings() | self._user_indexes((), ())
        locations = [uv_program(), *self._find_links()]
        locations += [variables.get(name, "") for name in ("SSL_CERT_FILE", "SSL_CLIENT_CERT")]
        paths = [local_path(location) for location in locations if location]
        # A local index links to files that lie beside it.
        indexes = f"{variables.get('UV_INDEX', '')} {variables.get('UV_DEFAULT_INDEX', '')}".split()
        paths += [path.parent for index in indexes if (path := local_path(index))]
        return [path for path in paths if path and path.exists() and path != path.parent]

    def call(
        self,
        arguments: Sequence[str | Path],
        *,
        only_index: str | None = None,
        more_indexes: Sequence[str] = (),
        more_links: Sequence[str] = (),
        variables: Mapping[str, str] | None = None,
        directory: Path | None = None,
        has_secret_url: bool = False,
        sink: Sink | None = None,
    ) -> Completed:
        """Indexes travel in variables, because any user can read a command line."""
        flags = ["--no-progress", "--color=never", *(["--offline"] if self.offline else [])]
        if has_secret_url or any(map(has_placeholder, [only_index or "", *more_indexes])):
            flags.append("--no-cache")  # uv keeps no login there, but the rest of a URL it does
        chosen = self._settings() | dict(variables or {})
        if only_index:
            flags.append("--no-config")
            chosen = {name: value for name, value in chosen.items() if name not in _INDEX_VARIABLES}
            chosen["UV_DEFAULT_INDEX"] = with_credentials(as_url(only_index))
        else:
            chosen |= self._user_indexes(more_indexes, more_links)
        argv = [uv_program(), *flags, *map(str, arguments)]
        with CacheEntry("uv", "cache").shared(), scratch_folder() as neutral:
            where = str(directory or neutral)
            if self._container is None:
                return run_program(argv, chosen, where, sink=sink)
            ours = {n: v for n, v in chosen.items() if n.upper().startswith(_FOR_CONTAINERS)}
            ours.pop("SSL_CERT_DIR", None)
            inside = self._container.base_variables() | ours | dict(variables or {})
            return self._container.run(argv, inside, where, sink=sink)

    def _settings(self) -> dict[str, str]:
        variables = {name: value for name, value in os.environ.items() if name not in _NEVER}
        for name in _INDEX_VARIABLES:
            without_credentials(variables.get(name, ""))
        pip = self.pip
        from_pip = {
            "SSL_CERT_FILE": pip.cert,
            "SSL_CLIENT_CERT": pip.client_cert,
            "UV_INSECURE_HOST": " ".join(pip.trusted_hosts),
            "HTTPS_PROXY": pip.proxy,
            "HTTP_PROXY": pip.proxy,
            "UV_HTTP_TIMEOUT": pip.timeout and pip.timeout.partition(".")[0],
        }
        defaults = {
            "UV_CACHE_DIR": str(CacheEntry("uv", "cache").path),
            "UV_INDEX_STRATEGY": "unsafe-best-match",  # as pip treats its extra indexes
            "UV_HTTP_RETRIES": "1",
        }
        return defaults | variables | {name: value for name, value in from_pip.items() if value}

    def _find_links(self) -> list[str]:
        # pip passes over a folder that is absent, and uv would stop.
        links = self.pip.find_links
        return [link for link in links if (path := local_path(link)) is None or path.exists()]

    def _user_indexes(self, more: Sequence[str], links: Sequence[str]) -> dict[str, str]:
        def joined(name: str, locations: Sequence[str], separator: str) -> dict[str, str]:
            urls = [os.environ.get(name), *(with_credentials(as_url(each)) for each in locations)]
            return {name: separator.join(filter(None, urls))} if any(urls) else {}

        pip = self.pip
        extra = [*more, *([] if pip.no_index else pip.extra_indexes)]
        variables = joined("UV_INDEX", extra, " ") | joined(
            "UV_FIND_LINKS", [*self._find_links(), *links], ","
        )
        if pip.no_index:
            # Not --no-index, which would also turn off an index that the matrix names.
            (nothing := scratch_dir() / "no-index").mkdir(parents=True, exist_ok=True)
            variables["UV_DEFAULT_INDEX"] = nothing.as_uri()
        elif pip.index and not os.environ.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}:
            variables["UV_DEFAULT_INDEX"] = with_credentials(as_url(pip.index))
        return variables


def checked(completed: Completed, what: str, next_step: str = "") -> Completed:
    if completed.code:
        raise network.failure(what, completed.complaint, next_step)
    return completed
