"""The check that torch computes on a device."""

import subprocess

import pytest

from orchestrator.model.environment import AGENT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("device", "code"), [("cpu", 0), ("mps", 1), ("nothing", 1)])
def test_only_a_device_that_computes_passes(torch_python, device, code):
    answer = subprocess.run([torch_python, AGENT, "devices", device, "300"], capture_output=True)
    assert answer.returncode == code, answer.stderr
    assert not code or device.encode() in answer.stderr.splitlines()[-1]
