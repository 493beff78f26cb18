"""The project's own model job on real torch, with a planted wrong result and a planted slowdown."""

import pytest
import yaml

from support.project import ROOT, TORCH

pytestmark = pytest.mark.slow
SUITE = ROOT / "suites" / "models"
FUSED = "return x * torch.rsqrt("


def test_a_slowdown_is_found_and_a_wrong_result_is_found_and_bisected(project, repo, torch_python):
    files = {path.name: path.read_text() for path in SUITE.glob("*.*")}
    code = files["models.py"]
    assert FUSED in code
    # Only the compiled path is changed. The sleep makes it 100 times slower, which no load does.
    slow = code.replace(FUSED, "x = wait(x)\n        " + FUSED)
    slow += "\nimport time\nwait = torch.compiler.disable(lambda x: time.sleep(0.3) or x)\n"
    wrong = slow.replace(FUSED, "return 2 * x * torch.rsqrt(")
    commits = [repo.commit(files | {"models.py": each}) for each in (code, slow, wrong)]

    matrix = yaml.safe_load((ROOT / "matrices" / "models.yaml").read_text())
    matrix["environments"] = {"cpu": {**TORCH, "sources": {"lib": {"url": str(repo.path)}}}}
    for suite in matrix["suites"].values():
        suite |= {"source": "lib", "dir": ".", "tests_from": "{source}/expected.csv"}
        suite["args"] = [*suite["args"], "--backend", "eager", "--repeat", "3"]
    matrix["suites"]["accuracy"]["expectations"] = "{source}/expected.csv"
    matrix["suites"]["performance"]["metrics"] = {
        "abs_latency": {"better": "lower", "tolerance": "500%"}
    }
    project.write("m.yaml", matrix)

    test, only = "Attention[float32]", ("-k", "Attention and float32")
    good = project.run("--commit", f"lib={commits[0]}", "--suite", "performance", *only)
    assert (good.code, len(good.results)) == (0, 1), good
    bad = project.run("--baseline", good.folder, *only)
    found = {(each["suite"], each["id"], each["verdict"], each["cause"]) for each in bad.results}
    assert found == {
        ("accuracy", test, "new", "accuracy"),
        ("performance", test, "new", "performance"),
    }, bad

    # Each try imports dynamo, so `bisect --metric` is tested on a quicker script.
    ends = ("--source", "lib", "--good", commits[0], "--bad", "main")
    ran = project.call("bisect", "m.yaml", *ends, "--test", test, "--suite", "accuracy", "--json")
    assert ran.lines[-1] == {"pin": "lib", "culprit": commits[2]}, ran
