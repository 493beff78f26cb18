"""`init`: a matrix to start from."""

import json
import shutil
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.errors import InputError, nearest
from orchestrator.hardware.backends import built_in_backends
from orchestrator.matrix.schema import matrix_schema
from orchestrator.pipeline.matrices import bundled_folder
from orchestrator.system.command_text import command
from orchestrator.system.files import write_text

app = typer.Typer()

_INDEXES = {
    "xpu": "https://download.pytorch.org/whl/xpu",
    "npu": "https://download.pytorch.org/whl/cpu",
}
_NEEDS = {
    "npu": "packages: [numpy, torch-npu]\n    activate: [/usr/local/Ascend/ascend-toolkit/set_env.sh]"
}
_STARTER = """\
# yaml-language-server: $schema=matrix.schema.json
version: 1

environments:
  {backend}:
    backend: {backend}
    torch:
      version: 2.13.0
      {index}
    {needs}
    env: {{SMOKE_DEVICE: {device}}}
    # sources:
    #   torch-xpu-ops: {{url: "https://github.com/intel/torch-xpu-ops", commit: main}}

# axes:
#   fallback: [off, on]

suites:
  smoke:
    dir: smoke
    preload: [torch]
    timeout: 300
  # op_regression:
  #   source: torch-xpu-ops
  #   dir: test/regressions
"""


@app.command(epilog="Example: orchestrate init xpu.yaml --backend xpu")
def init(
    path: Annotated[
        Path, typer.Argument(metavar="[MATRIX]", help="The matrix file to write.")
    ] = Path("matrix.yaml"),
    backend: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="The back end to test: cpu, xpu, cuda, rocm, mps or npu."
        ),
    ] = "cpu",
    index: Annotated[
        str | None, typer.Option(metavar="URL", help="The package index to install torch from.")
    ] = None,
) -> None:
    """Write a starter matrix file.

    The command also writes a JSON Schema for editors, and copies the smoke suite to the same
    folder.
    """
    written = _write_starter(path, backend, index)
    print(f"Wrote {written}. Next: {command(['orchestrate', 'run', str(written)])}")


def _write_starter(path: Path, backend: str, index: str | None) -> Path:
    backends = built_in_backends()
    if backend not in backends:
        raise InputError(f"--backend: there is no back end '{backend}'", nearest(backend, backends))
    if backend == "rocm" and not index:
        raise InputError(
            "--backend rocm needs --index, because each ROCm release has its own index",
            "For example, add --index https://download.pytorch.org/whl/rocm7.0.",
        )
    path = path / "matrix.yaml" if path.is_dir() else path
    if path.exists():
        raise InputError(f"{path} already exists", "Give another file name.")
    index = index or _INDEXES.get(backend)
    line = (
        f"index: {json.dumps(index)}"
        if index
        else "# index: https://download.pytorch.org/whl/cpu  # far smaller than the default"
    )
    write_text(
        path,
        _STARTER.format(
            backend=backend,
            index=line,
            needs=_NEEDS.get(backend, "packages: [numpy]"),
            device=backends[backend].torch_device or "cpu",
        ),
    )
    write_text(path.with_name("matrix.schema.json"), json.dumps(matrix_schema(), indent=1) + "\n")
    if not (suite := path.with_name("smoke")).exists():
        shutil.copytree(
            bundled_folder() / "suites" / "smoke",
            suite,
            ignore=shutil.ignore_patterns("__pycache__"),
        )
    return path
