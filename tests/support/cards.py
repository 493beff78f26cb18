"""A toy back end with four cards, each of which is a file."""

import pytest

from support.project import THIS_PYTHON

TOY = {"toy": {"mask": "TOY_MASK", "devices": ["./list-cards"], "driver": ["echo", "1.2.3"]}}


@pytest.fixture
def cards(project):
    project.write("list-cards", f"#!/bin/sh\nls '{project.path}/cards'", executable=True)
    for card in "0123":
        project.write(f"cards/{card}", "")
    return lambda suite=None, **environment: project.matrix(
        THIS_PYTHON | {"backend": "toy"} | environment, suite, backends=TOY
    )
