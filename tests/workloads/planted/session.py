"""A conftest.py whose hook checks what the tests of this process did."""

import faults


def pytest_sessionfinish():
    for file in sorted(faults.used):
        faults.reach(f"{file}:::session")
