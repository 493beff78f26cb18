"""`Cases:` blocks, in which torch-xpu-ops' issues list their tests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

HEADING = re.compile(r"(?i)^[\s#*_>`-]*cases[*_`]*:")
_LINE = re.compile(r"([\w.+-]+), ?([^,\s]*), ?(\S.*)")


@dataclass(frozen=True)
class CaseLine:
    """One `SUITE,CLASS,NAME` line."""

    line: int
    suite: str
    classname: str
    """As JUnit has it. Empty for a whole module, which is then the name."""
    name: str


def block_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line of each block that is not struck through. Without a heading, nothing."""
    is_inside = is_fresh = False
    for number, line in enumerate(text.split("\n"), 1):
        if heading := HEADING.match(line):
            is_inside = is_fresh = True
            line = line[heading.end() :].strip("*_ \t\r")
        if not any(map(str.isalnum, line)) or line.lstrip().startswith("```"):
            is_inside = is_fresh  # a blank line or a fence may follow the heading
        elif is_inside:
            is_fresh = False
            if not line.strip(" \t*-").startswith(("~~", "<del>", "<s>")):
                yield number, line.strip().removeprefix("- ").removeprefix("* ").strip("` ")


def parse_case(number: int, line: str) -> CaseLine | None:
    match = _LINE.fullmatch(line)
    return CaseLine(number, *match.groups()) if match else None
