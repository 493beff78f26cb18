"""`--backend` on a script and on a command."""

import pytest

from orchestrator.reproduce.device_names import arguments_on, script_on


@pytest.mark.parametrize(
    ("backend", "before", "after"),
    [
        ("cpu", "f(device='cuda:0').cuda().cpu()", "f(device='cpu:0').to(\"cpu\").cpu()"),
        ("xpu", 'x.cuda(non_blocking=True), "cpu"', 'x.to("xpu", non_blocking=True), "cpu"'),
        ("xpu", "x.cuda(rank)", "x.xpu(rank)"),
        (
            "rocm",
            'torch.xpu.empty_cache(); f"xpu:{rank}"',
            'torch.cuda.empty_cache(); f"cuda:{rank}"',
        ),
        (
            "cpu",
            "torch.mps.synchronize(); torch.mps.empty_cache()",
            "torch.cpu.synchronize(); None",
        ),
        ("cpu", "torch.cuda.manual_seed_all(0)", "torch.manual_seed(0)"),
        ("cpu", "torch.backends.mps.is_available()", "torch.cpu.is_available()"),
        ("cpu", "init('nccl'); x.npu(rank)", "init('gloo'); x.to(\"cpu\")"),
        (
            "cpu",
            "x_cuda = f('cuda'); print('cuda result')",
            "x_cuda = f('cpu'); print('cuda result')",
        ),
        ("mps", 'd = "cpu"  # or "mps"', 'd = "mps"  # or "mps"'),
        ("xpu", "f('cuda') == f('xpu'); x.is_cuda", "f('cpu') == f('xpu'); x.is_cpu"),
        ("cpu", "torch.ones(1)", "torch.ones(1)"),
        ("xpu", "torch.ones(1)", 'import torch\n\ntorch.set_default_device("xpu")\ntorch.ones(1)'),
    ],
)
def test_a_script_gets_the_new_device_and_keeps_its_cpu_reference(backend, before, after):
    assert script_on(backend, before) == after


def test_only_the_value_of_a_device_option_changes():
    words = ["-d", "xpu", "--device=xpu", "--name", "xpu", "-d", "3"]
    assert arguments_on("cpu", words) == ["-d", "cpu", "--device=cpu", *words[3:]]
