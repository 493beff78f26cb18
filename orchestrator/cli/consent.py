"""How a command tells the user what stored code will run, and asks for consent."""

import sys

from orchestrator.reports.progress import Display
from orchestrator.reproduce.trust import ConsentTerms


def consent_terms(trust: bool, offline: bool) -> ConsentTerms:
    has_terminal = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
    return ConsentTerms(
        is_given=trust,
        offline=offline,
        tell=Display().print,
        ask=_confirm if has_terminal else None,
    )


def _confirm(question: str) -> bool:
    # `typer.confirm` would write a space to stdout, where the data goes.
    print(f"{question} [y/N]: ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
