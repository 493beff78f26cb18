"""Test files whose paths pytest would read as having parameters."""

FILES = [
    "test_plain.py",
    "test_a[1].py",
    "old[1]/test_b[2].py",
    "old[1]/test_c.py",
    "package/test_d[1].py",
    "package/test_e.py",
]
TEST = "import pytest\n@pytest.mark.parametrize('name', ['x', 'y'])\ndef test_it(name): pass"


def write_bracketed(project, folder):
    """Returns the outcomes that a run of the folder must have."""
    project.write(f"{folder}/package/__init__.py", "")
    for file in FILES:
        project.write(f"{folder}/{file}", TEST)
    return {f"{file}::test_it[{name}]": "passed" for file in FILES for name in "xy"}
