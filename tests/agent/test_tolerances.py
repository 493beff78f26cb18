"""Tolerances, on PyTorch's own TestCase."""

import pytest

from support.project import Project

pytestmark = pytest.mark.slow

DEVICE = """
    class ToyTestBase(DeviceTypeTestBase):
        device_type = "toy"
        precision = 1e-4  # as DIPU's, it hides torch's property

        @classmethod
        def get_primary_device(cls):
            return "cpu"

    TEST_CLASS = ToyTestBase
"""
TESTS = """
    import unittest
    import torch
    from torch.testing._internal.common_device_type import (
        dtypes, instantiate_device_type_tests, precisionOverride,
    )
    from torch.testing._internal.common_utils import TestCase

    def off_by(error, dtype=torch.float32, size=1):
        return torch.tensor([size + error, 2], dtype=dtype), torch.tensor([size, 2], dtype=dtype)

    class TestPlain(TestCase):
        def test_a_loosened(self): self.assertEqual(*off_by(0.003))
        def test_b_after_it(self): self.assertEqual(*off_by(0.003))
        def test_too_far(self): self.assertEqual(*off_by(0.3))
        def test_relative(self): self.assertEqual(*off_by(3, size=1000))
        def test_explicit(self): self.assertEqual(*off_by(0.003), atol=0, rtol=0)
        def test_already_looser(self): self.assertEqual(*off_by(0.3), atol=0.5, rtol=0)
        def test_unequal(self): self.assertNotEqual(*off_by(0.003))

    class TestForeign(unittest.TestCase):
        precision = 3
        def test_digits(self): self.assertAlmostEqual(1, 1.0001, self.precision)

    class TestOps(TestCase):
        @precisionOverride({torch.float32: 1e-6})
        @dtypes(torch.float32)
        def test_a_decorated(self, device, dtype): self.assertEqual(*off_by(0.003))

        def test_b_after_it(self, device): self.assertEqual(*off_by(0.003))

        @precisionOverride({torch.float32: 0.5})
        @dtypes(torch.float32)
        def test_c_looser(self, device, dtype): self.assertEqual(*off_by(0.3))

        @dtypes(torch.float32, torch.float64, torch.float16)
        def test_pow(self, device, dtype): self.assertEqual(*off_by(0.01, dtype))

    instantiate_device_type_tests(TestOps, globals())
"""
RULES = """
    rules:
      - tests: ["*_a_*", "*too_far", "*explicit", "*looser*", "*unequal", "*digits"]
        tolerance: {atol: 0.004}
      - {tests: "*relative", tolerance: {rtol: 0.004}}
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory, shared_cache, torch_python):
    project = Project(tmp_path_factory.mktemp("tolerances") / "project", shared_cache)
    project.write("t/test_ops.py", TESTS)
    project.write("t/toy_device.py", DEVICE)
    project.write("known.yaml", RULES)
    project.write(
        "config.py", "TEST_PRECISIONS = {'test_pow': 0.02, 'test_pow_toy_float64': 0.001}"
    )
    suite = {
        "expectations": ["known.yaml", "config.py"],
        "env": {"TORCH_TEST_DEVICES": "toy_device.py"},
    }
    project.matrix({"kind": "existing", "interpreter": torch_python}, suite)
    return project.run("--workers", "1").by_name()


def test_a_tolerance_loosens_its_own_tests_and_tightens_none(results):
    assert len(results) == 20
    assert {name for name, each in results.items() if each["outcome"] != "passed"} == {
        "TestPlain::test_b_after_it",
        "TestPlain::test_too_far",
        "TestOpsCPU::test_b_after_it_cpu",
        "TestOpsTOY::test_b_after_it_toy",
        "TestOpsCPU::test_pow_cpu_float16",
        "TestOpsTOY::test_pow_toy_float16",
        "TestOpsTOY::test_pow_toy_float64",
    }


def test_the_result_shows_a_tolerance_only_where_it_was_applied(results):
    shown = {name: (each["rule"], each.get("tolerance")) for name, each in results.items()}
    assert shown["TestPlain::test_a_loosened"] == ("known.yaml:2", {"atol": 0.004})
    assert shown["TestOpsTOY::test_pow_toy_float32"] == (
        "config.py:1",
        {"atol": 0.02, "rtol": 0.02},
    )
    assert shown["TestForeign::test_digits"] == (None, None)


def test_a_real_mismatch_has_its_numbers_and_the_tolerance_that_would_pass(results):
    failed = results["TestPlain::test_too_far"]
    numbers = {"abs": 0.3, "rel": 0.3, "atol": 0.004, "rtol": 1.3e-6, "elements": 1, "total": 2}
    assert failed["cause"] == "accuracy"
    assert failed["mismatch"] == pytest.approx(numbers)
    assert failed["passing_tolerance"] == {"atol": 0.3, "rtol": 0.3}
