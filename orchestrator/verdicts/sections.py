"""Checks the `section` of an entry of `expectations` against the sections of its file."""

from collections.abc import Collection, Iterable, Sequence

from orchestrator.errors import InputError


def refuse_sections(file: object, wanted: Sequence[str]) -> None:
    if wanted:
        raise InputError(
            f"{file}: this list has no sections, so `section` cannot choose '{wanted[0]}'",
            "Remove `section`. To apply the whole list only in some cells, use `when`.",
        )


def chosen_sections(file: object, wanted: Sequence[str], known: Iterable[str]) -> set[str]:
    """As `known` spells them. A misspelt name must not quietly leave its entries out."""
    spellings = {name.lower(): name for name in known}
    for name in wanted:
        if name.lower() not in spellings:
            raise InputError(
                f"{file}: `section` names '{name}', but this file has no such section",
                f"Choose from: {', '.join(sorted(spellings.values()))}.",
            )
    return {spellings[name.lower()] for name in wanted}


def require_section(
    file: object, chosen: Collection[str], choices: Collection[str], what: str
) -> None:
    if not any(name in choices for name in chosen):
        raise InputError(
            f"{file}: this list has separate entries for each {what}, but `section` does not choose one",
            "Add `section` next to `file` in the suite's `expectations`."
            f" Choose from: {', '.join(sorted(choices))}.",
        )
