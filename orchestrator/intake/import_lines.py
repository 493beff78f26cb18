"""The imports that a report leaves out, because every reader of PyTorch code knows them."""

import ast
from collections.abc import Iterable

from orchestrator.intake.python_code import PythonCode

_MODULES = """torch numpy torchvision torch_npu triton pytest unittest copy functools gc io itertools
math os pickle random sys tempfile time warnings"""
_USUAL = PythonCode(f"""
import {", ".join(_MODULES.split())}
import numpy as np, torch.nn.functional as F, torch.distributed as dist, triton.language as tl
from functools import partial
from typing import Any, Dict, List, Optional, Tuple
from torch import Tensor, nn, optim
from torch._dynamo.exc import Unsupported
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.export import Dim, export
from torch.func import jvp, vmap
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.utils.data import DataLoader
from torch.testing._internal.common_utils import TestCase, run_tests
""")
_NOT_LOADED_BY_TORCH = ("torch._dynamo.testing", "torch.utils.checkpoint", "torch.utils.benchmark")


def import_lines(snippets: Iterable[PythonCode]) -> dict[str, str]:
    """The line that gives each name. One of the snippets' own beats the usual one."""
    lines = {}
    for statement in (each for code in (_USUAL, *snippets) for each in code.imports):
        start = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
        for alias in statement.names:
            name = alias.asname or alias.name.partition(".")[0]
            lines[name] = f"{start}import {ast.unparse(alias)}"
    return lines


def submodule_imports(code: PythonCode) -> list[str]:
    """For code that leaves `import torch` out, and so these too."""
    used = (name for name in _NOT_LOADED_BY_TORCH if f"{name}." in code.text)
    return [f"import {name}" for name in used if "torch" in code.undefined]
