"""PyTorch's folders with a file for each test, such as dynamo_skips/TestA.test_b."""

import os
import re
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.model.expectations import Expect
from orchestrator.verdicts.entries import OTHER_FORMAT, Expectation, ExpectationList, Flaw

_NAME = re.compile(r"([\w-]+)\.(test[^.]*)")


def read_name_folder(folder: Path) -> ExpectationList:
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError as error:
        raise InputError(f"{folder}: cannot be read as a folder: {error.strerror}") from None
    expect: Expect = "fail" if "fail" in folder.name.lower() else "skip"
    listing = ExpectationList()
    for name in names:
        file = str(path := folder / name)
        if (match := _NAME.fullmatch(name)) and path.is_file():
            listing.entries.append(Expectation("method", match[2], file, 1, expect, match[1]))
            listing.files[file] = path, "name-folder"
        else:
            listing.flaws.append(
                Flaw(
                    file,
                    1,
                    name,
                    "dead",
                    "it is not a file with a name of the form CLASS.TEST",
                    False,
                )
            )
    if names and not listing.entries:
        raise InputError(
            f"{folder}: this folder has no file named like TestA.test_b; it contains '{names[0]}'",
            f"If the folder contains skip lists, add each list to `expectations`. {OTHER_FORMAT}",
        )
    return listing
