"""Plans the script of a bug report."""

import re
import sys

from packaging.utils import canonicalize_name

from orchestrator.model.facts import Facts, ReportedScript
from orchestrator.model.reproducer import PACKED
from orchestrator.reproduce import ecosystem
from orchestrator.reproduce.device_names import device_of, devices_in, script_on, without_comments
from orchestrator.reproduce.overrides import Stored, package_name
from orchestrator.reproduce.workload import Workload

_COME_WITH_TORCH = ("torch", "functorch", "torchgen", "triton", "sympy", "typing_extensions")
_SECONDS_OF_A_HANG = 60
_LOADS = re.compile(r"\.load\([\"']([^\"'\n]{1,200}\.\w{2,11})[\"']")
_ASKS_FOR_A_DEVICE = re.compile(r"(?:[\"']\w+:[\"'], )?torch\.(?:backends\.)?\w+\.is_available\(\)")
_ANY_DEVICE = re.compile(r"device(?:_map)? ?= ?(?![ \"']*cpu|torch\.device\([\"']cpu|\w+\.device)")


def script_workload(script: ReportedScript, facts: Facts) -> Workload:
    text = script.files[script.name]
    suite: Stored = {
        "runner": "script",
        "dir": PACKED,
        "tests": [script.name],
        "command": [each.replace(script.name, "{test}") for each in script.command],
        "symptom": script.symptom.stored(),
    }
    if script.symptom.hangs and "compile" not in text:
        suite["timeout"] = _SECONDS_OF_A_HANG
    workload = Workload(suite, [script.name], files=script.files, always_needs_consent=True)
    workload.assumed += script.changes
    if script.undefined:
        workload.needs.append(
            f"definitions of these names, which the script uses: {', '.join(script.undefined)}"
        )
    workload.needs += [f"the file {name}, which the script loads" for name in _inputs(text)]
    _choose_backend(workload, "\n".join([*script.files.values(), *script.command]), facts)
    _add_packages(workload, script, facts)
    return workload


def _inputs(text: str) -> list[str]:
    """The files that it loads, and has not written itself."""
    return [name for name in _LOADS.findall(text) if text.count(name) == 1]


def _choose_backend(workload: Workload, text: str, facts: Facts) -> None:
    """A report describes its author's machine, which may have a GPU that the script never uses."""
    code = without_comments(text)
    used, device = devices_in(_ASKS_FOR_A_DEVICE.sub("", code)), device_of(facts.backend or "")
    is_optional = facts.backend == "cpu" and _ASKS_FOR_A_DEVICE.search(code)
    if device in used and not _ASKS_FOR_A_DEVICE.search(code):
        files = {name: script_on(device, own) for name, own in workload.files.items()}
        if {*used} - {device, "accelerator"} and files != workload.files:
            workload.files = files
            workload.assumed.append(
                f"the script's devices other than {device} are replaced with the CPU"
            )
    if device in used or is_optional:
        return
    if len(used) == 1 and used != ["accelerator"]:
        workload.backend = used[0]
    elif not used and device in devices_in(text) and re.search(r"[\"']cpu\b", code):
        workload.assumed.append(
            f"the script names {device} only in a comment (--backend {facts.backend} makes the script use that device)"
        )
    elif _ANY_DEVICE.search(code) or _inputs(code):  # a saved tensor brings its device
        return
    elif not used and device in ("cuda", "xpu", "mps"):
        workload.backend = "cpu"
        workload.assumed.append(f"the script uses no {facts.backend} device, so it runs on the CPU")


def _add_packages(workload: Workload, script: ReportedScript, facts: Facts) -> None:
    """A module of the author's own must not fetch a stranger's package that has its name."""
    installed = {*map(canonicalize_name, facts.packages), *map(package_name, facts.installs)}
    is_old = re.match(r"1\.|2\.[012](?!\d)", facts.torch or "")
    workload.packages += [
        "numpy<2" if is_old else "numpy",
        *(["pytest"] if "pytest" in script.command else []),
    ]
    if any(name.startswith("torch.testing._internal") for name in script.modules):
        workload.packages += ["expecttest", "hypothesis"]
    for module in dict.fromkeys(name.partition(".")[0] for name in script.modules):
        if module in sys.stdlib_module_names or module in _COME_WITH_TORCH:
            continue
        package = ecosystem.package_of(module)
        if package or canonicalize_name(module) in installed:
            workload.packages.append(package or canonicalize_name(module))
        else:
            workload.needs.append(
                f"the module {module}, which the script imports (add it with --package)"
            )
