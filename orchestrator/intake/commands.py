"""Finds the commands in a line of bash, cmd or PowerShell, and splits them into words."""

import re
from collections.abc import Iterator

from orchestrator.intake.lines import Line

_MARKS = re.compile(r"(?:[-*+] |\d+[.)] )?(?:\[[ xX]\] )?")
_PROMPT = re.compile(
    r"(?:\([^()]{1,60}\) ?)?(?:(?:PS )?(?P<windows>[A-Za-z]:\\[^<>|]{0,300})>|PS ?>"
    r"|\[?[\w.-]{1,60}@[\w.-]{1,100}[: ](?P<posix>[^$#%\]]{0,300})\]? ?[$#%]|[$%>+\u276f] ) *"
)
_ASSIGNMENT = r"[A-Z_][A-Z0-9_]{1,80}=(?:\"[^\"]{0,300}\"|'[^']{0,300}'|[^\s\"']{0,300})"
_PROGRAM = r"(?:pytest|python[\d.]{0,5}|pip3?|git|conda|cd|export)"
# A command that follows a label, such as PyTorch's "run the following from the base repo dir:".
_AFTER_LABEL = re.compile(
    rf"(?:: |\b(?:[Rr]un|[Rr]unning) ) *(?=(?:{_ASSIGNMENT} +){{0,20}}{_PROGRAM} )"
)
_FOOTER_END = "This message can be suppressed"
_ADVICE = re.compile(
    r"(?i)\b(?:try|consider|you (?:can|could|may|might|should|need)|please (?:set|install|upgrade)"
    r"|work ?around|suggest\w*|recommend\w*|to (?:fix|avoid|suppress|silence|disable|update))\b"
)
_WORD = re.compile(r"""&&|\|\||[;|]|(?:"[^"]*"|'[^']*'|[^\s;|&"']|&(?!&))+""")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_SEPARATORS = ("&&", "||", ";", "|", "&")
_CELL_BREAK = re.compile(r"(?<!\S)\|(?!\S)|<br ?/?>|(?:\\n){1,3}(?= |This )")


def prompt_folder(line: Line) -> str:
    prompt = _PROMPT.match(line.text)
    return (prompt["windows"] or prompt["posix"] or "").strip() if prompt else ""


def commands_in(line: Line) -> Iterator[list[str]]:
    for text in _candidates(line):
        words: list[str] = []
        for word in _WORD.findall(text):
            if word.startswith("#"):
                break
            if word not in _SEPARATORS:
                words.append(_QUOTED.sub(r"\1\2", word) if '"' in word or "'" in word else word)
            elif words:
                yield words
                words = []
        if words:
            yield words


def _candidates(line: Line) -> Iterator[str]:
    for cell in _CELL_BREAK.split(line.failing):
        cell = _MARKS.sub("", cell.strip(), count=1)
        if prompt := _PROMPT.match(cell):
            yield cell[prompt.end() :]
            continue
        if "`" in cell and not line.is_code:
            if not _ADVICE.search(cell):
                spans = re.split(r"`+", cell)
                # Alone in a sentence, `NAME=1` is talked about rather than set.
                is_sentence = bool(spans[0] or spans[-1])
                yield from (
                    each.removeprefix("$ ")
                    for each in spans[1::2]
                    if " " in each or not is_sentence
                )
            continue
        label = _AFTER_LABEL.search(cell)
        if not label or cell[: label.start()].count('"') % 2:
            yield cell
        elif not _ADVICE.search(cell[max(0, label.start() - 60) : label.end()]):
            yield cell[label.end() :].partition(_FOOTER_END)[0]
