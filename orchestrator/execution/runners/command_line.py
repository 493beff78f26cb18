"""Fills a command's placeholders in: `{test}`, `{out}` and those of `params`."""

import glob
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence

from orchestrator.agent.protocol import CommandLine
from orchestrator.errors import nearest
from orchestrator.model.params import AS_ARGUMENTS, BUILT_IN, OUT, TEST, filled_in, placeholders_in
from orchestrator.model.suite import Suite

_TEST, _OUT = "{test}", "{out}"
_STARTS_WITH_OUT = re.compile(r"(?:-[\w-]+=|\d?>>?)?\{out\}(?:[/\\].*)?")
DEFAULT_JUNIT = Suite.model_fields["junit"].default


def _words(suite: Suite) -> list[str]:
    return [
        *([suite.command] if isinstance(suite.command, str) else suite.command or []),
        *suite.args,
    ]


def _variables(suite: Suite) -> list[str]:
    return [*suite.env.values(), *(v for each in suite.files.values() for v in each.env.values())]


def _has_later_keys(suite: Suite) -> bool:
    """The first release had none of these, and ran every placeholder but `{test}` as text."""
    return bool(suite.params or suite.csv or suite.artifacts or suite.metrics)


def _has_out(suite: Suite) -> bool:
    if _has_later_keys(suite):
        return bool(suite.csv or suite.artifacts) or any(
            OUT in placeholders_in(each)
            for each in (*_words(suite), *_variables(suite), *suite.junit)
        )
    words = [*_words(suite), *suite.junit]
    if isinstance(suite.command, str):
        words += [
            each.strip("\"'")
            for each in re.findall(r"""(?:[^\s"']|"[^"]*"|'[^']*')+""", suite.command)
        ]
    return any(map(_STARTS_WITH_OUT.fullmatch, words))


def out_name(suite: Suite, entry: str, process: int) -> str:
    """Without brackets or spaces, which scripts trip over. Empty if the suite needs no folder."""
    plain = "-".join(re.findall(r"[A-Za-z0-9_]+", entry))[:80]
    return f"{plain}-{process}" if _has_out(suite) else ""


def report_patterns(suite: Suite) -> list[str]:
    """With `csv`, JUnit files are read only where `junit` asks for them."""
    if not suite.csv:
        return suite.junit
    return [suite.csv.file, *(suite.junit if suite.junit != DEFAULT_JUNIT else ())]


def is_own(suite: Suite, pattern: str, has_one_entry: bool = False) -> bool:
    """Whether no other entry, or point of one, would write to this path."""
    varying = [name for name, values in suite.params.items() if len(values) > 1]
    varying += [] if has_one_entry else [TEST]
    return is_in_out(pattern) or all(f"{{{name}}}" in pattern for name in varying)


def is_in_out(pattern: str) -> bool:
    return pattern.startswith(_OUT)


def placeholder_mistake(suite: Suite) -> str | None:
    if not _has_later_keys(suite):
        return None
    known = [*BUILT_IN, *suite.params]
    texts = [*_words(suite), *_variables(suite)]
    paths = [*report_patterns(suite), *suite.artifacts]
    for name in (name for text in (*texts, *paths) for name in placeholders_in(text)):
        if name not in known:
            advice = (
                f"{nearest(name, known)} For the literal text {{{name}}}, write {{{{{name}}}}}."
            )
            return f"unknown placeholder {{{name}}}. {advice}"
    used = {name for text in texts for name in placeholders_in(text)}
    as_words = {match["word"] for word in _words(suite) for match in AS_ARGUMENTS.finditer(word)}
    for name, values in suite.params.items():
        if name not in used:
            return f"the parameter {{{name}}} is not used in `command`, `args` or `env`, so its values would have no effect"
        if name not in as_words and any(each != [label] for label, each in values.items()):
            return f"the values of '{name}' expand to arguments, so the command must have {{{name}}} or --{{{name}}} as a separate word"
    return None


def _shell_words(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


class _Filler:
    def __init__(self, suite: Suite, entry: str, out: str) -> None:
        self._suite, self._point = suite, suite.point_of(entry)
        self.values = {TEST: suite.entry_of(entry)}
        self.values |= {OUT: out} if out else {}
        self.values |= self._point.labels if self._point else {}

    def text(self, text: str, quoted: Callable[[str], str] = str) -> str:
        if _has_later_keys(self._suite):
            return filled_in(text, self.values, quoted)
        names = "|".join(self.values)
        return re.sub(
            rf"(?!(?<=\$)\{{out)\{{({names})\}}", lambda each: quoted(self.values[each[1]]), text
        )

    def _arguments(self, match: re.Match[str] | None) -> list[str] | None:
        """Dashes before the placeholder go to the first."""
        if not (match and self._point and match["word"] in self._point.arguments):
            return None
        arguments = list(self._point.arguments[match["word"]])
        return arguments and [match["dashes"] + arguments[0], *arguments[1:]]

    def words(self, words: Sequence[str]) -> Iterator[str]:
        for word in words:
            arguments = self._arguments(AS_ARGUMENTS.fullmatch(word))
            yield from [self.text(word)] if arguments is None else arguments

    def shell_line(self, line: str) -> str:
        def quoted(value: str) -> str:
            return _shell_words([value])

        def filled(match: re.Match[str]) -> str:
            arguments = self._arguments(match)
            return self.text(match[0], quoted) if arguments is None else _shell_words(arguments)

        return AS_ARGUMENTS.sub(filled, line) if self._point else self.text(line, quoted)


def command_line(suite: Suite, entry: str, out: str) -> CommandLine:
    """The entry of `tests` takes the place of `{test}`, or else comes last."""
    fill, command = _Filler(suite, entry, out), suite.command or []
    variables = dict(suite.env)
    for pattern, settings in suite.files.items():
        variables |= settings.env if suite.covers(pattern, entry) else {}
    filled = {name: fill.text(text) for name, text in variables.items() if _has_later_keys(suite)}
    filled = {name: text for name, text in filled.items() if text != variables[name]}
    has_entry = any(_TEST in each for each in (*_words(suite), *map(variables.__getitem__, filled)))
    arguments = list(fill.words([*suite.args, *([] if has_entry or not suite.tests else [_TEST])]))
    line: str | list[str]
    if isinstance(command, str):
        line = f"{fill.shell_line(command).rstrip()} {_shell_words(arguments)}".rstrip()
    else:
        line = [*fill.words(command), *arguments]
    files = [suite.csv.file] if suite.csv else []
    return CommandLine(
        line,
        [fill.text(each, glob.escape) for each in report_patterns(suite)],
        filled,
        out,
        [fill.text(each, glob.escape) for each in (*files, *suite.artifacts)],
        next((fill.text(each) for each in files if not glob.has_magic(each)), ""),
    )
