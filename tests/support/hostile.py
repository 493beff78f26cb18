"""Texts that mean something to HTML, XML, Markdown, a shell, a terminal or a CI engine."""

from orchestrator.model.attempt import Attempt
from support.journals import STARTED, write_run

TEXTS = [
    "</script><script>document.title='taken'</script>",
    '"><img src=x onerror="document.title=\'taken\'">',
    "<!-- ]]> &amp; {{ 7 * 7 }} __proto__",
    "| [a](b) ![c](d) **e** _f_ `g` ``` $h$ ~~i~~",
    "$(echo taken) `echo taken` '; echo taken; ' \\",
    "\x1b[2J\x1b]0;taken\x07\x08\r\u202egnp.exe",
    "a\n::error::taken\n   ::warning::taken\n# b\n```\n<b>",
    "##[error]taken ##vso[task.complete] %41 &test=b#c+d",
    "名前 🙂 naïve",
]
CELL = "e+flag=<b>&\"'|*x*"


def hostile_run(path):
    """Each text is the name, message, stack, output and operator of a failure, and a skip's reason."""
    attempts = []
    for number, text in enumerate(TEXTS, 1):
        attempts += [
            Attempt(
                "test_a.py",
                f"test_it[{text}]",
                "crashed",
                duration=1,
                started=STARTED + number,
                process=number,
                message=text,
                details=text,
                output=f"{text}\0\udc80",
                fallback_ops=[text],
            ),
            Attempt("test_a.py", f"test_skip[{text}]", "skipped", message=text),
        ]
    return write_run(path, {(CELL, "s"): attempts}, notes={CELL: TEXTS}, merge_problems=TEXTS)
