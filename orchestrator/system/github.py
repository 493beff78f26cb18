"""Reads issues through GitHub's REST API."""

import os
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from orchestrator.errors import NetworkError, SetupError
from orchestrator.system import network, stop_flag
from orchestrator.system.secrets import keep_secret

MAX_WAIT_SECONDS = 120
_MAX_WAITS = 5


def _api() -> str:
    return (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")


def _get(url: str, parameters: dict[str, str] | None = None) -> Any:
    import requests

    headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    if token := (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip():
        keep_secret(token)
        headers["Authorization"] = f"Bearer {token}"
    for _ in range(_MAX_WAITS):
        try:
            response = requests.get(url, parameters, headers=headers, timeout=60)
        except requests.RequestException as error:
            raise NetworkError(f"GitHub cannot be reached at {url}: {error}") from None
        if response.ok:
            return response
        if (wait := _rate_limit_wait(response)) is None:
            raise network.failure(
                f"GitHub refused {url}",
                f"HTTP {response.status_code}",
                "Check the name, and GITHUB_TOKEN.",
            )
        if wait > MAX_WAIT_SECONDS:
            break
        until = time.monotonic() + wait
        while time.monotonic() < until:
            stop_flag.check()
            time.sleep(0.1)
    raise SetupError(
        f"GitHub's rate limit is used up for another {wait or 0:.0f} s",
        "Set GITHUB_TOKEN for a higher limit, or wait.",
    )


def _rate_limit_wait(response: Any) -> float | None:
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if (
        headers.get("x-ratelimit-remaining") == "0"
        and headers.get("x-ratelimit-reset", "").isdecimal()
    ):
        return max(float(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    return 60 if response.status_code == 429 or "rate limit" in response.text else None


def _issues_in(response: Any, is_list: bool) -> list[dict[str, Any]]:
    try:
        answer = response.json()
    except ValueError:
        answer = None
    found = answer if is_list else [answer]
    if not isinstance(found, list) or not all(isinstance(i, dict) and "number" in i for i in found):
        raise SetupError(
            f"{response.url} did not answer with issues in JSON",
            "Check GITHUB_API_URL and the proxy.",
        )
    return found


def open_issues(repository: str, label: str) -> Iterator[dict[str, Any]]:
    parameters = {"state": "open", "labels": label, "per_page": "100"}
    response = network.with_retries(lambda: _get(f"{_api()}/repos/{repository}/issues", parameters))
    while True:
        yield from (
            issue for issue in _issues_in(response, is_list=True) if "pull_request" not in issue
        )
        if not (url := response.links.get("next", {}).get("url")):
            return
        if not url.startswith(f"{_api()}/"):  # the token goes nowhere else
            raise SetupError(f"GitHub's link to the next page points to another server: {url}")
        response = network.with_retries(partial(_get, url))


def issue(repository: str, number: str) -> dict[str, Any]:
    response = network.with_retries(lambda: _get(f"{_api()}/repos/{repository}/issues/{number}"))
    return _issues_in(response, is_list=False)[0]
