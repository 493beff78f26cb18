"""`log` is within 1 ulp of the true value for every float32 in [1, 2)."""

import numpy as np
import pytest
import torch

PARTS = 16
BITS_OF_ONE, COUNT = 0x3F800000, 2**23


@pytest.mark.parametrize("part", range(PARTS))
def test_log_within_one_ulp(part, on_device):
    first = BITS_OF_ONE + part * COUNT // PARTS
    inputs = np.arange(first, first + COUNT // PARTS, dtype=np.int32).view(np.float32)
    actual = torch.log(on_device(torch.from_numpy(inputs))).cpu().numpy()
    exact = np.log(inputs.astype(np.float64))
    errors = np.abs(actual - exact) / np.spacing(exact.astype(np.float32))
    worst = errors.argmax()
    assert errors[worst] <= 1, (
        f"Scalars are not close! log({inputs[worst]}) is off by {errors[worst]:.2f} ulp"
    )
