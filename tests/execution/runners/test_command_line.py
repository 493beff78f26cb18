"""The placeholders of a command."""

import pytest

from orchestrator.errors import InputError
from orchestrator.execution.runners.command_line import command_line, out_name
from orchestrator.model.suite import Suite
from orchestrator.pipeline.matrices import open_matrix

PARAMS = {"dtype": {"amp": "amp --amp-dtype 'b f'", "plain": []}, "mode": ["a", "b"]}


def line(command, entry="M", **keys):
    suite = Suite(runner="command", command=command, tests=["M"], **keys)
    return command_line(suite, entry, out_name(suite, entry, 1) and "/o t").line


def test_a_value_is_its_arguments_as_a_word_and_its_label_inside_one():
    words = ["{test}", "--{dtype}", "{out}/{dtype}-{mode}.csv"]
    expected = ["M", "--amp", "--amp-dtype", "b f", "/o t/amp-b.csv"]
    assert line(words, "M[amp-b]", params=PARAMS) == expected
    assert line(words, "M[plain-a]", params=PARAMS) == ["M", "/o t/plain-a.csv"]
    in_shell = line(" ".join(words), "M[amp-b]", params=PARAMS)
    assert in_shell == "M --amp --amp-dtype 'b f' '/o t'/amp-b.csv"


def test_other_braces_stay_text_beside_params():
    command = "awk '{print $1}' ${HOME} {{name}} {a,b} {} {mode}"
    expected = "awk '{print $1}' ${HOME} {name} {a,b} {} a M"
    assert line(command, "M[a]", params={"mode": ["a"]}) == expected


@pytest.mark.parametrize(
    "command",
    [
        "awk '{print}' {dtype} ${out}/x {{x}}",
        """python -c "out = 1; print(f'in {out}')" """.strip(),
        ["python", "-c", "out = 1; print(f'{out}/x {other}')"],
    ],
)
def test_a_suite_of_the_first_release_keeps_its_braces(command):
    assert line(command) == (f"{command} M" if isinstance(command, str) else [*command, "M"])


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"command": "x {dtpye}"}, "unknown placeholder {dtpye}. Did you mean 'dtype'?"),
        ({"artifacts": "{outt}/x"}, "unknown placeholder {outt}"),
        ({"command": "x"}, "{dtype} is not used in `command`, `args` or `env`"),
        ({"command": "x --t={dtype}", "params": {"dtype": {"a": "b c"}}}, "as a separate word"),
        ({"params": {"dtype": []}}, "'dtype' has no value"),
        ({"params": {"dtype": ["a", "a"]}}, "duplicate value 'a'"),
        ({"params": {"dtype": [["a", "b"]]}}, "several arguments needs a label"),
        ({"params": {"dtype": ["a[1]"]}}, "expected a label of letters"),
        ({"params": {"out": ["a"]}}, "{out} is a built-in placeholder"),
        ({"params": {"dtype": ["a", "a-b"], "m": ["b-c", "c"]}}, "would have the same id"),
        (
            {"params": {name: list(range(40)) for name in "ab"}},
            "1,600 combinations, and the limit is",
        ),
        ({"runner": "pytest", "command": None}, "`params` needs `runner: command`"),
        ({"metrics": {"ms": {"better": "less"}}}, "expected 'lower' or 'higher'"),
        ({"metrics": {"ms": {"better": "lower", "tolerance": 0.1}}}, "a percentage such as 10%"),
        ({"metrics": {"ms": {"better": "lower", "pattern": "ms"}}}, "needs exactly one group"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(project, keys, cause):
    suite = {"runner": "command", "command": "x {dtype}", "params": {"dtype": ["a"]}, **keys}
    with pytest.raises(InputError) as caught:
        open_matrix(project.matrix(suite={key: each for key, each in suite.items() if each}))
    assert cause in str(caught.value)
