"""Splits a report into its pieces of Python and the text between them, fenced or not."""

import re
import shlex
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from orchestrator.intake.lines import plain
from orchestrator.intake.prompts import PROMPT, read_session
from orchestrator.intake.python_code import PythonCode, python_lines
from orchestrator.model.symptom import frame_file

_MAX_CHARACTERS = 100_000
"""More than GitHub lets an issue have. With `_MOST_TRIES`, it bounds the time."""
_MOST_TRIES = 200
_CUT = "\n (the rest of the report is too long to look for a script in)"
_QUOTE = re.compile(r"(?m)^(?:>(?!>>) ?)+")
_FENCE = re.compile(r"( *)(?:[-*] |\d+\. )?(?:`{3,}|~{3,}(?=[\w ]*$))(.*)")
_LANGUAGE = re.compile(r" *([\w+#\[\]-]*)(?: \w+=\S+| [\w-]+\.py)? *")
_NOT_PYTHON = re.compile(r"diff|patch|c|cpp|c\+\+|cu|cuda|yaml|yml|json|cmake|mlir|llvm|toml")
_HEADING = re.compile(r"#{2,6} +\S")
_SECTION = re.compile(r"#{2,6} +\W*(?:Versions?|Environment|Error logs|Expected behaviou?r)\W*$")
_TAG = re.compile(r"(?i)</?(?:pre|code|details|summary|p|br ?/?)>")
_START = re.compile(
    r"(?:import [\w.]+|from [\w.]+ import |(?:def|class) \w+|@\w|\"\"\"|'''|with .*:|for .*:|try:"
    r"|[A-Za-z_][\w.]*(?:, ?\w+)* ?= ?\S|[a-zA-Z_][\w.]*[(\[]|[a-z_]\w*\.\w+)"
)
_OUTPUT = re.compile(
    r"(?:tensor|array|torch\.Size)\(|[\w.]+(?:Error|Exception|Warning)\b|\S+\.py\b"
)
_IN_A_LOG = re.compile(
    r"diff --git |@@ -\d|Traceback \(most|E {3}|_{3,} .* _{3,}$|self = <|\S+\.py:\d+: "
)
_MAGIC = re.compile(r"(?m)^( *)(?:%time(?:it)? +(?!-)|(?=[!%]%?[a-z]\w+(?: [\w-]|$)))")
_OF_TORCH = re.compile(r"\b(?:torch\w*|nn|F|triton|tl)\.\w|(?m:^ *(?:import|from) \w)")
_INLINE = re.compile(r"`((?:print\()?torch\.[^`]{0,300}\([^`]{0,300}\d[^`]{0,300}\))`")
_DASH_C = re.compile(r"(?<![A-Za-z])python[\d.]*(?:\.exe)? +-c +(?=[\"'])")
_QUOTED = re.compile(r""""(?:[^"\\]|\\[\s\S])*"|'[^']*'""")
_HEREDOC = re.compile(r"(?:cat|tee|python[\d.]*) [^<]{0,200}<<-? ?[\"']?(\w+)")


@dataclass
class Snippet:
    """Some Python in a report."""

    code: PythonCode
    unparsed: str = ""
    """The rest of it, from a line that is not valid Python."""
    printed: list[str] = field(default_factory=list)
    """What a session shows between its prompts."""
    is_session: bool = False
    is_inline: bool = False
    """It stands in a sentence."""


@dataclass
class Passage:
    """Lines that are not Python."""

    lines: list[str]
    is_fenced: bool


def read_pieces(text: str) -> list[Snippet | Passage]:
    reader = _Reader()
    if len(text) > _MAX_CHARACTERS:  # so that half a script cannot pass for a whole one
        text = text[:_MAX_CHARACTERS].rpartition("\n")[0] + _CUT
    for lines, language in _blocks(_QUOTE.sub("", plain(text.expandtabs(4)))):
        if language is not None and _NOT_PYTHON.fullmatch(language.lower()):
            continue
        reader.read(lines, is_fenced=language is not None)
    return reader.pieces


def _blocks(text: str) -> Iterator[tuple[list[str], str | None]]:
    """The lines of each fence with its language, and those between the fences with None."""
    lines: list[str] = []
    language: str | None = None
    for line in text.split("\n"):
        fence = _FENCE.match(line) if "``" in line or "~~" in line else None
        if language is not None and (fence or line.rstrip().endswith("```")):
            yield [*lines, *([] if fence else [line.rstrip().rstrip("`")])], language
            lines, language = [], None
        elif language is not None:
            lines.append(line)
        elif fence or (line.count("```") == 1 and (fence := _FENCE.match(line, line.find("```")))):
            yield [*lines, line[: fence.start()]], None
            named = _LANGUAGE.fullmatch(fence[2])
            lines, language = ([], named[1]) if named else ([fence[2].strip().rstrip("`")], "")
            if not named and fence[2].rstrip().endswith("```"):
                yield lines, language
                lines, language = [], None
        else:
            # Code is often put between single backticks, or between tags.
            line = _TAG.sub("", line) if "<" in line else line
            is_odd = len(re.findall("`+", line)) == 1
            lines.append(line.rstrip().strip("`") if is_odd else line)
            if _SECTION.match(line):
                yield lines[:-1], None
                lines = [line]
    yield lines, language


class _Reader:
    def __init__(self) -> None:
        self.pieces: list[Snippet | Passage] = []
        self._tries = 0
        self._is_title = True

    def read(self, lines: list[str], is_fenced: bool) -> None:
        at, is_log = 0, False
        passage = Passage([], is_fenced)
        while at < len(lines):
            line = lines[at].strip()
            is_log = (is_log and (is_fenced or bool(line))) or _is_of_a_log(line)
            found = self._snippet_at(lines, at, passage, is_log) if line else None
            self._is_title &= not line
            if found:
                kept, snippet, count = found
                passage.lines += kept
                self.pieces += [passage, snippet]
                passage, at, is_log = Passage([], is_fenced), at + count, False
            else:
                passage.lines.append(lines[at])
                at += 1
        self.pieces.append(passage)

    def _snippet_at(
        self, lines: list[str], at: int, before: Passage, is_log: bool
    ) -> tuple[list[str], Snippet, int] | None:
        """The lines that stay text, the snippet, and the number of lines that both take."""
        line = lines[at].strip()
        dash_c = _DASH_C.search(line) if " -c " in line else None
        heredoc = _HEREDOC.search(line[:500]) if "<<" in line else None
        inline = _INLINE.search(line[:2000]) if "torch." in line and not before.is_fenced else None
        starts = not is_log and _START.match(line[:300]) and not _OUTPUT.match(line[:300])
        starts = starts and (not self._is_title or line.startswith(("import ", "from ", '"""')))
        is_prompt = PROMPT.match(line)
        if self._tries > _MOST_TRIES or not (is_prompt or dash_c or heredoc or starts or inline):
            return None
        self._tries += 1
        rest = lines[at:]
        if is_prompt:
            code, printed, count = read_session(rest, before.is_fenced)
            return [], Snippet(PythonCode(code), printed=printed, is_session=True), count
        if dash_c and (quoted := _QUOTED.match("\n".join([line, *rest[1:]]), dash_c.end())):
            with suppress(ValueError):
                code = shlex.split(quoted[0])[0].strip("\n")
                return _whole(code, line[: dash_c.end()], quoted[0].count("\n") + 1)
        if heredoc and heredoc[1] in (stripped := [each.strip() for each in rest]):
            end = stripped.index(heredoc[1])
            return _whole("\n".join(rest[1:end]), line, end + 1)
        if starts and (found := _code(rest, before)):
            return found
        if inline and (found := _whole(inline[1], line, 1)):
            found[1].is_inline = True
            return found
        return None


def _is_of_a_log(line: str) -> bool:
    return bool(_IN_A_LOG.match(line[:300])) or frame_file(line[:1000]) is not None


def _whole(code: str, opener: str, count: int) -> tuple[list[str], Snippet, int] | None:
    lines = textwrap.dedent(code).strip().split("\n")
    if python_lines(lines) < len(lines) or not _OF_TORCH.search(code):
        return None
    return [opener], Snippet(PythonCode("\n".join(lines))), count


def _code(rest: list[str], before: Passage) -> tuple[list[str], Snippet, int] | None:
    indent = rest[0][: len(rest[0]) - len(rest[0].lstrip())]
    text = "\n".join(line.removeprefix(indent) for line in rest)
    text = _MAGIC.sub(lambda magic: f"{magic[0]}# " if magic[0] == magic[1] else magic[1], text)
    lines = text.split("\n")
    count = end = python_lines(lines)
    following = next((line for line in lines[count:] if line.strip()), "")
    is_code = following.startswith(" ") or _START.match(following[:300])
    if count and is_code and not _OUTPUT.match(following) and not _is_of_a_log(following.strip()):
        # It goes on after a mistake. To run only its start would give a wrong answer.
        is_over = (
            _is_of_a_log(line.strip()) or not (line.strip() or before.is_fenced)
            for line in lines[count:]
        )
        end += next((number for number, over in enumerate(is_over) if over), len(lines) - count)
    while count == end > 0 and not before.is_fenced and _is_blank_or_heading(lines[count - 1]):
        count = end = count - 1
    is_first = before.is_fenced and not any(_is_text(line) for line in before.lines[-50:])
    if not count or not (is_first or _OF_TORCH.search("\n".join(lines[:count]))):
        return None
    comments = []
    while before.is_fenced and before.lines and not _is_text(before.lines[-1]):
        comments.append(before.lines.pop().strip())
    code = "\n".join([*reversed(comments), *lines[:count]]).strip("\n")
    return [], Snippet(PythonCode(code), "\n".join(lines[count:end])), end


def _is_text(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def _is_blank_or_heading(line: str) -> bool:
    return not line.strip() or bool(_HEADING.match(line))
