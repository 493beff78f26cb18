"""The vendors' programs are stand-ins that print what the real ones do."""

import os
import sys

import pytest

from orchestrator.hardware.host import HostProbe, bare_host, usable_cores
from orchestrator.model.drivers import driver_fits
from orchestrator.pipeline.matrices import open_matrix
from orchestrator.system import this_machine
from support.project import THIS_PYTHON

TOY = {"toy": {"mask": "TOY_MASK", "devices": ["./list-cards"], "driver": ["echo", "1.2.3"]}}
LOGS_CARD = """
    import os, time, pytest
    @pytest.mark.parametrize("n", range(8))
    def test_it(n):
        card = os.environ["TOY_MASK"]
        os.mkdir(f"busy-{card}")
        time.sleep(0.15)
        os.rmdir(f"busy-{card}")
    """


@pytest.fixture
def cards(project):
    project.write("list-cards", f"#!/bin/sh\nls '{project.path}/cards'", executable=True)
    for card in "0123":
        project.write(f"cards/{card}", "")
    return lambda suite=None, **environment: project.matrix(
        THIS_PYTHON | {"backend": "toy"} | environment, suite, backends=TOY
    )


@pytest.mark.parametrize(("per_worker", "expected"), [(1, {"1", "3"}), (2, {"1,3"})])
def test_workers_stay_inside_the_callers_mask(project, cards, per_worker, expected):
    project.write("t/test_a.py", LOGS_CARD)
    cards({"devices": per_worker})
    ran = project.run(env={"TOY_MASK": "1,3"})
    assert (ran.code, set(ran.by_id("device").values())) == (0, expected)
    assert ran.record["hosts"]["e"]["driver"] == ["1.2.3"]


def test_a_mask_outside_the_callers_is_named(project, cards):
    cards(env={"TOY_MASK": "2"})
    ran = project.run(env={"TOY_MASK": "1,3"})
    assert (ran.code, "TOY_MASK=2 is outside the caller's mask" in ran.said) == (3, True), ran


def test_two_runs_never_share_a_card(project, cards):
    project.write("t/test_a.py", LOGS_CARD)
    cards()
    processes = [project.start("run", "m.yaml", env={"TOY_MASK": "2"}) for _ in range(2)]
    assert [project.finish(each).code for each in processes] == [0, 0]


def test_too_few_devices_is_incomplete(project, cards):
    project.write("t/test_a.py", LOGS_CARD)
    cards({"devices": 5})
    ran = project.run()
    assert (ran.code, "needs 5 devices" in ran.stdout) == (3, True)


@pytest.mark.parametrize(("mask", "code"), [("0,1", 1), ("0", 3)])
def test_a_dead_device_is_retired_and_its_work_moves(project, cards, mask, code):
    project.write(
        "t/test_a.py",
        """
        import os, time, pytest
        @pytest.mark.parametrize("n", range(12))
        def test_it(n):
            time.sleep(0.1)
            if os.environ["TOY_MASK"] == "0":
                os.remove("../cards/0")
                raise RuntimeError("CUDA error: device-side assert triggered")
        """,
    )
    cards()
    ran = project.run(env={"TOY_MASK": mask})
    assert (ran.code, "device 0 was retired" in ran.stdout) == (code, True), ran
    assert sorted(ran.by_id("outcome").values()) == [
        "failed",
        *["passed" if code == 1 else "not-run"] * 11,
    ]


def test_cells_on_different_devices_overlap(project, cards):
    project.write(
        "t/test_a.py",
        "import os, time\ndef test_it():\n    open('at' + os.environ['TOY_MASK'], 'w').close()\n    while not (os.path.exists('at0') and os.path.exists('at1')):\n        time.sleep(0.01)",
    )
    project.matrix(
        THIS_PYTHON | {"backend": "toy"},
        {"timeout": 30, "tests": ["test_a.py"]},
        backends=TOY,
        axes={"env.TOY_MASK": [0, 1]},
    )
    assert project.run().code == 0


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
        "although driver: wanted" in (forced.folder / "summary.md").read_text(),
    ) == (0, True)


def test_doctor_and_runnable_name_the_cells_that_cannot_run(project, cards):
    project.write("t/test_a.py", "def test_it(): pass")
    project.matrix(THIS_PYTHON | {"backend": "toy"}, backends=TOY, axes={"driver": ["1.2", "2"]})
    assert {
        line["cell"]: line["problems"] for line in project.call("doctor", "m.yaml", "--json").lines
    } == {"e+driver=1.2": [], "e+driver=2": ["driver: wanted 2, found 1.2.3"]}
    ran = project.run("--runnable")
    assert (ran.code, "e+driver=2 was left out" in ran.stdout, len(ran.results)) == (0, True, 1)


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


@pytest.mark.parametrize(
    ("found", "wanted", "fits"),
    [
        ("26.18.38308.1", "1.15.38308+1", True),
        ("1.15.38308+1", "26.18.38308.1", True),
        ("1.15.38308+1", "26.18.38308.2", False),
        ("1.6.32224.500000", "24.52.32224.5", True),
        ("6.14.0-28-generic", ">=6.10", True),
        ("1.6.33578", ">=26.18.38308.1", False),
        ("1.15.38308+1", ">=25.18.33578.6", True),
        ("26.18.38308.1", ">=26.5", True),
        ("1.15.38308+1", "<26.5", False),
        ("32.0.101.6881", "32.0.101.6881", True),
        ("32.0.101.6881", "6881", True),
        ("32.0.101.6881", ">=101.6900", False),
        ("32.0.101.10000", ">=32.0.101.6881", True),
        ("26.18.38308.1", "<32.0.101.6881", False),
        ("550.54.15", ">=535,<560", True),
        ("550.54.15", "550.5", False),
    ],
)
def test_one_driver_has_several_spellings(found, wanted, fits):
    assert driver_fits([found], wanted) == fits
