"""Small test files, and readers of what they leave behind."""

import json
from xml.etree import ElementTree

PRINTS_TORCH = "def test_it():\n    import torch\n    assert not torch.__version__\n"
CRASHES = "import os, pytest\n@pytest.mark.parametrize('n', range(3))\ndef test_crashes(n):\n    os.abort()\n"
PASSES = "def test_it():\n    pass\n"
SHOWS_VARIABLES = (
    "import json, os\ndef test_it():\n    raise Exception(json.dumps(dict(os.environ)))\n"
)


def seen_variables(ran, cell=None):
    return json.loads(ran.by_name("message", cell)["test_it"].removeprefix("Exception: "))


def junit_cases(path):
    cases = ElementTree.parse(path).findall(".//testcase")
    return {
        (case.get("classname"), case.get("name")): [child.tag for child in case] for case in cases
    }
