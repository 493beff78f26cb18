"""A reproducer as a block in a bug report."""

import json
import re
from collections.abc import Iterator

from orchestrator.model.reproducer import Reproducer

_LANGUAGE = "json orchestrate-reproducer"
_OPENING = re.compile(rf"(?m)^[ \t]*```{_LANGUAGE}[ \t]*\n")


def as_block(reproducer: Reproducer) -> str:
    # One line of ASCII without a backtick, so that nothing in it can end the block.
    line = json.dumps(reproducer.stored(), separators=(",", ":")).replace("`", "\\u0060")
    return f"```{_LANGUAGE}\n{line}\n```"


def blocks_in(text: str) -> Iterator[str]:
    for opening in _OPENING.finditer(text):
        end = text.find("```", opening.end())
        yield text[opening.end() : end if end >= 0 else None]
