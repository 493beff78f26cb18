"""Plans the benchmark of a bug report as a model job."""

from orchestrator.model.cell import WORKSPACE
from orchestrator.model.facts import Facts
from orchestrator.reproduce import ecosystem
from orchestrator.reproduce.device_names import DEVICE_OPTIONS, device_of, devices_in
from orchestrator.reproduce.workload import Workload
from orchestrator.system.text import first_names

_FOLDER = "benchmarks/dynamo"
_COMMON = ("numpy", "pandas", "psutil", "pyyaml", "scipy", "tqdm")
_PACKAGES = {
    "huggingface": ("transformers",),
    "timm_models": ("timm", "torchvision"),
    "torchbench": ("torchvision", "torchaudio"),
}
_SECONDS = 10_800


def benchmark_workload(facts: Facts) -> Workload:
    """Of those models that have the first one's arguments."""
    first = facts.benchmarks[0]
    program, arguments = first.program, [*first.arguments]
    together = [
        e for e in facts.benchmarks if (e.program, e.arguments) == (program, first.arguments)
    ]
    models = [each.model for each in together if each.model]
    if not any(each.partition("=")[0] in DEVICE_OPTIONS for each in arguments):
        arguments += ["-d", device_of(facts.backend or "cpu")]
    arguments += ["--only", "{test}"] if models else []
    suite = {
        "runner": "command",
        "source": "pytorch",
        "dir": f"{WORKSPACE}/pytorch",
        "tests": models,
        "command": [
            "python",
            f"{_FOLDER}/{program}.py",
            *arguments,
            "--output",
            "{out}/result.csv",
        ],
        "csv": {"file": "{out}/result.csv", "status": "accuracy"},
        "timeout": _SECONDS,
    }
    if "--accuracy" not in arguments:
        suite["csv"] = {"file": "{out}/result.csv"}
        suite["metrics"] = {"abs_latency": {"better": "lower"}, "speedup": {"better": "higher"}}
    workload = Workload(
        suite,
        models,
        sources={"pytorch": {"url": ecosystem.REPOSITORIES["pytorch"], "sparse": [_FOLDER]}},
        packages=[*_COMMON, *_PACKAGES[program]],
        always_needs_consent=True,
    )
    if (used := devices_in(" ".join(arguments))) and device_of(facts.backend or "") not in used:
        workload.backend = used[0] if used[0] != "accelerator" else None
    if others := [each.model for each in facts.benchmarks if each not in together]:
        workload.assumed.append(
            "these models are left out, because their arguments differ from the first model's: "
            f"{first_names(list(dict.fromkeys(others)), 10)} (--test MODEL chooses one)"
        )
    if program == "torchbench":
        # torchbench.py looks for this folder beside PyTorch's.
        url = "https://github.com/pytorch/benchmark"
        workload.sources["torchbench"] = {"url": url, "path": "torchbench"}
        workload.requirements.append(f"{WORKSPACE}/torchbench/requirements.txt")
        workload.needs.append(
            "the data and packages that TorchBench's install.py adds for some models"
            " (use --interpreter with an environment that has them)"
        )
    return workload
