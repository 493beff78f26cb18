"""Versions that pip or a Python prompt printed."""

import re

from orchestrator.intake.claims import Findings, Reliability
from orchestrator.intake.lines import Line
from orchestrator.intake.vocabulary import PYTHON, VERSION, project_named, system_in

_INSTALLED = re.compile(rf"([A-Za-z][\w.-]{{0,60}})-{VERSION}")
_ASKED = re.compile(r"\b(\w+)\.__version__\)?[\"']?$")
_ANSWER = re.compile(rf"(?:Out\[\d+\]: )?'?{VERSION}'?")
_THE_ROCK = re.compile(r"(?<![\w.-])2\.\d{1,2}\.\d(?:a0)?\+rocm[\w.]{1,20}20\d{6}\b")
_BANNER = re.compile(rf"Python {PYTHON} (?:\((?:main|default|tags/)|\| )")
_BANNER_END = re.compile(r"[\].] on (linux|win32|darwin)$")


def read(lines: list[Line], found: Findings) -> None:
    for previous, line in zip([None, *lines], lines, strict=False):
        if line.failing.startswith("Successfully installed "):
            for package in filter(None, map(_INSTALLED.fullmatch, line.failing.split())):
                if project_named(package[1]):
                    found.package(package[1], package[2], Reliability.TOOL, line)
        if "+rocm" in line.failing and "audio" not in line.text and not line.is_reply:
            for version in _THE_ROCK.findall(line.failing)[:1]:
                found.claim("torch", version, Reliability.PROSE, line)
        if banner := _BANNER.match(line.failing):
            # The prompt may be opened for a side check, so a label beats it.
            found.claim("python", banner[1], Reliability.TRACE, line)
        if system := _BANNER_END.search(line.failing[-20:]):
            found.claim("os", system_in(system[1]), Reliability.TRACE, line)
        answer = _ANSWER.fullmatch(line.failing)
        if answer and previous and (asked := _ASKED.search(previous.failing[-200:])):
            found.package(asked[1], answer[1], Reliability.TOOL, line)
