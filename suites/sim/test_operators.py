"""Device tests as PyTorch writes them. Without a card, torch generates none of them."""

import torch
from torch.testing._internal.common_device_type import dtypes, instantiate_device_type_tests
from torch.testing._internal.common_utils import TestCase, parametrize


class TestOperators(TestCase):
    @dtypes(torch.float32, torch.float64)
    @parametrize("name", ["abs", "cos", "exp", "neg", "sigmoid", "sum", "tanh"])
    def test_agrees_with_the_cpu(self, device, dtype, name):
        values, operator = torch.linspace(-2, 2, 50, dtype=dtype), getattr(torch, name)
        self.assertEqual(operator(values.to(device)).cpu(), operator(values))

    def test_histc_has_no_kernel(self, device):
        self.assertEqual(torch.ones(4, device=device).histc(2).sum().item(), 4)


instantiate_device_type_tests(TestOperators, globals(), only_for="sim")
