"""Probing the host, with stand-ins that print what the vendors' programs do."""

import os
import sys

import pytest

from orchestrator.hardware.host import HostProbe, bare_host, usable_cores
from orchestrator.pipeline.matrices import open_matrix
from orchestrator.system import this_machine


def test_a_mismatch_stops_a_cell_before_anything_is_fetched(project, cards):
    project.use_empty_cache()
    project.write("t/test_a.py", "def test_it(): pass")
    cards(driver=">=2", os="windows", kind="venv", interpreter=None)
    ran = project.run()
    assert ran.code == 3
    assert "os: wanted windows, found linux; driver: wanted >=2, found 1.2.3" in ran.stderr
    assert not (project.cache / "uv").exists()
    cards(driver=">=2")
    forced = project.run("--ignore-host")
    assert (
        forced.code,
        "ran with --ignore-host: driver: wanted" in (forced.folder / "summary.md").read_text(),
    ) == (0, True)


SYCL_LS = """[level_zero:gpu][level_zero:0] Intel(R) oneAPI Unified Runtime over Level-Zero, Intel(R) Arc(TM) B580 Graphics 20.1.0 [1.15.38308+1]
[opencl:cpu][opencl:0] Intel(R) OpenCL, 13th Gen Intel(R) Core(TM) i9 OpenCL 3.0 (Build 0) [2025.19.4.0.18_160000]"""
OLD_SYCL_LS = (
    "[ext_oneapi_level_zero:gpu:0] Intel(R) Level-Zero, Intel(R) Graphics [0x56a0] 1.3 [1.3.24595]"
)
LSPCI = """03:00.0 VGA compatible controller: Intel Corporation Battlemage G21 [Arc B580] (rev 01)
04:00.0 Audio device: Intel Corporation Device e2f7"""


@pytest.mark.parametrize(
    ("backend", "programs", "masks", "devices", "driver"),
    [
        (
            "cuda",
            {
                "nvidia-smi": "0, NVIDIA H100 80GB HBM3, 550.54.15\n1, NVIDIA H100 80GB HBM3, 550.54.15"
            },
            {"CUDA_VISIBLE_DEVICES": "1,7"},
            {"1": "NVIDIA H100 80GB HBM3"},
            ["550.54.15"],
        ),
        (
            "cuda",
            {"nvidia-smi": "0, NVIDIA L4, 550.54.15"},
            {"CUDA_VISIBLE_DEVICES": ""},
            {},
            ["550.54.15"],
        ),
        (
            "cuda",
            {
                "nvidia-smi": "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."
            },
            {},
            {},
            [],
        ),
        (
            "rocm",
            {
                "rocm-smi": "device,Card Series\ncard0,MI300X\ncard1,MI300X\ncard2,MI325X\nDriver version: 6.10.5"
            },
            {"ROCR_VISIBLE_DEVICES": "1,2", "HIP_VISIBLE_DEVICES": "1"},
            {"2": "MI325X"},
            ["6.10.5"],
        ),
        (
            "xpu",
            {
                "xpu-smi": 'Device ID,Device Name\n0,"Intel(R) Data Center GPU Max 1550"',
                "dpkg-query": "intel-opencl-icd\t26.18.38308.1-1~24.04\nlibze-intel-gpu1\t",
            },
            {"ZE_AFFINITY_MASK": "0.1"},
            {"0.1": "Intel(R) Data Center GPU Max 1550"},
            ["26.18.38308.1"],
        ),
        ("xpu", {"sycl-ls": OLD_SYCL_LS}, {}, {"0": "Intel(R) Graphics [0x56a0]"}, ["1.3.24595"]),
        ("xpu", {"lspci": LSPCI}, {}, {"0": "Intel Corporation Battlemage G21 [Arc B580]"}, []),
        (
            "xpu",
            {"sycl-ls": SYCL_LS},
            {"ZE_AFFINITY_MASK": ""},
            {"0": "Intel(R) Arc(TM) B580 Graphics"},
            ["1.15.38308+1"],
        ),
        (
            "xpu",
            {
                "clinfo": "Platform #0: Intel(R) OpenCL Graphics\n `-- Device #0: Intel(R) Graphics [0xe20b]"
            },
            {},
            {"0": "Intel(R) Graphics [0xe20b]"},
            [],
        ),
    ],
)
def test_probes_read_the_vendors_output(
    project, monkeypatch, backend, programs, masks, devices, driver
):
    for name, output in programs.items():
        project.write(f"bin/{name}", f"#!{sys.executable}\nprint({output!r})", executable=True)
    monkeypatch.setattr(os, "environ", {"PATH": str(project.path / "bin"), **masks})
    host, mismatches = HostProbe().inspect(
        open_matrix(project.matrix({"backend": backend})).cells[0]
    )
    assert ({device.id: device.name for device in host.devices}, host.driver) == (devices, driver)
    assert bool(mismatches) == (not devices)


def test_a_slurm_job_uses_only_the_cores_that_it_was_granted(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "1")
    assert usable_cores() == 1


def test_on_windows_only_intels_video_controllers_count(project, monkeypatch):
    listing = "10.0.26100.1 Microsoft Basic Display Adapter\r\n32.0.101.6881 Intel(R) Arc(TM) B580 Graphics\r"
    project.write("bin/powershell", f"#!{sys.executable}\nprint({listing!r})", executable=True)
    cell = open_matrix(project.matrix({"backend": "xpu", "driver": "101.6881"})).cells[0]
    bare_host()  # it is remembered, and must not be made for Windows
    monkeypatch.setattr(os, "environ", {"PATH": str(project.path / "bin")})
    monkeypatch.setattr(this_machine, "OS", "windows")
    host, mismatches = HostProbe().inspect(cell)
    assert (host.facts()["device"], host.driver, mismatches) == (
        "Intel(R) Arc(TM) B580 Graphics",
        ["32.0.101.6881"],
        [],
    )
