"""A command as one line that the reader can paste into sh, cmd.exe or PowerShell."""

import re
import shlex
import sys
from collections.abc import Sequence

from orchestrator.system.text import printable

_PLAIN = re.compile(r"[\w./:=+-]+", re.ASCII)


def _for_sh(word: str) -> str:
    if word.isprintable():
        # A CI engine obeys `##[` anywhere in a line of its log.
        return shlex.quote(word).replace("##", "#''#")
    raw = word.encode(errors="backslashreplace")
    spelt = (chr(byte) if _PLAIN.fullmatch(chr(byte)) else f"\\{byte:03o}" for byte in raw)
    return f"$'{''.join(spelt)}'"


def _for_cmd(word: str) -> str:
    """cmd.exe expands `%` even inside quotes, as PowerShell does `$`, so those stand outside."""
    if _PLAIN.fullmatch(word.replace("\\", "/")):
        return word
    word = printable(word).replace("\n", " ")
    word = re.sub(r'(\\+)(?=["%$]|$)', r"\1\1", word).replace('"', '""')
    return '"' + re.sub("[%$]+", lambda run: '"^' + "^".join(run[0]) + '"', word) + '"'


def command(words: Sequence[str], windows: bool = sys.platform == "win32") -> str:
    """One printable line. reports/page/commands.js does the same for the reader's own system."""
    return " ".join(map(_for_cmd if windows else _for_sh, words))
