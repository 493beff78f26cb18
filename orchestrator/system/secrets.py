"""Keeps credentials in memory only.

Text loses its secrets as soon as it is read, so no model holds any, and so no file does. They are
put back for the program that needs them, and blanked in all text that comes back from one.

A *location* is what we fetch from. It loses its login without a trace. In any other text a login
becomes `{login}`. In both, the value of a `pass_env` variable becomes `{secret.NAME}`.
"""

import json
import os
import re
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from fnmatch import fnmatch
from urllib.parse import quote, quote_plus, unquote, urlsplit

from orchestrator.errors import SetupError

# A shorter value, such as `1` or `true`, is a setting, and blanking it would garble every message.
_SHORTEST = 6
_USERINFO = re.compile(r"://([^/\s'\"]+)@((?:(?!://)[^\s'\"])*)")
_LOCATION = re.compile(r"(?i)(?<!file)(://[^/?#\s]+)([^#\s]*)")
# A wheel's name or a commit, without which a lock would pin nothing.
_PIN = re.compile(r"(/[^/?]*\.whl|@[0-9a-f]{40})(?=\?|$)")
# Where we, pytest or unittest have shortened a text. A cut can go through a character's bytes.
_CUT = re.compile(
    r"((?:\\x[89a-f].){0,3}\n\[\.\.\. \d+ \w+ left out \.\.\.\]\n(?:\\x[89ab].){0,3}|\.\.\.|\[\d+ chars\])"
)
_SHORTEST_PIECE = 4
_LOGIN = re.compile(r"\{login(?:\.(\d+))?\}")
_REFERENCE = re.compile(
    rf"\$\w+|\$\{{\w+\}}|%[A-Za-z_]\w*%|\{{secret\.[^{{}}]+\}}|{_LOGIN.pattern}"
)


def _encoded(value: str, safe: str = "") -> str:
    return quote(value, safe, errors="surrogateescape")


def _folder(url: str) -> str:
    return _PIN.sub("", re.sub(r"^.*?://[^/?#]*|[?#].*", "", url)).strip("/")


_SPELLINGS: dict[str, Callable[[str], str]] = {
    "": str,
    ".encoded": _encoded,
    ".encoded-path": lambda value: _encoded(value, "/"),
    ".encoded-form": lambda value: quote_plus(value, errors="surrogateescape"),
    ".encoded-lower": lambda value: re.sub("%..", lambda code: code[0].lower(), _encoded(value)),
}
# Of a variable that holds a whole location, whose server and file name must stay readable.
_URL_PARTS: dict[str, Callable[[str], str]] = {
    ".folder": _folder,
    ".query": lambda url: url.partition("?")[2].partition("#")[0],
}
_FORMS = _SPELLINGS | _URL_PARTS
_SECRET = re.compile(rf"\{{secret\.([^{{}}]+?)({'|'.join(map(re.escape, _FORMS))})\}}")
_PLACEHOLDER = r"\{(?:secret\.[^{}]+|login[.\d]*|workspace|site_packages|source|test)\}"

_changing = threading.Lock()
_location_logins: dict[str, str] = {}
_text_logins: dict[str, list[str]] = {}
"""By what follows the `@`. One URL may have several, which are numbered as they are met."""
_passed: dict[str, str] = {}
_placeholders: dict[str, str] = {}
"""By each spelling of a passed value."""
_secrets: dict[str, str] = {}
"""Each spelling, the longest first, with the secret that it spells."""


def keep_secret(value: str) -> None:
    global _secrets
    forms = {
        value,
        repr(value)[1:-1],
        repr(raw := value.encode(errors="surrogateescape"))[2:-1],
        raw.decode("ascii", "backslashreplace"),
        json.dumps(value)[1:-1],
    }
    # pytest escapes a test's parameters, also those that are escaped already.
    forms |= {form.encode("unicode_escape").decode() for form in forms}
    forms |= {*value.splitlines(), *(spell(value) for spell in _SPELLINGS.values())}
    new = {form: value for form in forms if len(form) >= _SHORTEST <= len(value)}
    with _changing:
        _secrets = dict(sorted((_secrets | new).items(), key=lambda item: -len(item[0])))


def keep_passed(patterns: Iterable[str]) -> dict[str, str]:
    """The caller's variables that `pass_env` names. They are secrets from now on."""
    passed = {n: v for pattern in patterns for n, v in os.environ.items() if fnmatch(n, pattern)}
    for name, value in sorted(passed.items() - _passed.items()):
        _passed[name] = value
        keep_secret(value)
        for url in filter(_holds_secret, _USERINFO.finditer(value)):
            _keep_login(url[1])
        # A path of this machine, as in PYTHONPATH, would mean another one wherever a run is resumed.
        is_path = any(os.path.isabs(p) and os.path.exists(p) for p in value.split(os.pathsep))
        if len(value) >= _SHORTEST and (not is_path or "://" in value):
            for form, spell in _SPELLINGS.items():
                _placeholders.setdefault(spell(value), f"{{secret.{name}{form}}}")
    return passed


def passed_among(variables: Mapping[str, str], patterns: Collection[str]) -> dict[str, str]:
    """Those that would be secrets if the caller had set them, since `pass_env` names them."""
    return {
        name: value
        for name, value in variables.items()
        if len(value) >= _SHORTEST and any(fnmatch(name, each) for each in patterns)
    }


def secrets_among(values: Collection[str]) -> list[str]:
    """Every spelling of the secrets that these values hold, the longest first."""
    return [form for form, secret in _secrets.items() if any(secret in each for each in values)]


def _is_login(match: re.Match[str]) -> bool:
    """Outside HTTP, a name without a password is no secret, as in `ssh://git@`."""
    scheme = match.string[max(match.start() - 5, 0) : match.start()].lower()
    return ":" in match[1] or scheme.endswith(("http", "https"))


def _holds_secret(match: re.Match[str]) -> bool:
    """`me:$TOKEN` only says where the secret is."""
    return _is_login(match) and not _REFERENCE.fullmatch(_password(match[1]))


def _password(login: str) -> str:
    user, _, password = login.partition(":")
    return user if password in ("", "x-oauth-basic") else password


def _keep_login(login: str) -> None:
    keep_secret(_password(login))
    keep_secret(unquote(_password(login)))


def _with_placeholders(text: str, placeholders: dict[str, str]) -> str:
    found = sorted((each for each in list(placeholders) if each in text), key=len, reverse=True)
    if not found:
        return text
    pattern = "|".join([_PLACEHOLDER, *map(re.escape, found)])
    return re.sub(pattern, lambda match: placeholders.get(match[0], match[0]), text)


def _without_logins(text: str) -> str:
    return _USERINFO.sub(lambda url: f"://{url[2]}" if _is_login(url) else url[0], text)


def without_credentials(text: str) -> str:
    """Takes the login out of each location in the text, and remembers it."""
    for url in filter(_is_login, _USERINFO.finditer(text)):
        scheme = re.split(r"[^A-Za-z0-9]", text[max(url.start() - 20, 0) : url.start()])[-1]
        _location_logins[f"{scheme.lower()}://{url[2].rstrip('/')}"] = url[1]
        _keep_login(url[1])
    return _without_logins(text)


def public_location(text: str) -> str:
    """With no secret in its locations. A server, a pin and a local path stay as they are."""

    def conceal(match: re.Match[str]) -> str:
        placeholders = dict(_placeholders)
        for name, value in list(_passed.items()):
            address = _without_logins(value).partition("://")[2].partition("#")[0].rstrip("/")
            if address and address in match[0]:
                parts = {
                    part(value): f"{{secret.{name}{form}}}" for form, part in _URL_PARTS.items()
                }
                placeholders |= {
                    part: each for part, each in parts.items() if len(part) >= _SHORTEST
                }
        pieces = _PIN.split(match[2])
        pieces[::2] = [_with_placeholders(piece, placeholders) for piece in pieces[::2]]
        return match[1] + "".join(pieces)

    return _LOCATION.sub(conceal, without_credentials(text)) if "://" in text else text


def public_label(text: str) -> str:
    """For a cell's name, which must not depend on the caller's variables unless it holds a URL."""
    return public_location(_without_logins(text))


def public_text(text: str) -> str:
    """With a placeholder for each secret, so that `revealed` can give the very same text back."""

    def conceal(match: re.Match[str]) -> str:
        if not _holds_secret(match):
            return match[0]
        login = match[1]
        _keep_login(with_variables(login))
        with _changing:
            known = _text_logins.setdefault(match[2], [])
            known += [] if login in known else [login]
        number = known.index(login) + 1
        return f"://{{login{f'.{number}' if number > 1 else ''}}}@{match[2]}"

    return _USERINFO.sub(conceal, _with_placeholders(text, _placeholders))


def with_variables(text: str) -> str:
    """Puts back the passed values that are known here."""

    def value(match: re.Match[str]) -> str:
        return _FORMS[match[2]](_passed[match[1]]) if match[1] in _passed else match[0]

    return _SECRET.sub(value, text)


def revealed(text: str) -> str:
    """As it was written. Raises SetupError if one of its secrets is not known here."""

    def login(match: re.Match[str]) -> str:
        if not (placeholder := _LOGIN.fullmatch(match[1])):
            return match[0]
        server, number = _server(match[2]), int(placeholder[1] or 1)
        known = _text_logins.get(match[2], [])[number - 1 : number] or {
            each
            for url, all in list(_text_logins.items())
            if _server(url) == server
            for each in all
        }
        if len(known) != 1:
            raise SetupError(
                f"the login for {server} is missing, because run folders and reproducers never"
                " store logins",
                "Put the login in the URL in the matrix, and do not move the matrix file. With"
                " `repro`, give any URL of that server with its login: --env NAME=URL.",
            )
        return f"://{min(known)}@{match[2]}"

    text = with_variables(_USERINFO.sub(login, text))
    if missing := _SECRET.search(text):
        raise SetupError(
            f"the variable {missing[1]} is missing, because locks, run folders and"
            " reproducers never store its value",
            f"Set {missing[1]}, and keep it in `pass_env`.",
        )
    return text


def _server(address: str) -> str:
    return re.split(r"[/?#]", address)[0]


def has_placeholder(text: str) -> bool:
    return bool(_SECRET.search(text) or _LOGIN.search(text))


def with_credentials(url: str) -> str:
    """The location with its secrets. The login is its own, or that of the most similar URL."""
    url = revealed(url)
    plain = url.removeprefix("git+")
    server = urlsplit(plain)[:2]
    known = [other for other in list(_location_logins) if urlsplit(other)[:2] == server]
    if not known:
        return url
    closest = max(known, key=lambda other: plain.startswith(other) * len(other))
    return url.replace("://", f"://{_location_logins[closest]}@", 1)


def _overlap(left: str, right: str) -> int:
    """The length of the longest end of `left` that `right` starts with, if it is not too short."""
    at = max(len(left) - len(right), 0)
    while len(right) >= _SHORTEST_PIECE and (at := left.find(right[:_SHORTEST_PIECE], at)) >= 0:
        if right.startswith(left[at:]):
            return len(left) - at
        at += 1
    return 0


def _without_cut_secrets(text: str) -> str:
    parts = _CUT.split(text)
    for cut in range(1, len(parts), 2):
        before, after = parts[cut - 1], parts[cut + 1]
        if length := max(_overlap(before, secret) for secret in _secrets):
            parts[cut - 1] = f"{before[:-length]}***"
        if length := max(_overlap(secret, after) for secret in _secrets):
            parts[cut + 1] = f"***{after[length:]}"
    return "".join(parts)


def redact(text: str) -> str:
    for secret in _secrets:
        text = text.replace(secret, "***")
    if _secrets and ("..." in text or " chars]" in text):
        text = _without_cut_secrets(text)
    if "@" not in text:
        return text
    return _USERINFO.sub(lambda url: f"://***@{url[2]}" if _holds_secret(url) else url[0], text)
