"""A report as clean lines, each of which knows where in the report it stands."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from orchestrator.intake.last_good import says_fails, says_works, without_working

_INVISIBLE = re.compile(
    r"(?:\x1b|\ufffd|\u241b)\[[0-9;]{0,20}[A-Za-z]|[\ufeff\u200b-\u200f\u2060\x00-\x08]"
)
_TYPOGRAPHY = {"\xa0": " ", "\t": " ", "\u201c": '"', "\u201d": '"', "\u2018": "'", "\u2019": "'"}
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|nbsp|#\d{2,4}|#x[0-9a-f]{2,4});")
_HIDDEN = re.compile(r"(?s)<!--(?:(?!<!--).)*?-->")
_PREFIX = re.compile(r"(?:> ?)*(?:\d{4}-\d\d-\d\dT[\d:.]+Z *)?(?:\[rank\d+\]: *)?")
_STRUCK = re.compile(
    r"(?<!~)~~(?![~ ])((?:~?[^~])+)(?:~~|$)|<(?:del|s|strike)>([^<]*)(?:</\w+>|$)|^(?:[-*] )?~([^~]+)~$"
)
_STRUCK_LINES = re.compile(r"(?m)^~~([^~\n]+(?:\n[^~\n]+)+)~~")
_FENCE = re.compile(r"`{3,}[^`]*|~~~\w*")
_ONCE_PASSED = re.compile(
    r"(?i)\b(?:these|following|tests|cases)\b.{0,60}\b(?:last|before|previous|earlier)"
)
_TAG = re.compile(r"(?i)</?(?:b|i|p|em|strong|code|pre|details|summary|li|ul|div|span)>")
_HEADING = re.compile(r"#{1,6} +(.*)|\*\*([^*]{1,60})\*\*:?$|(Versions?|Environment):?$")
_REPLY = re.compile(r"\S+ (?:· (?:comment|review)\b|commented (?:on \w|\w+ \w+ ago))")
_CONTINUED = (" \\", " ^", " `")


@dataclass(slots=True)
class Line:
    """One line of a report, with where it stands."""

    number: int
    text: str
    failing: str
    """The text without what it says of a set-up that works."""
    heading: str = ""
    """The nearest heading above, or its own text if it is one."""
    is_heading: bool = False
    is_title: bool = False
    is_code: bool = False
    is_reply: bool = False
    """Whether it is in a comment under the report."""
    follows_gap: bool = False


def read_lines(text: str) -> tuple[list[Line], list[Line]]:
    """The lines, and apart from them whatever is struck through."""
    lines: list[Line] = []
    struck: list[Line] = []
    heading = ""
    is_code = is_reply = follows_gap = False
    for number, content in _joined(plain(text)):
        if content[:1] in "`~" and _FENCE.fullmatch(content):
            is_code, content = not is_code, ""
        elif ("·" in content or " commented " in content) and _REPLY.match(content):
            is_code, is_reply, heading, content = False, True, "", ""
        if "~" in content or "<" in content:
            found = (piece[piece.lastindex or 0] for piece in _STRUCK.finditer(content))
            struck += [Line(number, piece, piece) for piece in found if piece]
            content = _TAG.sub("", _STRUCK.sub("", content)).strip()
        if not content:
            follows_gap = True
            continue
        if not is_code:
            content = content.replace("\\_", "_")
        if title := None if is_code else _HEADING.match(content):
            heading = title[title.lastindex or 0][:200]
        failing = without_working(content)
        lines.append(
            Line(
                number,
                content,
                failing,
                heading,
                bool(title),
                False,
                is_code,
                is_reply,
                follows_gap,
            )
        )
        follows_gap = False
    if lines and not lines[0].is_code:
        lines[0].is_title = True
    _blank_working_blocks(lines)
    return lines, struck


def plain(text: str) -> str:
    """Without what editors, terminals and browsers add."""
    text = _INVISIBLE.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    text = _STRUCK_LINES.sub(lambda found: found[0].replace("\n", "~~\n~~"), text)
    for typed, plain in _TYPOGRAPHY.items():
        text = text.replace(typed, plain)
    return _ENTITY.sub(
        lambda found: html.unescape(found[0]).replace("\xa0", " "), _HIDDEN.sub("", text)
    )


def _joined(text: str) -> Iterator[tuple[int, str]]:
    """A command that a shell would continue on the next line is one line."""
    pending: list[str] = []
    for number, raw in enumerate([*text.split("\n"), ""]):
        content = raw.strip()
        if content[:1] in (">", "2", "[") and (prefix := _PREFIX.match(content)):
            content = content[prefix.end() :].lstrip()
        if content.endswith(_CONTINUED):
            pending.append(content[:-1].rstrip())
            continue
        if pending and (not content or content.startswith("```")):
            yield number - 1, " ".join(pending)
        elif pending:
            content = " ".join([*pending, content])
        pending.clear()
        yield number, content


def _blank_working_blocks(lines: list[Line]) -> None:
    """`Last good:` or a heading like it speaks for the lines below it."""
    opener: Line | None = None
    previous: Line | None = None
    for line in lines:
        if opener:
            is_over = line.follows_gap and previous is not opener and not opener.is_heading
            is_label = not line.is_code and says_fails(line.text[:40].partition(":")[0])
            if line.is_heading or is_over or is_label or line.is_reply != opener.is_reply:
                opener = None
            else:
                line.failing = ""
        if line.failing != line.text and not line.is_title and not opener:
            introduces = line.is_heading or line.text.rstrip("*_ ").endswith(":")
            introduces = introduces or (line.is_reply and not line.failing)
            is_source = line.is_code and "good" not in line.text.lower()
            if introduces and not is_source and not _ONCE_PASSED.search(line.text):
                opener = line if says_works(line.text) else None
        previous = line
