"""Values that no reproducer may hold."""

import pytest

from orchestrator.errors import InputError
from support.reproducers import conda_lock, reproducer


@pytest.mark.parametrize(
    "changes",
    [
        {"source": {"url": "--upload-pack=x"}},
        {"source": {"commit": "--output=x"}},
        {"source": {"path": "../x"}},
        {"environment": {"packages": "--index-url=x"}},
        {"environment": {"extends": "/home/me/x.yaml"}},
        {"lock": {"packages": {"a": {"version": "1\n-e ."}}}},
        *(
            {"lock": conda_lock(**{key: "../x"})}
            for key in ("name", "version", "build", "subdir", "fn", "python_site_packages_path")
        ),
        *(
            {"top": {"files": {name: {}}}}
            for name in ("../x", "/x", "C:x", "a\\..\\..\\x", ".git/x")
        ),
    ],
    ids=str,
)
def test_even_with_consent_no_value_is_an_option_or_leads_outside(changes):
    with pytest.raises(InputError):
        reproducer(changes)
