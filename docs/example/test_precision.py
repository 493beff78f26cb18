"""Every operator against its own float64 result, with none of the usual allowances.

It tries dtypes that an operator does not claim to support, and holds all to the default tolerance,
so it fails in the ways that a young back end does.
"""

from itertools import islice

import torch
from torch.testing._internal.common_device_type import (
    instantiate_device_type_tests,
    ops,
)
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_utils import TestCase
from torch.utils._pytree import tree_map_only

FAMILIES = ("nn.functional.", "linalg.", "special.", "fft.")
RANDOM = ("dropout", "rrelu", "fractional", "attention")
OPERATORS = [
    op
    for op in op_db
    if op.name.startswith(FAMILIES)
    and torch.float64 in op.supported_dtypes("cpu")
    and not any(word in op.name for word in RANDOM)
]


def cast(values, old, new):
    return tree_map_only(torch.Tensor, lambda x: x.to(new) if x.dtype == old else x, values)


class TestPrecision(TestCase):
    @ops(OPERATORS, dtypes=[torch.float32, torch.float16, torch.bfloat16])
    def test_close(self, device, dtype, op):
        for sample in islice(op.sample_inputs(device, torch.float64), 8):
            args, kwargs = cast(((sample.input, *sample.args), sample.kwargs), torch.float64, dtype)
            wide_args, wide_kwargs = cast((args, kwargs), dtype, torch.float64)
            actual, expected = op(*args, **kwargs), op(*wide_args, **wide_kwargs)
            if isinstance(actual, torch.Tensor):
                torch.testing.assert_close(actual, expected.to(actual.dtype), equal_nan=True)


instantiate_device_type_tests(TestPrecision, globals())
