"""Counts the attempts of a run that is still under way."""

from collections.abc import Sequence
from pathlib import Path

_ATTEMPT = b'{"t":"attempt",'


class AttemptCounter:
    """Follows journals that another machine is writing, reading each byte once."""

    def __init__(self, journals: Sequence[Path]) -> None:
        self._read, self._count = dict.fromkeys(journals, 0), 0

    def count(self) -> int:
        for path in filter(Path.exists, self._read):
            with path.open("rb") as file:
                file.seek(self._read[path])
                lines = file.read().rpartition(b"\n")[0]
            self._read[path] += len(lines)
            self._count += lines.count(b"\n" + _ATTEMPT)
        return self._count
