"""What a report shows of its script's fault: an exception, a crash, a hang or wrong output."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from orchestrator.intake.last_good import says_works
from orchestrator.intake.python_code import PythonCode, calls_in, displayed, prints
from orchestrator.intake.snippets import Passage
from orchestrator.model.symptom import Symptom, exceptions_in, frame_file

_MOST_ERRORS, _MOST_LINES = 20, 200
_EXPECTED = re.compile(
    r"(?i)\b(?:expect\w*|should|ought|instead of|rather than|(?<!in)correct(?:ly)?|desired"
    r"|after (?:the )?fix|no|not rais\w+|without|missing)\b"
)
_ACTUAL = re.compile(r"(?i)\b(?:actual\w*|observed|but|got|get|wrong|incorrect|instead\b(?! of))\b")
_LABEL = re.compile(
    r"(?i)\W*(?:\w+ ){0,3}(?:outputs?|results?|prints?|behaviou?r|actual|expected)\W*"
)
_WISHED_FOR = re.compile(r"(?i)\W{0,9}expected(?: \w+)?: ")
_SEEN = re.compile(r"(?i)^\W{0,9}(?:actual|got|observed|output|result)(?: \w+)?: +")
_NAMED_ERROR = re.compile(
    r"(?<![\w.])(?:\w{1,40}\.){0,6}([A-Z]\w{1,60}(?:Error|Exception))\b(: [^`|]+)?"
)
_CRASH = re.compile(
    r"(?i)seg(?:mentation)?[ -]?(?:fault|v\b)|\bSIG(?:ABRT|FPE|BUS|ILL)\b|core dump|^\W*Abort"
    r"|floating.point exception|bus error|access violation|failed assertion|Fatal Python error"
)
_HANG = re.compile(r"(?i)\b(?:hangs?|hanging|deadlocks?|freezes|never (?:returns|ends|finishes))\b")
_NOT_OUTPUT = re.compile(
    r"(?i)\W*$|(?:\(\S+\) )?(?:\S+@\S+)?[$%>] |(?:python[\d.]*|pip3?|torchrun|pytest|export|cd) "
    r"|.*(?:Warning: |warnings\.warn|\bversion\b)|\[?[WI]\d{3,4} |.*\b\d+\.\d+\.\d+"
)
_ABOUT_THE_MACHINE = re.compile(r"Collecting environment|PyTorch version:|\[pip3?\] |pip3? install")
_VERSIONS = re.compile(r"(?i)#+ +\W*(?:versions?|environment)")
_PRINTED_VALUE = re.compile(r"(?:tensor|array|torch\.Size)\(")
VALUE = re.compile(rf"{_PRINTED_VALUE.pattern}|[(\[]|(?:-?\d[\d.e+-]*|True|False|nan|torch\.\w+)$")
_COMMENT = re.compile(
    r"(?i)#+ *(?:(?:[-=]+>|>>>|(?:\w+ ){0,2}\w+:|prints|gives|returns|got) *)?"
    r"(?P<value>(?:tensor|array|torch\.Size)?[(\[].*"
    r"|(?:-?\d[\d.e+-]*|True|False|nan|-?inf|torch\.\w+)(?=$| *[,;(<#!]| [-\u2014]))"
)
_VARIES = re.compile(
    r"rand\w*|\w*(?:normal|uniform)_?|multinomial|bernoulli_?|\w*sample|[Dd]ropout\w*|empty\w*"
    r"|make_tensor|Linear|(?:Conv|Embedding|LSTM|GRU|RNN|Transformer|Multihead)\w*"
    r"|\w*time\w*|perf_counter\w*|\w*memory\w*|id|data_ptr"
)


def is_about_what_works(text: str) -> bool:
    """As are "Expected output:" and "On the CPU it is fine:"."""
    is_expected = re.search(r"(?i)expect|should|(?<!in)correct|desired", text)
    return says_works(text) or bool(is_expected and not _ACTUAL.search(text))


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
            if _LABEL.fullmatch(text[:100]):
                is_wanted, is_labelled = not is_about_what_works(text), text.endswith(":")
            elif passage.is_fenced or is_labelled or _is_plainly_output(text, shown):
                shown += [line] if is_wanted else []
                is_labelled &= bool(text) or not shown
            elif text:
                is_wanted = not is_about_what_works(text)
    return shown


def _is_plainly_output(text: str, shown: list[str]) -> bool:
    continues = text.startswith("[") and bool(shown) and shown[-1].rstrip().endswith(",")
    is_traceback = frame_file(text) is not None or bool(exceptions_in([text]))
    is_crash = text.startswith(("Segmentation fault", "Aborted", "Floating point exception"))
    return continues or is_traceback or is_crash or bool(_PRINTED_VALUE.match(text))


def with_commented_values(code: PythonCode) -> tuple[PythonCode, list[str]]:
    """The values that comments give for its output. An expression that has one is printed."""
    lines, values, is_complete = code.text.split("\n"), list[str](), True
    statements = [
        each for each in ast.walk(code.tree) if isinstance(each, ast.Expr) and prints(each)
    ]
    bare = [each for each in code.tree.body if isinstance(each, ast.Expr) and not prints(each)]
    for statement in sorted([*statements, *bare], key=lambda each: (each.lineno, each.col_offset)):
        value = _value_after(lines, statement)
        if value and statement in bare:
            displayed(lines, statement)
        values += filter(None, [value])
        # Values of earlier lines alone are often the right ones, given for comparison.
        is_complete = bool(value) or (is_complete and statement in bare)
    return PythonCode("\n".join(lines)), values if is_complete else []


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
            is_wanted = not _EXPECTED.search(comment)
        elif found and is_wanted and not _EXPECTED.search(comment[: found.start("value")]):
            more = (each.lstrip("# ") for each in comments[number + 1 :])
            value, rest = _balanced(" ".join([found["value"], *more]), len(found["value"]))
            # "# True (expected)" is not what was seen, but "# False, expected True" is.
            if not re.fullmatch(r"(?i)\W*(?:is )?expected\W*", rest):
                return value
    return ""


def _balanced(text: str, first_line: int) -> tuple[str, str]:
    """Up to the bracket that closes the first one, and what follows that on the first line."""
    depth = 0
    for bracket in re.finditer(r"[()\[\]]", text if re.match(r"[\w.]*[(\[]", text) else ""):
        if not (depth := depth + (1 if bracket[0] in "([" else -1)):
            return text[: bracket.end()], text[bracket.end() : first_line]
    return text[:first_line], ""


def symptom_of(code: PythonCode, shown: list[str], context: Sequence[Passage]) -> Symptom:
    """`shown` is the script's own output. `context` is the rest of the report, the title first."""
    comments = [line.partition("#")[2] for line in code.text.split("\n") if "#" in line]
    said = [line[:2000] for each in context if not each.is_fenced for line in each.lines]
    is_labelled = any(map(_WISHED_FOR.match, shown))
    # Unless the script prints these labels, they are the author's.
    if is_labelled and not re.search(r"(?i)[\"'][^\"'\n]{0,80}expected", code.text):
        shown = [_SEEN.sub("", line) for line in shown if not _WISHED_FOR.match(line)]
    has_traceback = any(frame_file(line) is not None for line in shown)
    # A script that catches an exception only prints it.
    errors = [] if code.catches and not has_traceback else exceptions_in(shown)
    output = [
        line.strip()
        for before, line in pairwise(["", *shown])
        # A warning is followed by its line of source.
        if not (
            errors or _NOT_OUTPUT.match(line[:500]) or ("Warning: " in before and line[:1] == " ")
        )
    ]
    crashes = any(map(_CRASH.search, (line[:2000] for line in shown)))
    hangs = False
    if not (errors or crashes or (output and code.prints)):
        logs = list(_logs(context))
        errors = _named_errors(comments) or exceptions_in(logs) or _named_errors(said)
        sentences = [*comments, *said, *logs]
        crashes = any(_CRASH.search(each) and not says_works(each) for each in sentences)
        crashes |= not errors and any(re.search(r"(?i)\bcrash", each) for each in said[:1])
        hangs = not errors and any(map(_HANG.search, [*comments, *said[:1]]))
    return Symptom(
        errors=list(dict.fromkeys(errors))[-_MOST_ERRORS:],
        output=[] if errors or crashes or hangs else output[-_MOST_LINES:],
        crashes=crashes,
        hangs=hangs,
        checks_itself=code.checks_itself,
        varies=bool(output) and any(map(_VARIES.fullmatch, calls_in(code.tree))),
    )


def _logs(context: Sequence[Passage]) -> Iterator[str]:
    for number, passage in enumerate(context):
        lead = lead_of(context[max(0, number - 2) : number])
        if passage.is_fenced and not is_about_what_works(lead):
            yield from (line[:2000] for line in passage.lines)


def _named_errors(sentences: Sequence[str]) -> list[str]:
    """Without those that are only wished for, as in "it should raise a ValueError"."""
    return [
        found[1] + (found[2] or "").rstrip()
        for sentence in sentences
        if "Error" in sentence or "Exception" in sentence
        for found in _NAMED_ERROR.finditer(sentence)
        if not _EXPECTED.search(re.split(r"[,;.] |\bbut\b", sentence[: found.start()])[-1])
    ]
