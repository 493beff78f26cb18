"""One driver has several spellings, and a pin may use any of them."""

import re
from collections.abc import Sequence

from orchestrator.model.versions import clauses, in_range

# Intel's Linux package 26.18.38308.1 is Level Zero's 1.15.38308+1: they share build and patch.
# Some versions of Level Zero pad the patch, as in 1.6.32224.500000, which then cannot be read.
_INTEL_LINUX = re.compile(r"\d+\.\d+\.(\d{5,6})(?:[.+](?:\d{6}|(\d+)))?(?:[-~].*)?")
# Intel's Windows driver 32.0.101.6881 is also called 101.6881, and 6881.
_INTEL_WINDOWS = re.compile(r"\d\d\.\d+\.(1\d\d)\.(\d{4,5})")


def _comparable(found: str, bound: str) -> tuple[str, str] | None:
    """Both in one spelling, or None if they are of different families."""
    if windows := _INTEL_WINDOWS.fullmatch(found):
        if re.fullmatch(r"(1\d\d\.)?\d{4,5}", bound):
            return ".".join(windows.groups()[-1 - bound.count(".") :]), bound
        return None if _INTEL_LINUX.fullmatch(bound) else (found, bound)
    if linux := _INTEL_LINUX.fullmatch(found):
        build = ".".join(filter(None, linux.groups()))
        if wanted := _INTEL_LINUX.fullmatch(bound):
            depth = 2 if linux[2] and wanted[2] else 1
            return ".".join(linux.groups()[:depth]), ".".join(wanted.groups()[:depth])
        if re.fullmatch(r"\d{5,6}([.+]\d+)?", bound):
            return build, bound.replace("+", ".")
        if _INTEL_WINDOWS.fullmatch(bound) or found.startswith("1.") != bound.startswith("1."):
            return None
    return found, bound


def driver_fits(spellings: Sequence[str], wanted: str) -> bool:
    def fits(found: str) -> bool:
        for relation, bound in clauses(wanted):
            pair = _comparable(found, bound)
            if pair is None or not in_range(pair[0], relation + pair[1]):
                return False
        return True

    return any(map(fits, spellings))
