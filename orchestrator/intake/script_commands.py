"""The name that a report gives its script, and the command with which it runs it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from orchestrator.intake.commands import commands_in
from orchestrator.intake.forms.variables import split_prefix
from orchestrator.intake.lines import Line
from orchestrator.model.facts import ReportedScript

FILE_NAME = r"(?:\./)?(\w[\w-]{0,80}\.py)\b"
FILE = re.compile(rf"(?<![\w/\\.-]){FILE_NAME}")
_PROGRAM = re.compile(r"(?:.*[/\\])?(python[\d.]*|py|pytest|torchrun)(?:\.exe)?")
_AS_MODULE = {"pytest": ["-m", "pytest"], "torchrun": ["-m", "torch.distributed.run"]}
_OF_OTHERS = ("setup.py", "collect_env.py", "run_test.py", "install.py", "get-pip.py")
_REDIRECTION = re.compile(r"\d?[<>]")
_FAILURE = re.compile(r"Error|Traceback|[Ss]eg(?:mentation )?fault|# *(?:fail|crash|hang)")
_IN_SOURCE = re.compile(r"\b(?:python[\d.]*|pytest|torchrun) .*")


def command_of(
    script: ReportedScript, given_name: str | None, lines: Sequence[Line]
) -> tuple[str, list[str]]:
    """Without a command in the report, it is the script's own, under the name that is given."""
    name, command = given_name or script.name, script.command
    for _, typed in sorted(_commands(lines), key=lambda each: not each[0]):
        # The script runs in a folder of its own, whichever its author had.
        words = [re.sub(rf".*/(?={re.escape(name)}$)", "", each[:500]) for each in typed]
        file = next((each for each in words if FILE.fullmatch(each.partition("::")[0])), "")
        own = file.partition("::")[0].removeprefix("./")
        selected = re.findall(r"\b[Tt]est\w+", " ".join(words).replace(own, ""))
        if not own or own in _OF_OTHERS or own in script.files.keys() - {script.name}:
            continue
        # `pytest test_nn.py` beside a script without tests is about a repository's file.
        is_possible = "pytest" not in words or any(n.startswith("test") for n in script.defined)
        if is_possible and given_name in (None, own) and script.defined.issuperset(selected):
            name, command = own, [each.replace(own, script.name) for each in words]
            break
    if any(f"{module.partition('.')[0]}.py" == name for module in script.modules):
        name = script.name  # it would import itself
    # As Python prints them, so that its tracebacks read as any other script's.
    options = ["-q", "--tb=native"] if "pytest" in command else []
    return name, [*(each.replace(script.name, name) for each in command), *options]


def _commands(lines: Sequence[Line]) -> Iterator[tuple[bool, list[str]]]:
    """Whether an error follows it, and its words, with the environment's own `python` first."""
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        if ".py" not in line.failing or line.is_reply:
            continue
        inner = _IN_SOURCE.search(line.failing[:1000]) if line.is_code else None
        for typed in commands_in(replace(line, failing=inner[0]) if inner else line):
            words = list(
                takewhile(lambda each: not _REDIRECTION.match(each), split_prefix(typed)[1])
            )
            if words and (program := _PROGRAM.fullmatch(words[0][:300])):
                arguments = [*_AS_MODULE.get(program[1], ()), *_arguments(words[1:], line)]
                after = following.text if following and ".py " not in following.text else ""
                yield bool(_FAILURE.search(f"{line.text} {after}")), ["python", *arguments]


def _arguments(words: list[str], line: Line) -> list[str]:
    """In a sentence, the words after the file are arguments only if an option starts them."""
    words = [each.rstrip(",.") if ".py" in each else each for each in words]
    after = next((at + 1 for at, each in enumerate(words) if ".py" in each), len(words))
    is_sentence = not line.is_code and "`" not in line.text
    return words[:after] if is_sentence and not "".join(words[after:]).startswith("-") else words
