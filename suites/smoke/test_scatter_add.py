"""In deterministic mode, `scatter_add` gives the right sums, and the same bits every time."""

import numpy as np
import pytest
import torch


@pytest.fixture(autouse=True)
def deterministic_mode():
    was_on = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(was_on)


@pytest.mark.parametrize("bins", [1, 7, 1000])
@pytest.mark.parametrize(
    ("shape", "dim"),
    [((50_000,), 0), ((2000, 33), 0), ((33, 2000), 1)],
    ids=["flat", "rows", "columns"],
)
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_scatter_add(dtype, shape, dim, bins, on_device):
    random = np.random.default_rng(0)
    source, index = random.uniform(1, 10, shape).astype(dtype), random.integers(0, bins, shape)
    expected = np.zeros([bins if axis == dim else size for axis, size in enumerate(shape)])
    positions = list(np.indices(shape))
    positions[dim] = index
    np.add.at(expected, tuple(positions), source)

    zeros, index, source = (
        on_device(torch.from_numpy(each))
        for each in (np.zeros_like(expected, dtype), index, source)
    )
    first, *others = (zeros.scatter_add(dim, index, source).cpu() for _ in range(5))

    assert all(torch.equal(first, other) for other in others)
    rtol = {"float32": 1e-4, "float64": 1e-12, "int64": 0}[dtype]
    torch.testing.assert_close(first.double(), torch.from_numpy(expected), rtol=rtol, atol=0)
