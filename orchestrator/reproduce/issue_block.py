"""A reproducer as a block in a bug report."""

import json
import re
from collections.abc import Iterator

from orchestrator.model.reproducer import Reproducer

_LANGUAGE = "json orchestrate-reproducer"
# Pasted from a saved file, or copied from the rendered issue, it is known by its first keys.
_OPENING = re.compile(
    rf'(?m)^[ \t]*(?:```{_LANGUAGE}[ \t]*\n|(?=\{{\s{{0,20}}"version": ?\d+,\s{{0,20}}"cell":))'
)
_CLOSING = re.compile(r"(?m)\}[ \t]*$(?!\n[ \t]*[\]}\"])|^[ \t]*```")


def as_block(reproducer: Reproducer) -> str:
    # One line of ASCII without a backtick, so that nothing in it can end the block.
    line = json.dumps(reproducer.stored(), separators=(",", ":")).replace("`", "\\u0060")
    return f"```{_LANGUAGE}\n{line}\n```"


def blocks_in(text: str) -> Iterator[str]:
    end = 0
    while opening := _OPENING.search(text, end):
        closing = _CLOSING.search(text, opening.end())
        end = closing.end() if closing else len(text)
        yield text[opening.end() : end].rstrip("`")
