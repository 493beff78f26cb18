"""SMOKE_DEVICE names the torch device to test. The default is the CPU."""

import os

import pytest
import torch


@pytest.fixture
def device():
    return torch.device(os.environ.get("SMOKE_DEVICE", "cpu"))


@pytest.fixture
def on_device(device):
    """Moves a tensor to the device. Some devices have no 64-bit floats, and skip those tests."""

    def move(tensor):
        if tensor.dtype in (torch.float64, torch.complex128) and not _has_float64(device):
            pytest.skip(f"{device} has no float64")
        return tensor.to(device)

    return move


def _has_float64(device):
    if device.type == "xpu":
        return torch.xpu.get_device_properties(device).has_fp64
    return device.type != "mps"
