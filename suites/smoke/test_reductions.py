"""Reductions against NumPy, which computes the reference in double precision."""

import numpy as np
import pytest
import torch

FLOATS = ["float32", "float64"]
COMPLEX = ["complex64", "complex128"]
TOLERANCES = {"float32": 2e-5, "complex64": 2e-5, "float64": 1e-12, "complex128": 1e-12}
LAYOUTS = {
    "contiguous": lambda tensor: tensor,
    "transposed": lambda tensor: tensor.transpose(0, 2),
    "expanded": lambda tensor: tensor[:, :1].expand(tensor.shape),
    "duplicates": lambda tensor: tensor[:, :2, :3].repeat(1, 3, 13),
}
REDUCTIONS = {
    "sum": (torch.sum, np.sum),
    "mean": (torch.mean, np.mean),
    "prod": (torch.prod, np.prod),
    "var": (torch.var, lambda array, axis: np.var(array, axis, ddof=1)),
    "std": (torch.std, lambda array, axis: np.std(array, axis, ddof=1)),
}
ORDERED = {
    "amax": (torch.amax, np.max),
    "amin": (torch.amin, np.min),
    "argmax": (torch.argmax, np.argmax),
    "argmin": (torch.argmin, np.argmin),
}
layouts = pytest.mark.parametrize("layout", LAYOUTS)
dims = pytest.mark.parametrize("dim", [None, 0, 1, 2], ids=["all", "dim0", "dim1", "dim2"])


def sample(dtype):
    """Near 1, so that sums do not cancel and products neither vanish nor overflow.

    The last length is no multiple of a vector's, so that the remainder loop runs too.
    """
    random = np.random.default_rng(0)
    values = random.uniform(0.7, 1.35, (3, 5, 37))
    if dtype in COMPLEX:
        values = values * np.exp(1j * random.uniform(-0.5, 0.5, values.shape))
    return torch.from_numpy(values.astype(dtype))


def both(reduction, dtype, layout, dim, on_device):
    ours, reference = reduction
    tensor = sample(dtype)
    actual = LAYOUTS[layout](on_device(tensor))
    actual = ours(actual) if dim is None else ours(actual, dim)
    wide = LAYOUTS[layout](tensor).numpy().astype("complex128" if dtype in COMPLEX else "float64")
    return actual.cpu(), torch.from_numpy(np.array(reference(wide, dim)))


@dims
@layouts
@pytest.mark.parametrize("dtype", FLOATS + COMPLEX)
@pytest.mark.parametrize("name", REDUCTIONS)
def test_arithmetic(name, dtype, layout, dim, on_device):
    actual, expected = both(REDUCTIONS[name], dtype, layout, dim, on_device)
    tolerance = TOLERANCES[dtype]
    # A spread can be exactly zero, and a product's error grows with its length.
    atol = tolerance if name in ("var", "std") else 0
    rtol = tolerance * (5 if name == "prod" else 1)
    torch.testing.assert_close(actual, expected, rtol=rtol, atol=atol, check_dtype=False)


@dims
@layouts
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ORDERED)
def test_extremes(name, dtype, layout, dim, on_device):
    """Exact. Among equal values, both libraries promise the first index."""
    actual, expected = both(ORDERED[name], dtype, layout, dim, on_device)
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, check_dtype=False)
