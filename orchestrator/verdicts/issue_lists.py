"""Known failures that are kept in GitHub issues, read as torch-xpu-ops' nightly reads them."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from orchestrator.errors import SetupError
from orchestrator.model.cases import parse_case
from orchestrator.model.ids import normal_id
from orchestrator.system import github
from orchestrator.system.cache import Memo
from orchestrator.verdicts.entries import Expectation, ExpectationList
from orchestrator.verdicts.text_lists import case_entry, plain_lines, read_cases

_TEST_ID = re.compile(r"[\w./\\-]+\.py(::\w+)*::test[^\s\[]*(\[.*\])?")


def _bodies(
    repository: str, key: object, ask: Callable[[], Iterable[dict[str, Any]]], offline: bool
) -> dict[str, str]:
    """By the issue's number."""
    memo = Memo("issues", [repository, key])
    if offline:
        bodies = memo.read()
    else:
        memo.write(bodies := {str(each["number"]): each.get("body") or "" for each in ask()})
    if bodies is None:
        raise SetupError(
            f"the issues of {repository} are not in the cache",
            "Run once without --offline to download them.",
        )
    return {number: body.replace("\r\n", "\n") for number, body in bodies.items()}


def _outside_blocks(body: str, file: str, blocks: ExpectationList) -> Iterable[Expectation]:
    """Such an issue is a list as a whole. Its distributed tests are named by their ids."""
    taken = {entry.line for entry in blocks.entries}
    for number, line in plain_lines(body):
        if _TEST_ID.fullmatch(line):
            yield Expectation("node-id", normal_id(line), file, number, "fail")
        elif number not in taken and (case := parse_case(number, line)):
            yield case_entry(case, file)


def read_issues(
    repository: str, labels: Sequence[str], numbers: Sequence[int], offline: bool
) -> ExpectationList:
    def labelled() -> Iterable[dict[str, Any]]:
        # GitHub would read several labels as "all of them".
        return (each for label in labels for each in github.open_issues(repository, label))

    def numbered() -> Iterable[dict[str, Any]]:
        return (github.issue(repository, str(number)) for number in numbers)

    whole = _bodies(repository, {"numbers": numbers}, numbered, offline) if numbers else {}
    others = _bodies(repository, labels, labelled, offline) if labels else {}
    listing = ExpectationList()
    for number, body in (others | whole).items():
        own = read_cases(body, file := f"{repository}#{number}", is_ours=False)
        if number in whole:
            own.entries += list(_outside_blocks(body, file, own))
            understood = {entry.line for entry in own.entries}
            own.flaws = [flaw for flaw in own.flaws if flaw.line not in understood]
        listing.extend(own)
    return listing
