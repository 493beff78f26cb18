"""Tells a passing network fault from a final answer, and tries only the first kind again."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from orchestrator.errors import NetworkError, SetupError
from orchestrator.system import stop_flag

T = TypeVar("T")

ATTEMPTS = 4
_attempts = ContextVar("attempts", default=ATTEMPTS)
_FINAL = re.compile(r"certificate|\b40[134]\b|authentication|permission denied", re.IGNORECASE)
_WANTS_LOGIN = re.compile(r"(?<![\w.])401(?![\w.])|could not read Username", re.IGNORECASE)
_TRANSIENT = re.compile(
    r"could not resolve (host|proxy)|failure in name resolution|dns error|no such host"
    r"|connection (was )?(reset|refused|timed out|closed|aborted|broken)|(failed|unable) to connect"
    r"|couldn't connect|operation timed out|i/o timeout|timeout exceeded|handshake timeout"
    r"|network is unreachable|early eof|rpc failed|unexpected disconnect|empty reply from server"
    r"|error sending request|too many requests|transfer closed|unexpected eof"
    r"|(error|status|http)\D{0,20}\b(408|429|500|502|503|504)\b",
    re.IGNORECASE,
)


def failure(what: str, complaint: str, next_step: str = "") -> SetupError:
    without_urls = re.sub(r"\w+://\S+", "", complaint)
    if _TRANSIENT.search(without_urls) and not _FINAL.search(without_urls):
        advice = "Check the network and the proxy, or use --offline to run from the cache."
        return NetworkError(f"{what}:\n{complaint}", advice)
    if _WANTS_LOGIN.search(without_urls):
        next_step = (
            "The server requires a login. Locks, run folders and reproducers never store"
            " logins. Put the login in the URL: in the matrix, in a requirement file or in"
            " a flag of `repro`."
        )
    return SetupError(f"{what}:\n{complaint}", next_step)


@contextlib.contextmanager
def attempts(count: int) -> Iterator[None]:
    token = _attempts.set(count)
    try:
        yield
    finally:
        _attempts.reset(token)


def with_retries(action: Callable[[], T]) -> T:
    from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

    retrying = Retrying(
        retry=retry_if_exception_type(NetworkError),
        stop=stop_after_attempt(_attempts.get()),
        wait=wait_exponential(multiplier=0.5),
        sleep=_sleep,
        reraise=True,
    )
    return retrying(action)


def _sleep(seconds: float) -> None:
    stop_flag.check()
    time.sleep(seconds)
