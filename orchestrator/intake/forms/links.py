"""Signs of the project that a report's tests belong to: links, names and paths."""

import re

from orchestrator.intake.claims import Findings, Reliability
from orchestrator.intake.lines import Line
from orchestrator.intake.vocabulary import TEST_FILE

_LINK = re.compile(r"https://github\.com/(\w[\w-]{0,40}/[\w.-]{1,100})(/actions/runs/)?")
_HOLDER = re.compile(rf"(?i)\btests? (?:in|of|from) (?:the )?{_LINK.pattern}")
_NAMED = re.compile(
    r"(?i)(?<![\w/-])(torchao|torchvision|torchaudio|transformers|triton)(?:\] ?| )(?:CI|UTs?|(?:unit ?)?tests?)\b"
)


def read(lines: list[Line], found: Findings) -> None:
    for line in lines:
        if "github.com/" in line.failing and not line.is_reply:
            for repository, is_run in _LINK.findall(line.failing):
                repository = repository.removesuffix(".git").rstrip(".")
                found.steps.linked.append(repository)
                found.claim("ran_in", repository if is_run else "", Reliability.TRACE, line)
        if not line.is_reply and (holder := _HOLDER.search(line.text)):
            found.claim("ran_in", holder[1], Reliability.TRACE, line)
        if not line.is_reply and (named := _NAMED.search(line.failing)):
            found.claim("ran_in", named[1].lower(), Reliability.PROSE, line)
        if ".py" in line.text and not line.is_reply:
            found.steps.test_paths += re.findall(TEST_FILE, line.text)
