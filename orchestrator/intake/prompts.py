"""Turns a session at Python's or IPython's prompt into a script and the output that it had."""

import re
import textwrap
from dataclasses import dataclass, field

from orchestrator.intake.python_code import PythonCode, displayed, is_python
from orchestrator.model.symptom import exceptions_in

PROMPT = re.compile(r" *(?:>>>|In ?\[\d*\]:)(?: |$|(?=\w))")
_CONTINUED = re.compile(r" *\.\.\.:?(?: |$)")
_RESULT = re.compile(r" *Out ?\[\d*\]: ?")
_LEAVES = re.compile(r"(?:exit|quit)(?:\(\))?$")
_SHELL = re.compile(r"(?:\(\S+\) )?(?:\S+@\S+)?[$%] ")
_LONGEST_ENTRY = 60
_CATCH = 'except Exception as error:\n    print(f"{type(error).__name__}: {error}")'


@dataclass
class _Entry:
    code: list[str]
    output: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return textwrap.dedent("\n".join(self.code)).strip()


def read_session(lines: list[str], is_fenced: bool) -> tuple[str, list[str], int]:
    """The script, what the session shows of its output, and how many lines the session has."""
    entries, count = _entries(lines, is_fenced)
    entries = [e for e in entries if e.text and is_python(e.text) and not _LEAVES.match(e.text)]
    code, printed = [], []
    for entry in entries:
        own, raised = entry.text.split("\n"), exceptions_in(entry.output)
        is_last = entry is entries[-1]
        if (body := PythonCode(entry.text).tree.body) and not raised and (entry.output or is_last):
            displayed(own, body[-1])
        if raised and not is_last:  # the session went on after it
            own = ["try:", *(f"    {line}" for line in own), _CATCH]
        code += own
        printed += raised[-1:] if raised and not is_last else entry.output
    return "\n".join(code), printed, count


def _entries(lines: list[str], is_fenced: bool) -> tuple[list[_Entry], int]:
    entries: list[_Entry] = []
    for number, line in enumerate(lines):
        last = entries[-1] if entries else _Entry([""])
        is_open = not last.output and len(last.code) < _LONGEST_ENTRY
        if prompt := PROMPT.match(line):
            code = line[prompt.end() :]
            if entries and is_open and code.startswith(" ") and last.code[0].endswith(":"):
                last.code.append(code)  # as documents write it
            else:
                entries.append(_Entry([code]))
        elif is_open and (more := _CONTINUED.match(line)):
            last.code.append(line[more.end() :])
        elif not line.strip():
            following = lines[number + 1 : number + 2]
            if not is_fenced and not any(map(PROMPT.match, following)):
                return entries, number
        elif _SHELL.match(line):
            return entries, number
        elif is_open and not is_python(last.text) and line.startswith((" ", ")", "]")):
            last.code.append(line)
        else:
            last.output.append(_RESULT.sub("", line, count=1))
    return entries, len(lines)
