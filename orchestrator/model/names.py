"""Chooses cells or suites where only their names are known, as in results."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from orchestrator.errors import InputError, nearest


def chosen_names(flag: str, patterns: Sequence[str], names: set[str]) -> set[str]:
    """An exact name means itself. An environment's name means all its cells. No pattern, all."""
    chosen: set[str] = set()
    for pattern in patterns:
        hits = names & {pattern} or {
            name for name in names if fnmatchcase(name, pattern) or name.startswith(f"{pattern}+")
        }
        if not hits:
            raise InputError(f"nothing matches {flag} '{pattern}'", nearest(pattern, names))
        chosen |= hits
    return chosen if patterns else names
