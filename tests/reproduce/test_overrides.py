"""Moving a reproducer to another back end."""

from orchestrator.reproduce.overrides import Overrides, retargeted
from support.reproducers import reproducer


def test_retargeting_moves_names_index_and_triton():
    index = "https://download.pytorch.org/whl/test/"
    pins = {
        "backend": "xpu",
        "torch": {"version": "2.8.0+xpu", "index": f"{index}xpu"},
        "triton": "triton-xpu",
    }
    tests = ["test_xpu.py::TestXPU::test_xpulse_xpu_int8", "test_xpu.py::TestXPU"]
    old = reproducer({"environment": pins, "top": {"tests": tests}})
    new, _ = retargeted(old, Overrides(backend="cpu"))
    assert new.tests == ["test_xpu.py::TestCPU::test_xpulse_cpu_int8", "test_xpu.py::TestCPU"]
    assert (new.environment.torch.stored(), new.environment.triton) == (
        {"version": "2.8.0", "index": f"{index}cpu"},
        None,
    )
