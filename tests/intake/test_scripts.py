"""Finding the script in a bug report, and what the report shows of its fault."""

import random
import textwrap

import pytest

from orchestrator.intake.bug_report import read_facts

CODE = "import torch\nx = torch.ones(2)\nprint(x.sum())\n"
TRACEBACK = """Traceback (most recent call last):
  File "/home/a/run.py", line 3, in <module>
    print(x.sum())
  File "/env/torch/_tensor.py", line 9, in sum
    out = torch.empty(3)
RuntimeError: no sum today
"""


def fenced(text, language=""):
    return f"```{language}\n{text}```\n"


def script_in(body, title="sum is wrong"):
    return read_facts(f"{title}\n\n{body}").script


def code_in(body):
    script = script_in(body)
    return script and script.files[script.name]


@pytest.mark.parametrize(
    "body",
    [
        fenced(CODE, "python"),
        fenced(CODE),
        fenced(CODE, "bash"),
        f"~~~py\n{CODE}~~~\n",
        f"```{CODE.rstrip()}```\n",
        f"Run this: ```python\n{CODE}```\n",
        f"```python\n{CODE}",
        f"`{CODE.rstrip()}`\n\nIt is wrong.",
        f"<details><pre>\n{CODE}</pre></details>",
        f"Run this:\n{CODE}\nIt is wrong, I think.\n\n### Versions\n\nmain",
        f"Run this:\n\n{textwrap.indent(CODE, '    ')}\nOutput\n",
        "1. Run:\n" + textwrap.indent(fenced(CODE, "python"), "   "),
        textwrap.indent(fenced(CODE), "> "),
        fenced(CODE).replace("\n", "\r\n").replace(" ", "\xa0"),
        fenced(CODE + TRACEBACK),
        fenced(CODE + "tensor(3.)\n"),
        fenced(CODE + "\nOutput:\n3.0\n"),
        fenced(TRACEBACK) + fenced(CODE),
        fenced(f"$ cat > repro.py <<'EOF'\n{CODE}EOF\n$ python repro.py\n", "sh"),
        fenced(f"python - <<EOF\n{CODE}EOF\n"),
        fenced(f'python3 -c "\n{CODE}"\n'),
        fenced(f"$ cat repro.py\n{CODE}$ python repro.py\ntensor(3.)\n"),
        fenced("".join(f">>> {line}\n" for line in CODE.splitlines()) + "tensor(3.)\n>>> exit()\n"),
        fenced("".join(f"In [1]: {line}\n\n" for line in CODE.splitlines())),
        fenced(CODE.removeprefix("import torch\n")),
        "This works:\n"
        + fenced("import torch\nprint(torch.ones(1))\n")
        + "Not this:\n"
        + fenced(CODE),
        "A workaround:\n" + fenced("import torch\nprint(torch.ones(1))\n") + fenced(CODE),
        "It is in:\n" + fenced("def sum(self):\n    return torch.sum(self.data)\n") + fenced(CODE),
        "In NumPy:\n" + fenced(">>> np.ones(1)\narray([1.])\n") + fenced(CODE),
        "Eager:\n"
        + fenced("print(torch.ones(1))\n")
        + "With a fixed seed it fails:\n"
        + fenced(CODE),
        fenced("print(torch.ones(1))\n") + fenced("tensor([1.])\n") + fenced(CODE + TRACEBACK),
        fenced("+import torch\n-print(1)\n", "diff") + fenced(CODE),
    ],
)
def test_a_script_is_the_same_however_it_is_written(body):
    assert code_in(body) == CODE


@pytest.mark.parametrize(
    "body",
    [
        fenced(TRACEBACK, "python"),
        TRACEBACK,
        fenced("tensor([1., 2.])\ntorch.Size([2])\n", "python"),
        fenced("if x.is_cuda:\n    return torch.sum(x)\n", "python"),
        fenced("out = torch.sum(self.weight, dim)\n", "python"),
        fenced("import torch\nfrom ._utils import cast\ncast(torch.ones(1))\n"),
        fenced("import torch\nclass Net(torch.nn.Module):\n    def forward(self, x): ...\n"),
        fenced("self = <T testMethod=test_a>\n\n    x = torch.ones(3)\n>   x.f()\nE   KeyError\n"),
        fenced("diff --git a/a.py b/a.py\n@@ -1 +1 @@\n torch.manual_seed(0)\n-a = 1\n"),
        fenced("at::Tensor x = torch::ones(3);\n", "cpp"),
        "After `torch.compile()` and `torch.no_grad()` it is slow.",
    ],
)
def test_tracebacks_output_and_library_code_are_no_script(body):
    script = script_in(body)
    assert script is None or script.is_fragment


def test_blocks_that_build_on_each_other_are_joined():
    body = (
        fenced("import torch as t\nx = t.ones(2)\n") + "Then:\n" + fenced("x = x + 1\nprint(x)\n")
    )
    assert code_in(body) == "import torch as t\nx = t.ones(2)\n\nx = x + 1\nprint(x)\n"


@pytest.mark.parametrize(
    "code",
    [
        "import torch\nA = torch.ones(2)\nA\nA.f()\n",
        "from torch import tensor\ntensor([[1], []])\n",
        "import torch\n## expected to work\nprint(torch.ones(1)\n  > 5)\n",
    ],
)
def test_code_that_looks_like_output_or_markdown_stays(code):
    assert code_in(fenced(code)) == code_in(code) == code


def test_a_script_with_a_mistake_is_kept_whole():
    code = "import torch\nx = torch.ones(2)\ny = x.add(1 2)\nassert y.all()\n"
    script = script_in(fenced(code))
    assert (script.files["repro.py"], "x.add(1 2)" in script.changes[0]) == (code, True)


def test_a_notebooks_own_lines_are_left_out():
    code = code_in(fenced("import torch\n!pip install numpy\n%timeit torch.ones(2).sum()\n"))
    assert code == "import torch\n# !pip install numpy\ntorch.ones(2).sum()\n"


def test_a_session_prints_its_values_and_goes_on_after_an_exception():
    session = f">>> x = torch.ones(2)\n>>> x.sum()\n{TRACEBACK}>>> for _ in x:\n...     pass\n...\n>>> x, 1\n(tensor([1., 1.]), 1)\n"
    script = script_in(fenced(session))
    assert script.files["repro.py"].splitlines() == [
        *("import torch", "x = torch.ones(2)", "try:", "    x.sum()", "except Exception as error:"),
        *('    print(f"{type(error).__name__}: {error}")', "for _ in x:", "    pass"),
        "print(repr((x, 1)))",
    ]
    assert script.symptom.output == ["RuntimeError: no sum today", "(tensor([1., 1.]), 1)"]


@pytest.mark.parametrize(
    ("body", "command"),
    [
        (
            fenced(CODE) + fenced("A=1 python3 -X dev bug.py --n 3 2>&1 | tee log\n"),
            "-X dev bug.py --n 3",
        ),
        ("Save it as `bug.py`:\n" + fenced(CODE), "bug.py"),
        (fenced(f"# bug.py\n{CODE}") + "Then run python bug.py and wait.", "bug.py"),
        (
            fenced(f"# torchrun --nproc-per-node 2 a.py\n{CODE}"),
            "-m torch.distributed.run --nproc-per-node 2 a.py",
        ),
        (fenced(CODE) + fenced("python collect_env.py\npython setup.py develop\n"), "repro.py"),
        (fenced(CODE) + fenced("$ python a.py 1\n$ python a.py 2\nKeyError: 2\n"), "a.py 2"),
        ("`my/bug.py`:\n" + fenced(CODE) + fenced("python my/bug.py 2\n"), "bug.py 2"),
        (fenced("def test_fn(x): ...\ntorch.compile(test_fn)(1)\n"), "repro.py"),
        ("torch.py:\n" + fenced(CODE), "repro.py"),
        (fenced("def test_a():\n    assert torch.ones(1)\n"), "-m pytest repro.py -q --tb=native"),
        (
            fenced("def test_a():\n    assert torch.ones(1)\n") + "`pytest test_bug.py::test_a`",
            "-m pytest test_bug.py::test_a -q --tb=native",
        ),
    ],
)
def test_the_reports_file_name_and_command_are_used(body, command):
    facts = read_facts(f"sum is wrong\n\n{body}")
    assert (" ".join(facts.script.command), facts.tests) == (f"python {command}", [])
    assert facts.script.name in command and list(facts.script.files) == [facts.script.name]


def test_a_file_that_the_script_imports_comes_with_it():
    helper, main = "import torch\nONE = torch.ones(1)\n", "from net import ONE\nprint(ONE)\n"
    script = script_in(f"net.py:\n{fenced(helper)}main.py:\n{fenced(main)}")
    assert (script.files, script.modules) == ({"main.py": main, "net.py": helper}, ["torch"])


def test_a_function_that_nothing_calls_is_called():
    assert code_in(fenced("def show():\n    print(torch.ones(1))\n")).endswith("\n\nshow()\n")
    method = code_in(fenced("    def test_a(self):\n        self.assertTrue(torch.ones(1))\n"))
    assert "class TestRepro(TestCase):\n    def test_a(self):" in method


@pytest.mark.parametrize(
    ("body", "symptom"),
    [
        (fenced(CODE), {}),
        (fenced(CODE) + fenced(TRACEBACK), {"errors": ["RuntimeError: no sum today"]}),
        (fenced(TRACEBACK) + fenced(CODE), {"errors": ["RuntimeError: no sum today"]}),
        (CODE + "\n" + TRACEBACK, {"errors": ["RuntimeError: no sum today"]}),
        (fenced(CODE + "x.f()  # KeyError\n"), {"errors": ["KeyError"]}),
        (fenced(CODE) + "It raises a `ValueError`.", {"errors": ["ValueError"]}),
        (fenced(CODE) + "It should raise a ValueError.", {}),
        (fenced(CODE) + fenced("Segmentation fault (core dumped)\n"), {"crashes": True}),
        (fenced(CODE + "x.f()  # hangs\n"), {"hangs": True}),
        (fenced(CODE) + "Output:\n" + fenced("tensor(3.)\n"), {"output": ["tensor(3.)"]}),
        (fenced(CODE) + "It prints\n\ntensor(3.)\n", {"output": ["tensor(3.)"]}),
        (
            fenced(CODE) + "Expected:\n" + fenced("2\n") + "Actual:\n" + fenced("3\n"),
            {"output": ["3"]},
        ),
        (fenced(CODE) + fenced("Expected output:\n2\nActual output:\n3\n"), {"output": ["3"]}),
        (fenced(CODE) + fenced("Expected: 2\nActual: 3\n"), {"output": ["3"]}),
        (fenced(CODE) + "### Expected behavior\n\n" + fenced("tensor(2.)\n"), {}),
        (fenced(CODE) + "### Versions\n" + fenced("torch nightly\n"), {}),
        (fenced(CODE.rstrip() + "  # tensor(3.), expected 2\n"), {"output": ["tensor(3.)"]}),
        (fenced(CODE + "# Expected: tensor(2.)\n# Got: tensor(3.)\n"), {"output": ["tensor(3.)"]}),
        (fenced(CODE.rstrip() + "  # should be 2\n"), {}),
        (fenced(CODE.rstrip() + "  # tensor(2.)\nprint(x.prod())  # wrong\n"), {}),
        (
            fenced(CODE.rstrip() + "  # tensor(2.) expected, but I get tensor(3.)\n"),
            {"output": ["tensor(3.)"]},
        ),
        (fenced(CODE + "# Output:\n# sum 3\n"), {"output": ["sum 3"]}),
        (fenced(CODE + '"""\nsum 3\n"""\n'), {"output": ["sum 3"]}),
        (fenced(CODE) + "Unexpected output:\n" + fenced("3\n"), {"output": ["3"]}),
        (fenced(CODE) + "NumPy gives:\n" + fenced("2\n"), {}),
        (fenced(CODE) + fenced("2\n") + "Now it prints:\n" + fenced("3\n"), {"output": ["3"]}),
        (
            fenced(CODE) + "I get `tensor(3.)`.\nIt is related to a segfault.",
            {"output": ["tensor(3.)"]},
        ),
        (fenced(CODE) + "### Expected behavior\nA `KeyError`.", {}),
        (fenced(CODE.rstrip() + "  # 2\nx.f()  # segfault\n"), {"crashes": True}),
        (fenced(CODE.rstrip() + "  # 2\nassert x.f()\n"), {"checks_itself": True}),
        (fenced(CODE + "assert x.shape == (2,)\nprint(x)\n"), {}),
        (fenced(CODE + "try:\n    x.f()\nexcept KeyError:\n    pass\n"), {"may_hide_fault": True}),
        (fenced("def f(x): ...\nx = torch.ones(1)\n"), {"may_hide_fault": True}),
        (fenced(CODE) + fenced(TRACEBACK.rpartition("Runtime")[0]), {}),
        (fenced(CODE) + fenced("zsh: illegal hardware instruction  python\n"), {"crashes": True}),
        (fenced(CODE) + fenced("3\n") + "A clone fixes it:\n" + fenced("2\n"), {"output": ["3"]}),
        (fenced(CODE + "assert x.sum() == 2\n"), {"checks_itself": True}),
        (fenced("import torch\nassert torch.xpu.is_available()\nprint(torch.ones(1))\n"), {}),
        (fenced("print(torch.rand(1))  # 0.5\n"), {"output": ["0.5"], "varies": True}),
    ],
)
def test_the_symptom_is_what_the_report_saw_and_not_what_it_wished_for(body, symptom):
    assert script_in(body).symptom.stored() == symptom


PIECES = [
    *(CODE, TRACEBACK, "```", "```python\n", "\n", "    ", ">>> ", "... ", "In [1]: ", "# ", "\\"),
    *("(", ")", '"', "'''", "é = 1; ", "torch.ones(1)", "def f():\n", "class A:\n", "return 1\n"),
    *("python -c ", "cat <<EOF\n", "EOF\n", "python a.py", "tensor(1.)", "Output:\n", "\x0c", "\0"),
    *("from __future__ import annotations\n", "def test_a(self): pass\n", "\u2028", "`", "*x"),
]


def test_any_text_gives_a_script_with_its_file_or_none():
    chance = random.Random(1)
    for _ in range(400):
        script = script_in(body := "".join(chance.choices(PIECES, k=chance.randrange(14))))
        assert script is None or script.files[script.name].strip(), body
