"""The output that a report shows for its script: after it, or in its comments."""

import ast
import re
from collections.abc import Sequence

from orchestrator.intake.last_good import says_fails, says_works
from orchestrator.intake.python_code import PythonCode, displayed, prints
from orchestrator.intake.snippets import Passage
from orchestrator.model.symptom import exceptions_in, frame_file

_MOST_LINES = 200
WISHED_FOR = re.compile(
    r"(?i)\b(?:expect\w*|should|ought|instead of|rather than|correct(?:ly)?|desired"
    r"|after (?:the )?fix|no|not rais\w+|without|missing)\b"
)
_REFERENCE = re.compile(
    r"(?i)\b(?:expect\w*|should|correct\w*|desired|used to|fixes|for comparison)\b"
    r"|^\W*(?:(?:in|on|with|whereas|while) )?(?:eager|numpy|scipy|jax)\b[^,.]{0,25}$"
)
_ACTUAL = re.compile(
    r"(?i)\b(?:actual\w*|observed|but|not|got|get|wrong|incorrect|instead\b(?! of))\b"
)
_LABEL = re.compile(
    r"(?i)\W*(?:\w+ ){0,3}(?:outputs?|results?|prints?|behaviou?r|actual|expected|got)\W*"
)
_ABOUT_THE_MACHINE = re.compile(r"Collecting environment|PyTorch version:|\[pip3?\] |pip3? install")
_VERSIONS = re.compile(
    r"(?i)#+ +\W*(?:versions?|environment)|\W*(?:versions?|environment)[\w ]{0,12}:\W*$"
)
_IN_A_SENTENCE = re.compile(r"\b(?:get|got|prints|gives|returns|outputs):? `(tensor\([^`]*)`")
_PRINTED_VALUE = re.compile(r"(?:tensor|array|torch\.Size)\(")
VALUE = re.compile(rf"{_PRINTED_VALUE.pattern}|[(\[]|(?:-?\d[\d.e+-]*|True|False|nan|torch\.\w+)$")
_COMMENT = re.compile(
    r"(?i)#+ *(?:(?:[-=]+>|>>>|(?:\w+ ){0,2}\w+:|prints|gives|returns|got) *)?"
    r"(?P<value>(?:tensor|array|torch\.Size)?[(\[].*"
    r"|(?:-?\d[\d.e+-]*|True|False|nan|-?inf|torch\.\w+)(?=$| *[,;(<#!]| [-\u2014]))"
)


def is_about_what_works(text: str) -> bool:
    """As are "Expected output:", "NumPy gives:" and "On the CPU it is fine:"."""
    is_reference = _REFERENCE.search(text) and not (_ACTUAL.search(text) or says_fails(text))
    return says_works(text) or bool(is_reference)


def lead_of(passages: Sequence[Passage]) -> str:
    """The last sentence of these, which introduces what follows them."""
    lines = (line for each in reversed(passages) for line in reversed(each.lines))
    last = next((line.strip() for line in lines if line.strip()), "")
    return last[-400:].rpartition(". ")[2]


def shown_after(passages: Sequence[Passage]) -> list[str]:
    """The lines of output among the passages that follow a script, without what was expected."""
    shown: list[str] = []
    for number, passage in enumerate(passages):
        if any(map(_ABOUT_THE_MACHINE.search, passage.lines[:20])) and passage.is_fenced:
            continue
        is_wanted = not is_about_what_works(lead_of(passages[max(0, number - 2) : number]))
        is_wanted |= not passage.is_fenced and not any(map(_VERSIONS.match, passage.lines[:1]))
        is_labelled = False
        for line in passage.lines:
            text = line.strip()[:2000]
            if _VERSIONS.match(text):
                return shown
            if not passage.is_fenced and re.match(r"(?i)(?:but )?now\b.*:$", text):
                shown.clear()  # those lines were of another version
            if _LABEL.fullmatch(text[:100]):
                is_wanted, is_labelled = not is_about_what_works(text), text.endswith(":")
            elif passage.is_fenced or is_labelled or _is_plainly_output(text, shown):
                shown += [line] if is_wanted else []
                is_labelled &= bool(text) or not shown
            elif text:
                is_wanted = not is_about_what_works(text)
                shown += _IN_A_SENTENCE.findall(text) if is_wanted else []
    return shown


def _is_plainly_output(text: str, shown: list[str]) -> bool:
    continues = text.startswith("[") and bool(shown) and shown[-1].rstrip().endswith(",")
    is_traceback = frame_file(text) is not None or bool(exceptions_in([text]))
    is_crash = text.startswith(("Segmentation fault", "Aborted", "Floating point exception"))
    return continues or is_traceback or is_crash or bool(_PRINTED_VALUE.match(text))


def with_commented_values(code: PythonCode) -> tuple[PythonCode, list[str]]:
    """The values that comments give for its output. An expression that has one is printed."""
    lines, values, is_complete = code.text.split("\n"), list[str](), True
    if block := shown_after([Passage(_closing_lines(code), is_fenced=True)]):
        return code, block
    last = 0
    statements = [
        each for each in ast.walk(code.tree) if isinstance(each, ast.Expr) and prints(each)
    ]
    bare = [each for each in code.tree.body if isinstance(each, ast.Expr) and not prints(each)]
    for statement in sorted([*statements, *bare], key=lambda each: (each.lineno, each.col_offset)):
        value = _value_after(lines, statement)
        if value and statement in bare:
            displayed(lines, statement)
        values += filter(None, [value])
        last = statement.lineno if value else last
        # Values of earlier lines alone are often the right ones, given for comparison.
        is_complete = bool(value) or (is_complete and statement in bare)
    # A value on the way to an assertion only explains the script.
    is_complete &= not (code.checks and code.checks[-1].lineno > last)
    return PythonCode("\n".join(lines)), values if is_complete else []


def _closing_lines(code: PythonCode) -> list[str]:
    """A string at the script's end, or comments there that start with a label such as `Output:`."""
    match code.tree.body[1:]:
        case [*_, ast.Expr(value=ast.Constant(value=str(text)))]:
            return text.strip().split("\n")
    end = code.tree.body[-1].end_lineno if code.tree.body else 0
    comments = [line.strip().removeprefix("#") for line in code.text.split("\n")[end:] if line]
    is_output = comments and (_LABEL.fullmatch(comments[0][:100]) or "Traceback" in comments[0])
    return [line.removeprefix(" ") for line in comments] if is_output else []


def _value_after(lines: list[str], statement: ast.stmt) -> str:
    at = (statement.end_lineno or 1) - 1
    own = lines[at].encode()[statement.end_col_offset :].decode(errors="ignore").strip()
    comments = [own] if own.startswith("#") else []
    for line in lines[at + 1 : at + 1 + _MOST_LINES]:
        if not line.lstrip().startswith("#"):
            break
        comments.append(line.strip())
    is_wanted = True
    for number, comment in enumerate(comments):
        found = _COMMENT.match(comment[:2000])
        if _LABEL.fullmatch(comment[:100]):
            is_wanted = not WISHED_FOR.search(comment)
        elif found and is_wanted and not WISHED_FOR.search(comment[: found.start("value")]):
            more = (each.lstrip("# ") for each in comments[number + 1 :])
            value, rest = _balanced(" ".join([found["value"], *more]), len(found["value"]))
            # "# True (expected)" is not what was seen, but "# False, expected True" is.
            if not re.match(r"(?i)\W*(?:is )?expected *(?:$|[),;.]|but\b)", rest):
                return value
            if seen := re.search(r"\b(?:get|got|is|gives) (\S.*)", rest.partition("but")[2]):
                return _balanced(seen[1], len(seen[1]))[0]
    return ""


def _balanced(text: str, first_line: int) -> tuple[str, str]:
    """Up to the bracket that closes the first one, and what follows that on the first line."""
    depth = 0
    for bracket in re.finditer(r"[()\[\]]", text if re.match(r"[\w.]*[(\[]", text) else ""):
        if not (depth := depth + (1 if bracket[0] in "([" else -1)):
            return text[: bracket.end()], text[bracket.end() : first_line]
    return text[:first_line], ""
