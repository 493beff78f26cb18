"""Chooses the script among a report's snippets, and completes it so that it can run."""

import re
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from orchestrator.intake.import_lines import import_lines, submodule_imports
from orchestrator.intake.last_good import says_fails
from orchestrator.intake.lines import Line
from orchestrator.intake.python_code import PythonCode, displayed, is_python
from orchestrator.intake.script_commands import FILE, FILE_NAME, command_of
from orchestrator.intake.shown_output import (
    VALUE,
    is_about_what_works,
    lead_of,
    shown_after,
    with_commented_values,
)
from orchestrator.intake.snippets import Passage, Snippet, read_pieces
from orchestrator.intake.symptoms import symptom_of
from orchestrator.intake.vocabulary import backend_in
from orchestrator.model.facts import ReportedScript
from orchestrator.model.symptom import exceptions_in
from orchestrator.system.text import counted

_MOST_SNIPPETS = 30
_IS_NO_REPRODUCER = re.compile(
    r"(?i)\b(?:work ?arounds?|fix(?:es)?|patch|propos\w+|suggest\w+|solution|replac\w+"
    r"|generated|source code of|implementation)\b|/blob/"
)
_NAMING = re.compile(
    rf"(?i)(?:^|\b(?:as|to|into|named|called|file|script|create|cat|tee|repro\w*)\b)\W{{0,8}}(?:\w+/)?{FILE_NAME}(?!::)"
)
_IS_REPRODUCER = re.compile(r"(?i)\b(?:repro\w*|minimal|minified|mwe|mre)\b")


@dataclass
class _Placed:
    """A snippet with the text around it."""

    snippet: Snippet
    before: list[Passage]
    after: list[Passage]

    @property
    def lead(self) -> str:
        return lead_of(self.before)

    @cached_property
    def shown(self) -> list[str]:
        """The output that follows it. A session has its own."""
        return [line for line in self.snippet.printed or shown_after(self.after) if line.strip()]

    @property
    def name(self) -> str | None:
        """From a comment in its first line, or from the line that introduces it."""
        first = self.snippet.code.text.partition("\n")[0]
        if first.startswith("#") and (names := FILE.findall(first[:400])):
            return str(names[-1])
        named = _NAMING.search(self.lead)
        return named[1] if named else None

    @property
    def is_aside(self) -> bool:
        """A workaround, a fix, or a variant that works."""
        first = self.snippet.code.text.partition("\n")[0]
        said = f"{self.lead} {first if first.startswith('#') else ''}"
        is_fix = _IS_NO_REPRODUCER.search(said) and not says_fails(said)
        return bool(is_fix or is_about_what_works(said)) and not _IS_REPRODUCER.search(said)


def read_script(text: str, lines: Sequence[Line], torch: str | None) -> ReportedScript | None:
    """`torch` is the report's version, which tells "On 2.9:" from "On 2.8:"."""
    pieces = read_pieces(text)
    placed = _placed(pieces)[:_MOST_SNIPPETS]
    passages = [each for each in pieces if isinstance(each, Passage)]
    ranked = []
    for number, own in enumerate(placed):
        parts = _with_what_it_needs(own, placed[:number])
        if script := _script_of(parts, placed, passages):
            ranked.append((own, parts, script))
    if not ranked:
        return None
    needed = [part for own, parts, _ in ranked if not own.is_aside for part in parts[:-1]]
    helpers = {name for _, _, script in ranked for name in script.files if name != script.name}
    device, series = backend_in(lines[0].text[:300]), re.match(r"\d+\.\d+", torch or "")

    def rank(own: _Placed, script: ReportedScript) -> tuple[bool, ...]:
        return (
            not script.is_fragment,
            not own.snippet.is_inline,
            any(name.startswith("torch") for name in script.modules),
            not own.is_aside,
            not script.undefined,
            bool(own.shown) and script.symptom.expects_failure,
            not (any(own is each for each in needed) or own.name in helpers),
            bool(_IS_REPRODUCER.search(own.lead)),
            backend_in(own.snippet.code.text) == device,
            bool(series and series[0] in own.lead),
            bool(own.shown),
        )

    own, parts, script = max(ranked, key=lambda each: rank(each[0], each[2]))
    name, command = command_of(script, own.name, lines)
    files = {name if each == script.name else each: text for each, text in script.files.items()}
    whole = (each for each, _, its in ranked if not (its.is_fragment or each.snippet.is_inline))
    others = [each for each in whole if each.name not in files and each not in parts]
    notes = [f"the report has {counted(len(others), 'other script')}, which will not run"]
    changes = [*script.changes, *(notes if others else ())]
    return replace(script, name=name, files=files, command=command, changes=changes)


def _placed(pieces: Sequence[Snippet | Passage]) -> list[_Placed]:
    placed: list[_Placed] = []
    passages: list[Passage] = []
    for piece in pieces:
        if isinstance(piece, Passage):
            passages.append(piece)
        elif piece.code.is_module:
            placed.append(_Placed(piece, passages, passages := []))
    for each, following in pairwise(placed):
        if following.snippet.is_inline:  # a sentence does not part a script from its output
            each.after = each.after + following.after
    return placed


def _with_what_it_needs(own: _Placed, earlier: Sequence[_Placed]) -> list[_Placed]:
    """A report often builds its script up over several blocks."""
    parts, imported = [own], import_lines(each.snippet.code for each in earlier).keys()
    lacking = own.snippet.code.undefined - imported
    for each in reversed(earlier):
        code = each.snippet.code
        # A block between two that belong together may only change a setting.
        is_setting = not (code.bound or code.prints or each.shown or each.is_aside)
        is_setting &= bool(lacking) and not each.snippet.is_inline
        if (is_setting or lacking & code.bound) and not each.snippet.unparsed:
            parts.insert(0, each)
            lacking = (lacking - code.bound) | (code.undefined - imported)
    return parts


def _script_of(
    parts: list[_Placed], placed: Sequence[_Placed], passages: Sequence[Passage]
) -> ReportedScript | None:
    own, changes = parts[-1], []
    joined = "\n\n".join(each.snippet.code.text for each in parts)
    if not is_python(joined) or not (code := PythonCode(joined)).is_module:
        return None
    has_imports = bool(code.imports)
    if len(parts) > 1:
        changes.append(f"the script was joined from {len(parts)} of the report's code blocks")
    code = _called(code, changes)
    imports = import_lines(each.snippet.code for each in placed)
    added = [imports[name] for name in code.undefined if name in imports]
    if added := sorted([*added, *submodule_imports(code)]):
        changes.append(f"the script lacks imports, so these were added: {'; '.join(added)}")
        code = PythonCode("\n".join([*added, code.text]))
    helpers = _helpers(code, [each for each in placed if each is not own])
    modules = [name for each in (code, *helpers.values()) for name in each.modules]
    modules = [name for name in modules if f"{name}.py" not in helpers]
    is_foreign = any(name.partition(".")[0] not in sys.stdlib_module_names for name in modules)
    has_run = own.snippet.is_session or exceptions_in(own.shown)
    is_tried = own.snippet.unparsed or (has_run and not code.defined)
    acts = code.acts or code.has_tests or (has_imports and is_tried)
    if not (is_foreign and acts):
        return None
    code, shown = _with_output(code, own, changes)
    if unparsed := own.snippet.unparsed.rstrip():
        changes.append(f"the script is not valid Python, starting at: {unparsed.strip()[:80]}")
    text = "\n".join(filter(None, [code.text.rstrip(), unparsed])) + "\n"
    name = "repro.py"
    return ReportedScript(
        name=name,
        files={name: text} | {name: f"{each.text}\n" for name, each in helpers.items()},
        command=["python", *(["-m", "pytest"] if code.has_tests else []), name],
        symptom=symptom_of(code, shown, passages),
        modules=list(dict.fromkeys(modules)),
        defined=code.defined,
        undefined=sorted(code.undefined),
        changes=changes,
        is_fragment=bool(code.undefined) and not has_imports,
    )


def _called(code: PythonCode, changes: list[str]) -> PythonCode:
    """Something has to call a lone function, or a test's method that stands without its class."""
    if code.acts or not code.functions:
        return code
    last = code.functions[-1]
    parameters = [each.arg for each in last.args.args][: -len(last.args.defaults) or None]
    if last.name.startswith("test") and parameters == ["self"] and last is code.tree.body[-1]:
        changes.append(f"the method {last.name} has no class, so a test class was added")
        start = min([last.lineno, *(each.lineno for each in last.decorator_list)]) - 1
        lines = code.text.split("\n")
        method = textwrap.indent("\n".join(lines[start:]), "    ")
        return PythonCode("\n".join([*lines[:start], "class TestRepro(TestCase):", method]))
    if not parameters and not last.name.startswith("test"):
        changes.append(f"nothing calls {last.name}(), so a call was added")
        return PythonCode(f"{code.text.rstrip()}\n\n{last.name}()")
    return code


def _helpers(code: PythonCode, others: Sequence[_Placed]) -> dict[str, PythonCode]:
    """The other files of the report that it imports."""
    named = {each.name: each.snippet.code for each in others if each.name}
    found: dict[str, PythonCode] = {}
    for each in (pending := [code]):
        for name in (f"{module}.py" for module in each.modules):
            if name in named and name not in found:
                pending.append(found.setdefault(name, named[name]))
    return found


def _with_output(
    code: PythonCode, own: _Placed, changes: list[str]
) -> tuple[PythonCode, list[str]]:
    """Makes it print what the report shows, and gives that too."""
    shown = own.shown
    if own.snippet.is_session:
        changes.append("the script is a session at a Python prompt, so its values are printed")
        return code, shown
    before = code.text
    code, commented = with_commented_values(code)
    is_silent = not (code.prints or code.checks or code.has_tests)
    if is_silent and VALUE.match("".join(shown).strip()):
        displayed(lines := code.text.split("\n"), code.tree.body[-1])
        code = PythonCode("\n".join(lines))
    if code.text != before:
        changes.append(
            "the report shows values that the script does not print, so print calls were added"
        )
    return code, shown or commented
