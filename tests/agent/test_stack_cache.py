"""The cached stacks are exactly those that Python gives."""

import inspect
import sys
import traceback

import pytest

from orchestrator.agent import stack_cache
from support.project import TORCH

READERS = {
    "format_stack": (stack_cache.format_stack, traceback.format_stack),
    "stack": (stack_cache.stack, inspect.stack),
}
RECURSES = "def read(readers, depth):\n    return read(readers, depth - 1) if depth else [each() for each in readers]  # {}\n"


def comparable(stack):
    return [
        each if isinstance(each, str) else (*each, getattr(each, "positions", None))
        for each in stack
    ]


def function_from(path, comment):
    path.write_text(RECURSES.format(comment))
    exec(compile(path.read_text(), str(path), "exec"), names := {})
    return names["read"]


@pytest.mark.parametrize("readers", READERS.values(), ids=READERS)
def test_values_are_pythons_own_through_recursion_edits_and_limits(readers, tmp_path, monkeypatch):
    read = function_from(tmp_path / "a.py", "first")
    twin = function_from(tmp_path / "b.py", "first")
    changes = [
        lambda: None,
        lambda: None,
        lambda: (tmp_path / "a.py").write_text(RECURSES.format("edited since")),
        (tmp_path / "a.py").unlink,
        lambda: (tmp_path / "a.py").write_text(RECURSES.format("back again")),
        lambda: monkeypatch.setattr(sys, "tracebacklimit", 2, raising=False),
    ]
    for change in changes:
        change()
        for function, depth in ((read, 0), (read, 9), (twin, 0)):
            cached, plain = function(readers, depth)
            assert comparable(cached) == comparable(plain)
            if not isinstance(cached[0], str) and cached[0].code_context:
                cached[0].code_context.clear()
            cached.clear()  # a caller may change what it gets


def test_the_cache_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(stack_cache, "MAX_STACKS", 5)
    read = function_from(tmp_path / "a.py", "")
    for depth in range(20):
        read([stack_cache.format_stack], depth)
    assert 0 < len(stack_cache._texts._entries) <= 5


@pytest.mark.slow
def test_torch_and_dynamo_see_what_they_see_under_plain_pytest(project, torch_python):
    project.write(
        "t/test_a.py",
        """
        import os, traceback, torch
        from torch.testing._internal.common_utils import TestCase, extract_test_fn

        class TestStacks(TestCase):
            def test_the_key_decides(self):
                self.assertEqual(torch.cuda.traceback is not traceback, os.environ["CACHED"] == "1")

            def test_a_queued_seed_has_its_callers_stack(self):
                for _ in range(2):
                    here = torch.cuda.manual_seed_all(1) or traceback.format_stack()
                    self.assertEqual(torch.cuda._lazy_seed_tracker.manual_seed_all_cb[1][:-2], here)
                    self.assertEqual(extract_test_fn().__name__, self._testMethodName)

            def test_dynamo_traces_as_ever(self):
                def seeded(x):
                    torch.manual_seed(3)
                    return x + torch.rand(2), len(traceback.format_stack()) > 0
                self.assertEqual(torch.compile(seeded, backend="eager")(torch.ones(2)), seeded(torch.ones(2)))
        """,
    )
    suites = {
        "on": {"dir": "t", "env": {"CACHED": 1}},
        "off": {"dir": "t", "env": {"CACHED": 0}, "cache_stacks": False},
    }
    project.write("m.yaml", {"environments": {"e": TORCH}, "suites": suites})
    ran = project.run()
    assert (ran.code, len(ran.results)) == (0, 6), ran
