"""`pip install` and `conda create`."""

import re
from urllib.parse import unquote

from orchestrator.intake.claims import Findings, Reliability
from orchestrator.intake.lines import Line
from orchestrator.intake.vocabulary import (
    PYTHON,
    VERSION,
    first,
)

_REQUIREMENT = re.compile(
    r"([A-Za-z][\w.-]*)(?:\[[\w,-]+\])?(?:==([\w.+!]+)|[<>~!=]=?[\w.*,<>=!]+)?"
)
_WHEEL = re.compile(r"(?:^|[/\\])(\w+)-(\d[\w.+]*)-(?:cp3(\d+)|py3)[\w.-]*\.whl$")
_INDEX_OPTIONS = ("-i", "--index-url", "--index", "--extra-index-url")
_OTHER_OPTIONS = (
    "-e",
    "-f",
    "-c",
    "-t",
    "--find-links",
    "--editable",
    "--constraint",
    "--target",
    "--proxy",
    "--trusted-host",
    "--python",
    "--timeout",
)
_TORCH_INDEX = re.compile(r"pytorch\.org|(?:rocm\.\w{1,20}|repo)\.amd\.com")
_SENTENCE_GOES_ON = ("and", "to", "then", "from", "with", "or", "in", "on", "for")


def read_pip(words: list[str], line: Line, found: Findings) -> list[str]:
    """Returns the requirement files, which only the caller can place."""
    files, names = [], []
    indexes: dict[str, str] = {}
    remaining = iter(words)
    for word in remaining:
        option, has_value, value = word.partition("=")
        if option in (*_INDEX_OPTIONS, *_OTHER_OPTIONS, "-r", "--requirement"):
            value = value if has_value else next(remaining, "")
            if option in _INDEX_OPTIONS and "://" in value:
                indexes[option] = value.rstrip(".,)")
            elif option in ("-r", "--requirement") and value:
                files.append(value)
        elif word in _SENTENCE_GOES_ON or word.endswith(":"):
            break
        elif wheel := _WHEEL.search(unquote(word)):
            found.package(wheel[1], wheel[2], Reliability.STEP, line)
            found.claim("python", f"3.{wheel[3]}" if wheel[3] else "", Reliability.TRACE, line)
        elif (requirement := _REQUIREMENT.fullmatch(word)) and not word.endswith(".whl"):
            names.append(requirement[1].lower())
            found.package(requirement[1], requirement[2] or "", Reliability.STEP, line)
            if names[-1] != "torch":
                found.steps.installs.append(word)
    index = next((indexes[option] for option in _INDEX_OPTIONS if option in indexes), "")
    if "torch" in names or _TORCH_INDEX.search(index):
        found.claim(
            "index_url", index, Reliability.STEP if "torch" in names else Reliability.TRACE, line
        )
    return files


def read_conda(words: list[str], line: Line, found: Findings) -> None:
    command = " ".join(words)
    found.claim(
        "python", first(rf" (?:--)?python(?:==?| ){PYTHON}", command), Reliability.STEP, line
    )
    found.claim("torch", first(rf" pytorch==?{VERSION}", command), Reliability.STEP, line)
