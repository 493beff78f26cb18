"""Text loses its secrets, and gets them back."""

import pytest

from orchestrator.system import secrets
from orchestrator.system.secrets import public_location, public_text, redact, revealed

COMMIT = "ab" * 20


@pytest.fixture(autouse=True)
def passed(monkeypatch, tmp_path):
    for name in ("_location_logins", "_text_logins", "_passed", "_placeholders", "_secrets"):
        monkeypatch.setattr(secrets, name, {})
    values = {"TOKEN": "a b/c+ü=", "WORD": "secret", "VERSION": "2.13.0", "PATH": str(tmp_path)}
    for name, value in (values | {"COMMIT": COMMIT}).items():
        monkeypatch.setenv(f"P_{name}", value)
    secrets.keep_passed(["P_*"])


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("x a b/c+ü= y", "x {secret.P_TOKEN} y"),
        ("a%20b%2Fc%2B%C3%BC%3D", "{secret.P_TOKEN.encoded}"),
        ("a%20b/c%2B%C3%BC%3D", "{secret.P_TOKEN.encoded-path}"),
        ("a+b%2Fc%2B%C3%BC%3D", "{secret.P_TOKEN.encoded-form}"),
        ("a%20b%2fc%2b%c3%bc%3d", "{secret.P_TOKEN.encoded-lower}"),
        ("redis://:pw@a,redis://:p@w@b/0", "redis://{login}@a,redis://{login}@b/0"),
        ("http://a:1@h/x http://b:2@h/x", "http://{login}@h/x http://{login.2}@h/x"),
        ("--url=HTTPS://token@h/secret", "--url=HTTPS://{login}@h/{secret.P_WORD}"),
        ("https://me:secret@h", "https://me:{secret.P_WORD}@h"),
        ("https://me:my-secret@h", "https://{login}@h"),
    ],
)
def test_a_secret_has_a_placeholder_that_gives_the_same_text_back(text, public):
    assert (public_text(text), public_text(public), revealed(public)) == (public, public, text)
    assert "***" in redact(text)


def test_what_is_public_stays(tmp_path):
    for text in ("ssh://git@h/r", "curl https://me:$PW@h", "https://h/a@b", "http://{login}@h"):
        assert public_text(text) == redact(text) == text
    assert public_text(f"{tmp_path}/data") == f"{tmp_path}/data"
    for location in ("a==2.13.0", "https://secret.invalid/a-2.13.0-py3.whl", "file:///secret/a"):
        assert public_location(location) == location
    assert public_location(f"git+https://h/secret@{COMMIT}").endswith(f"WORD}}@{COMMIT}")
