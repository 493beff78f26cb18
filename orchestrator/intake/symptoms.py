"""What a report shows of its script's fault: an exception, a crash, a hang or wrong output."""

import re
from collections.abc import Iterator, Sequence

from orchestrator.intake.last_good import says_works
from orchestrator.intake.python_code import PythonCode, calls_in
from orchestrator.intake.shown_output import WISHED_FOR, is_about_what_works, lead_of
from orchestrator.intake.snippets import Passage
from orchestrator.model.symptom import Symptom, exceptions_in, frame_file, without_noise

_MOST_ERRORS, _MOST_LINES, _LONGEST_LINE = 20, 200, 2000
_EXPECTED = re.compile(r"(?i)\W{0,9}expected(?: \w+)?: ")
_SEEN = re.compile(r"(?i)^\W{0,9}(?:actual|got|observed|output|result)(?: \w+)?: +")
_NAMED_ERROR = re.compile(
    r"(?<![\w.])(?:\w{1,40}\.){0,6}([A-Z]\w{1,60}(?:Error|Exception))\b(: [^`|]+)?"
)
_CRASH = re.compile(
    r"(?i)seg(?:mentation)?[ -]?(?:fault|v\b)|\bSIG(?:ABRT|FPE|BUS|ILL)\b|core dump|^\W*Abort"
    r"|floating.point exception|illegal (?:hardware )?instruction(?! was)|bus error|access violation|failed assertion|Fatal Python error"
)
_HANG = re.compile(r"(?i)\b(?:hangs?|hanging|deadlocks?|freezes|never (?:returns|ends|finishes))\b")
_OF_ANOTHER_FAULT = re.compile(r"(?i)\b(?:related|similar|unlike|duplicate)\b|#\d{3}|/issues/\d")
_UNSEEN = re.compile(r"(?i)warning|\bleak|\bslow|\bperformance")
_IS_RIGHT = re.compile(r"which is (?:fine|correct|expected)|as expected|\bcorrectly rais")
_COMMAND = re.compile(
    r"(?:\(\S+\) )?(?:\S+@\S+)?[$%>] |(?:python[\d.]*|pip3?|torchrun|pytest|export|cd) "
)
_VARIES = re.compile(
    r"rand\w*|\w*(?:normal|uniform)_?|multinomial|bernoulli_?|\w*sample|[Dd]ropout\w*|empty\w*"
    r"|make_tensor|Linear|(?:Conv|Embedding|LSTM|GRU|RNN|Transformer|Multihead)\w*"
    r"|\w*time\w*|perf_counter\w*|\w*memory\w*|id|data_ptr"
)


def symptom_of(code: PythonCode, shown: list[str], context: Sequence[Passage]) -> Symptom:
    """`shown` is the script's own output. `context` is the rest of the report, the title first."""
    shown = _without_labels(code, [line[:_LONGEST_LINE] for line in shown])
    said = list(_sentences(context))
    commented = [*code.text.split("\n"), *(line for line in shown if _COMMAND.match(line[:500]))]
    comments = [line.partition("#")[2] for line in commented if "#" in line]
    output = [line.strip() for line in without_noise(shown) if not _COMMAND.match(line[:500])]
    if has_traceback := any(frame_file(line) is not None for line in shown):
        output = []  # if its exception was cut off, there is nothing to compare
    # A script that catches an exception only prints it.
    is_caught = code.catches and not has_traceback
    # The surest sign comes first. Output before a failure is not the fault.
    failure = _failure([] if is_caught else _errors_in(shown), shown)
    if not (failure or (is_caught and output)):
        failure = _failure(_named_errors(comments), comments, may_hang=True)
        failure = failure or _failure(_named_errors(said[:1]), said[:1], may_hang=True)
    if not (failure or (output and code.prints)):
        logs = list(_logs(context))
        failure = _failure(_errors_in(logs), logs) or _failure(_named_errors(said), said)
        if not failure and re.search(r"(?i)\bcrash", "".join(said[:1])):
            failure = Symptom(crashes=True)
    elif failure and failure.errors and all(":" not in each for each in failure.errors):
        worded = [
            e for e in _errors_in(list(_logs(context))) if e.partition(":")[0] in failure.errors
        ]
        failure = Symptom(errors=worded or failure.errors)
    if failure and _HANG.search("".join(said[:1])):  # it may end in an error or a kill
        failure = failure.model_copy(update={"hangs": True})
    # Neither the script's output nor its assertions show such a fault.
    is_unseen = _UNSEEN.search("".join(said[:1]))
    output = [] if is_unseen else output
    others = {
        "checks_itself": bool(code.checks) and not is_unseen,
        "may_hide_fault": code.catches or code.ends_before_using or "ncomment" in code.text,
    }
    varies = bool(output) and any(map(_VARIES.fullmatch, calls_in(code.tree)))
    found = failure or Symptom(output=output[-_MOST_LINES:], varies=varies)
    return found.model_copy(update=others)


def _failure(errors: list[str], lines: Sequence[str], may_hang: bool = False) -> Symptom | None:
    lines = [line for line in lines if not says_works(line)]
    found = Symptom(
        errors=list(dict.fromkeys(errors))[-_MOST_ERRORS:],
        crashes=any(map(_CRASH.search, lines)),
        hangs=may_hang and any(map(_HANG.search, lines)),
    )
    return found if found.expects_failure else None


def _errors_in(lines: list[str]) -> list[str]:
    """Without those that the program handled."""
    handled = [at for at, line in enumerate(lines) if "During handling of the above" in line]
    return exceptions_in(lines[max(handled, default=0) :]) or exceptions_in(lines)


def _without_labels(code: PythonCode, shown: list[str]) -> list[str]:
    """Of `Expected: 2` and `Actual: 3` only `3` is output, unless the script prints such labels."""
    is_printed = re.search(r"(?i)[\"'][^\"'\n]{0,80}expected", code.text)
    if is_printed or not any(map(_EXPECTED.match, shown)):
        return shown
    return [_SEEN.sub("", line) for line in shown if not _EXPECTED.match(line)]


def _sentences(context: Sequence[Passage]) -> Iterator[str]:
    """The lines of prose about this fault, the title first."""
    is_wished_for = False
    for line in (line for each in context if not each.is_fenced for line in each.lines):
        if line.startswith("#"):
            is_wished_for = "expected" in line.lower()
        if line.strip() and not (is_wished_for or _OF_ANOTHER_FAULT.search(line)):
            yield line[:_LONGEST_LINE]


def _logs(context: Sequence[Passage]) -> Iterator[str]:
    for number, passage in enumerate(context):
        lead = lead_of(context[max(0, number - 2) : number])
        if passage.is_fenced and not is_about_what_works(lead):
            yield from (line[:_LONGEST_LINE] for line in passage.lines)


def _named_errors(sentences: Sequence[str]) -> list[str]:
    """Without those that are only wished for, as in "it should raise a ValueError"."""
    return [
        found[1] + (found[2] or "").rstrip()
        for sentence in sentences
        if ("Error" in sentence or "Exception" in sentence) and not _IS_RIGHT.search(sentence)
        for found in _NAMED_ERROR.finditer(sentence)
        if not WISHED_FOR.search(re.split(r"[,;.] |\bbut\b", sentence[: found.start()])[-1])
        if not re.match(r"\W{0,2}(?:is |was )?(?:not|never|expected)\b", sentence[found.end() :])
    ]
