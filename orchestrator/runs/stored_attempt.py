"""An attempt whose traceback and output stay in the journal until they are asked for."""

from collections.abc import Callable
from typing import Any

from orchestrator.model.attempt import Attempt

Texts = tuple[str, str]
"""`details` and `output`."""


class StoredAttempt(Attempt):
    """20,000 failures can have a gigabyte of texts, which a report needs only one at a time."""

    __slots__ = ("_read",)

    def leave_texts_on_disk(self, read: Callable[[], Texts]) -> None:
        self._read = read

    def _texts(self) -> Texts:
        return self._read() if hasattr(self, "_read") else ("", "")

    def _hold(self, texts: Texts) -> None:
        self._read = lambda: texts

    details: Any = property(
        lambda self: self._texts()[0], lambda self, text: self._hold((text, self._texts()[1]))
    )
    output: Any = property(
        lambda self: self._texts()[1], lambda self, text: self._hold((self._texts()[0], text))
    )
