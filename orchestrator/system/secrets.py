"""Keeps credentials in memory only.

A URL loses its credentials as soon as it is read, so no model holds any. They are put back for
the one program that needs them, and blanked in all text on its way to a file or the terminal.
"""

import re
from collections.abc import Collection
from urllib.parse import unquote, urlsplit

# A shorter value, such as `1` or `true`, is a setting, and blanking it would garble every message.
_SHORTEST = 6
_USERINFO = re.compile(r"(?i)(?<![\w+])((?:git\+)?https?://)([^/\s'\"]+)@([^\s'\"]*)")

_logins: dict[str, str] = {}
_secrets: list[str] = []


def keep_secret(value: str) -> None:
    forms = {value, repr(value)[1:-1], *value.splitlines()}
    new = {form for form in forms if len(form) >= _SHORTEST}
    _secrets[:] = sorted({*_secrets, *new}, key=len, reverse=True)


def secrets_among(values: Collection[str]) -> list[str]:
    return [secret for secret in _secrets if secret in values]


def without_credentials(text: str) -> str:
    """Takes the credentials out of each URL in the text, and remembers them."""

    def take(match: re.Match[str]) -> str:
        scheme, login, rest = match.groups()
        _logins[scheme.removeprefix("git+") + rest.rstrip("/")] = login
        secret = login.partition(":")[2] or login
        keep_secret(secret)
        keep_secret(unquote(secret))
        return scheme + rest

    return _USERINFO.sub(take, text)


def with_credentials(url: str) -> str:
    """The URL with the login given for it, or else for the most similar URL of its server."""
    plain = url.removeprefix("git+")
    server = urlsplit(plain)[:2]
    known = [other for other in list(_logins) if urlsplit(other)[:2] == server]
    if not known:
        return url
    closest = max(known, key=lambda other: plain.startswith(other) * len(other))
    return url.replace("://", f"://{_logins[closest]}@", 1)


def redact(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, "***")
    return _USERINFO.sub(r"\1***@\3", text) if "@" in text else text
