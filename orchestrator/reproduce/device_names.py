"""The devices that a script or a command names, and how to name another one instead."""

import re
from collections.abc import Sequence

from orchestrator.model.backend import ACCELERATORS

_NAMED = re.compile(rf"(?<![^\W_])({ACCELERATORS}|accelerator)(?![^\W_])|\b(nccl|triton)\b")
_IN_TORCH_CPU = (
    "is_available|synchronize|device_count|current_device|set_device|[Ss]tream|Event|amp"
)
_COLLECTIVES = {"cpu": "gloo", "cuda": "nccl", "xpu": "xccl", "npu": "hccl"}
DEVICE_OPTIONS = ("-d", "--device", "--devices")


def device_of(backend: str) -> str:
    """As torch spells it."""
    return "cuda" if backend == "rocm" else backend


def devices_in(text: str) -> list[str]:
    """Besides the CPU. `accelerator` is whichever the machine has."""
    return list(dict.fromkeys(named or "accelerator" for named, _ in _NAMED.findall(text)))


def without_comments(text: str) -> str:
    return re.sub(r"#.*", "", text)


def script_on(backend: str, text: str) -> str:
    """If the script names an accelerator, what it does on the CPU is for comparison, and stays."""
    new, code = device_of(backend), without_comments(text)
    old = ACCELERATORS if re.search(rf"[.\"'](?:{ACCELERATORS})\b", code) else "cpu"
    if old == "cpu" and not re.search(r"(?<!map_location=)[\"']cpu\b", code):
        default = f'import torch\n\ntorch.set_default_device("{new}")\n'
        is_needless = new == "cpu" or "accelerator" in code
        start = max((each.end() for each in re.finditer(r"from __future__ .*\n", text)), default=0)
        return text if is_needless else text[:start] + default + text[start:]
    if old != "cpu" and new in devices_in(code):
        # It compares two accelerators, so the CPU takes the place of the other one.
        old, new = "|".join(name for name in ACCELERATORS.split("|") if name != new), "cpu"
    text = re.sub(rf"(?<=\.is_)(?:{old})\b", new, text)
    text = re.sub(rf"(?<=[\"'])(?:{old})(?=[\"']|:[\d{{%\"'])", new, text)
    if old == "cpu":
        return text
    text = re.sub(
        rf"\btorch\.backends\.(?:{old})\.is_(?:available|built)", f"torch.{new}.is_available", text
    )
    library = _COLLECTIVES.get(device_of(backend), "gloo")
    text = re.sub(r"(?<=[\"'])(?:nccl|xccl|hccl)(?=[\"'])", library, text)
    text = re.sub(
        rf"(?<!torch)\.(?:{old})\((?:\d*\)|(?=\w+=))", lambda call: _move(new, call[0]), text
    )
    if backend != "npu":
        text = re.sub(r"(?m)^( *)((?:import|from) torch_npu\b.*)", r"\1pass  # \2", text)
    if new != "cpu":
        return re.sub(rf"(?<=\btorch\.)(?:{old})(?=\.)|(?<=\.)(?:{old})(?=\()", new, text)
    # torch.cpu has only some of an accelerator's functions.
    text = re.sub(rf"(?<=\btorch\.)(?:{old})(?=\.(?:{_IN_TORCH_CPU})\b)", "cpu", text)
    text = re.sub(rf"\btorch\.(?:{old})\.manual_seed(?:_all)?\b", "torch.manual_seed", text)
    text = re.sub(rf"\btorch\.(?:{old})\.(?:empty_cache|reset_peak_memory_stats)\(\)", "None", text)
    text = re.sub(rf"\btorch\.(?:{old})\.get_device_name\([^()]*\)", "str()", text)
    return re.sub(rf"(?<!torch)\.(?:{old})\((?:[^()]|\(\))*\)", '.to("cpu")', text)


def _move(new: str, call: str) -> str:
    return f'.to("{new}")' if call.endswith(")") else f'.to("{new}", '


def arguments_on(backend: str, words: Sequence[str]) -> list[str]:
    """For `-d xpu` and `--device=cuda:0`."""
    changed = []
    for before, word in zip(["", *words], words, strict=False):
        option, is_joined, _ = word.partition("=")
        if is_joined and option in DEVICE_OPTIONS:
            word = f"{option}={device_of(backend)}"
        elif before in DEVICE_OPTIONS and re.fullmatch(rf"(?:{ACCELERATORS}|cpu)(?::\d+)?", word):
            word = device_of(backend)
        changed.append(word)
    return changed
