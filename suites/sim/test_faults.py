"""What devices do in a real night. Only the two tests that cause a fault should fail."""

import os
import time

import pytest
import torch

DYING_CARD = "2"


@pytest.fixture(autouse=True)
def working_device():
    """As many real suites do, these tests skip themselves when the device does not answer."""
    if os.environ["SIM_VISIBLE_DEVICES"] == DYING_CARD:
        torch.sim.synchronize()
        torch.sim.lose_device(for_good=True)
    try:
        torch.sim.synchronize()
    except RuntimeError:
        pytest.skip("the device does not answer")


def test_leaves_a_sticky_error():
    torch.sim.lose_device()
    torch.sim.synchronize()


def test_aborts_in_the_driver():
    os.abort()


@pytest.mark.parametrize("size", range(1, 61))
def test_sum(size):
    time.sleep(0.2)
    assert torch.ones(size, device="sim").sum().item() == size
