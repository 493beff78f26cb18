"""Moving a reproducer to another back end, system or pin."""

import pytest

from orchestrator.errors import InputError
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


def moved(environment, **flags):
    old = reproducer({"environment": environment, "source": {"commit": "main"}})
    return retargeted(old, Overrides(**flags))[0].environment


@pytest.mark.parametrize(
    ("index", "nightly"),
    [
        (None, "https://download.pytorch.org/whl/nightly/xpu"),
        ("https://download.pytorch.org/whl/cpu", "https://download.pytorch.org/whl/nightly/cpu"),
        ("https://example.invalid/simple", "https://example.invalid/simple"),
    ],
)
def test_a_nightly_comes_from_the_nightly_index_with_its_own_triton(index, nightly):
    pins = {"backend": "xpu", "torch": {"version": "2.8.0", "index": index}, "triton": "triton-xpu"}
    new = moved(pins, torch="nightly")
    assert (new.torch.stored(), new.triton) == ({"version": "nightly", "index": nightly}, None)


def test_a_wheel_replaces_the_version_and_none_unsets_the_index():
    wheel = "https://example.invalid/torch-2.9.0-py3-none-any.whl"
    pins = {"torch": {"version": "2.8.0", "index": "https://example.invalid/simple"}}
    assert moved(pins, torch=wheel, index="none").torch.stored() == {"wheel": wheel}


def test_another_system_keeps_only_its_own_scripts_and_drops_the_driver():
    pins = {"os": "linux", "driver": ">=1", "activate": ["/opt/vars.sh", "C:/vars.BAT"]}
    new = moved(pins, os="windows")
    assert (new.os, new.activate, new.driver) == ("windows", ["C:/vars.BAT"], None)
    same = moved(pins, os="linux")
    assert (same.activate, same.driver) == (["/opt/vars.sh"], ">=1")


def test_a_source_gets_another_place_or_commit_and_a_wrong_name_is_refused():
    source = moved({}, sources={"p": "https://example.invalid/fork"}).sources["p"]
    assert (source.url, source.commit) == ("https://example.invalid/fork", "main")
    assert moved({}, commits={"p": "abc1234"}).sources["p"].commit == "abc1234"
    with pytest.raises(InputError, match="no source 'q'"):
        moved({}, commits={"q": "abc1234"})
