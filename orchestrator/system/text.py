"""Text for people: safe to print, on one line, counted, or cut to a length."""

import re
from collections.abc import Sequence

# Control characters, lone surrogates, and those that reorder or break a line.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u2028-\u202e\u2066-\u2069]"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def printable(text: str) -> str:
    """Safe in XML and in a terminal: what is not is spelt out."""
    if text.isprintable():
        return text
    text = _COLOUR.sub("", text.replace("\r\n", "\n"))
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def for_log(text: str) -> str:
    """Keeps a test's words from reading as a command to a CI engine."""
    text = re.sub(r"\n([^\S\n]*::)", r"\n| \1", printable(text))
    return re.sub(r"(##\w*)\[", r"\1 [", text)


def one_line(text: str, width: int = 200) -> str:
    line = printable(text.strip().partition("\n")[0][: width + 1]).replace("\t", " ")
    return line if len(line) <= width else f"{line[: width - 3]}..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    if minutes:
        return f"{minutes} min {rest:02} s"
    return f"{seconds:.1f} s" if seconds < 10 else f"{rest} s"


def and_more(total: int, shown: int) -> str:
    """What ends a list that was cut. Empty if nothing was left out."""
    return f"and {total - shown:,} more" if total > shown else ""


def first_lines(lines: Sequence[str], most: int) -> list[str]:
    """At most so many, and then one that counts the rest."""
    return [*lines[:most], *filter(None, [and_more(len(lines), most)])]


def first_names(names: Sequence[str], most: int) -> str:
    """Such as `a, b and 3 more`."""
    return " ".join(filter(None, [", ".join(names[:most]), and_more(len(names), most)]))
