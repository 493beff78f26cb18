"""The ways in which bash, cmd and PowerShell set a variable."""

import re

from orchestrator.intake.claims import Findings, Reliability
from orchestrator.intake.lines import Line

_ASSIGNMENT = re.compile(r"(?s)([A-Za-z_]\w{0,100})=(.*)")
_POWERSHELL = re.compile(
    r"(?i)\$\{?env:(\w+)\}? ?= ?(.*)|\[(?:System\.)?Environment\]::SetEnvironmentVariable\((\w+), ?([^,)]*).*"
)
# "Set X=1 for more information" is advice.
_SENTENCE = re.compile(r" (?:for|to|and|or|if|in|when|before|as|is|will|can)\b")
_OWN = re.compile(
    r"(?![A-Z]+_(?:VERSION|COMMIT(?:_ID)?|REPO)$)"  # these describe a set-up
    r"(?:PYTORCH|TORCH|TRITON|ZE|SYCL|ONEAPI|CUDA|HIP|HSA|ASCEND|ATEN|OMP|MKL)[A-Z]*_\w+"
)


def read_setting(words: list[str], line: Line, found: Findings) -> bool:
    """Whether the command sets variables and does nothing else."""
    settings = _settings(words)
    for name, value in settings.items():
        if not value:
            found.undo_steps("env", name, line)
        found.claim("env", value, Reliability.STEP, line, name)
    return bool(settings)


def split_prefix(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """The `NAME=value` words before a command, and the command."""
    variables = {}
    for index, word in enumerate(words):
        if assignment := _ASSIGNMENT.match(word):
            variables[assignment[1]] = assignment[2]
        elif word not in ("env", "sudo", "time"):
            return variables, words[index:]
    return variables, []


def _settings(words: list[str]) -> dict[str, str]:
    program, rest = words[0].lower(), " ".join(words[1:])
    if words[0] == "export":
        variables, remaining = split_prefix(words[1:])
        return {} if remaining else variables
    if program == "unset":
        return dict.fromkeys(words[1:], "")
    if program == "set":
        assignment = _ASSIGNMENT.match(rest)
        return {assignment[1]: assignment[2]} if assignment and not _SENTENCE.search(rest) else {}
    if program == "setx" and len(words) > 2 and words[1].isidentifier():
        return {words[1]: words[2]}
    if setting := _POWERSHELL.match(f"{words[0]} {rest}".strip()):
        return {setting[1] or setting[3]: setting[2] or setting[4] or ""}
    variables, remaining = split_prefix(words)
    # Without a keyword it may as well be Python or a build log, unless the name is PyTorch's.
    return (
        {} if remaining else {name: variables[name] for name in filter(_OWN.fullmatch, variables)}
    )
