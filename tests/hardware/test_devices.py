"""Which devices get a worker, and by which ids, whichever program lists them."""

import pytest

from orchestrator.hardware.host import bare_host
from orchestrator.system import this_machine
from support.vendor_tools import B580, MAX_1100, MAX_1550, SAMPLES, UHD, sample, sycl_ls, xpu_smi

READ_AS = {
    "amd-smi.mi350x.txt": ({"0": "AMD Instinct MI350X"}, {}, ["6.18.3"]),
    "clinfo.b580.txt": ({"0": "Intel(R) Graphics [0xe20b]"}, {}, []),
    "lspci.coffeelake.txt": (
        {"0": "Intel Corporation CoffeeLake-S GT2 [UHD Graphics 630]"},
        {},
        [],
    ),
    "rocm-smi.r9700.txt": ({"0": "AMD Radeon AI PRO R9700"}, {}, []),
    "sycl-ls.b390.txt": ({"0": "Intel(R) Arc(TM) B390 GPU"}, {}, ["1.15.38308+4"]),
    "sycl-ls.linux-igpu.txt": (
        {"0": "Intel(R) Arc(TM) A770M Graphics"},
        {"1": "Intel(R) Iris(R) Xe Graphics"},
        ["1.3.28202"],
    ),
    "sycl-ls.selector-set.txt": ({"0": MAX_1550}, {}, ["1.6.33578+77"]),
    "sycl-ls.windows-igpu-first.txt": (
        {"1": "Intel(R) Arc(TM) A770 Graphics"},
        {"0": UHD},
        ["1.3.28044"],
    ),
    "xpu-smi.a310.txt": ({"0": "Intel(R) Arc(TM) A310 LP Graphics"}, {}, []),
}
# As Intel's driver, Windows and lspci name them.
INTEGRATED = [
    *(UHD, "Intel(R) HD Graphics 530", "Intel(R) Iris(R) Xe Graphics", "Intel(R) Graphics"),
    *(
        "Intel(R) Arc(TM) Graphics",
        "Intel(R) Arc(TM) 140V GPU (16GB)",
        "Intel(R) Graphics [0xb0b0]",
    ),
    *("Intel(R) Arc(TM) B390 GPU", "Intel Corporation Panther Lake [Arc Pro B370]"),
    "Intel Corporation Device 7d67",
]
DISCRETE = [
    *(B580, MAX_1100, "Intel(R) Graphics [0xe20b]", "Intel(R) Arc(TM) Pro B60 Graphics"),
    *("Intel(R) Arc(TM) A370M Graphics", "Intel(R) Data Center GPU Flex 140"),
    *("Intel(R) Iris(R) Xe MAX Graphics", "Intel Corporation Battlemage G31 [Intel Graphics]"),
    *("Intel Corporation Device e20b", "Intel(R) Graphics [0x674c]"),
]
LISTINGS = {
    "xpu-smi": xpu_smi,
    "clinfo": lambda *names: "\n".join(
        f"Platform #{n}: Intel(R) OpenCL Graphics\n `-- Device #0: {name}"
        for n, name in enumerate(names)
    ),
    "lspci": lambda *names: "\n".join(
        f"0{n}:00.0 Display controller: {name} (rev 04)" for n, name in enumerate(names)
    ),
    "powershell": lambda *names: "\n".join(f"32.0.101.6881 {name}\r" for name in names),
}


def named(devices):
    return {device.id: device.name for device in devices}


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.iterdir()))
def test_real_output_is_read_rightly(inspect_host, name):
    program = name.partition(".")[0]
    backend = "rocm" if program in ("amd-smi", "rocm-smi") else "xpu"
    host, mismatches = inspect_host({program: sample(name)}, backend=backend)
    assert (named(host.devices), named(host.left_out), host.driver) == READ_AS[name]
    assert mismatches == []


def test_amd_smi_is_asked_before_rocm_smi(inspect_host):
    programs = {"amd-smi": sample("amd-smi.mi350x.txt"), "rocm-smi": sample("rocm-smi.r9700.txt")}
    assert inspect_host(programs, backend="rocm")[0].facts()["device"] == "AMD Instinct MI350X"


@pytest.mark.parametrize(
    ("rows", "devices"),
    [
        (
            [
                "NPU ID,Chip ID,Chip Logic ID,Chip Name",
                "4,0,0,Ascend 910B3",
                "4,1,-,Mcu",
                "6,0,2,Ascend 910B3",
            ],
            {"0": "Ascend 910B3", "2": "Ascend 910B3"},
        ),
        (
            [
                "NPU ID,Chip ID,Chip Logic ID,Chip Phy-ID,Chip Name",
                "7,0,0,14,Ascend910",
                "7,1,1,15,Ascend910",
                "7,2,-,-,Mcu",
            ],
            {"0": "Ascend910", "1": "Ascend910"},
        ),
        (
            [
                "NPU ID,Slot ID,Chip ID,Chip Phy-ID,Chip Name",
                "0,7,0,2,Ascend950DT",
                "1,3,0,4,Ascend950DT",
            ],
            {"0": "Ascend950DT", "1": "Ascend950DT"},
        ),
    ],
)
def test_each_table_of_npu_smi_gives_the_ids_of_the_mask(inspect_host, rows, devices):
    lines = ("\t" + "".join(cell.ljust(31) for cell in row.split(",")) for row in rows)
    host, mismatches = inspect_host({"npu-smi": "\n".join(lines)}, backend="npu")
    assert (named(host.devices), mismatches) == (devices, [])


def test_without_npu_smi_the_nodes_of_npus_are_counted(inspect_host):
    programs = {
        "ls": "davinci4\ndavinci5\ndavinci6\ndavinci_manager\nnull",
        "cat": "Version=24.1.rc2\nascendhal_version=7.35.23",
    }
    mask = {"ASCEND_RT_VISIBLE_DEVICES": "1,2,4"}
    host, mismatches = inspect_host(programs, mask, backend="npu", driver=">=24.1")
    assert (list(named(host.devices)), host.driver, mismatches) == (["1", "2"], ["24.1.rc2"], [])


def test_integrated_gpus_are_known_by_their_names(inspect_host):
    host, _ = inspect_host({"xpu-smi": xpu_smi(*INTEGRATED, *DISCRETE)})
    assert [each.name for each in host.left_out] == INTEGRATED
    assert [each.name for each in host.devices] == DISCRETE


@pytest.mark.parametrize("names", [(UHD, B580), (B580, UHD)])
@pytest.mark.parametrize("program", LISTINGS)
def test_the_mask_counts_an_integrated_gpu_last_wherever_it_is_listed(
    inspect_host, monkeypatch, program, names
):
    if program == "powershell":
        bare_host()  # it is remembered, and must not be made for Windows
        monkeypatch.setattr(this_machine, "OS", "windows")
    host, _ = inspect_host({program: LISTINGS[program](*names)})
    assert (named(host.devices), named(host.left_out)) == ({"0": B580}, {"1": UHD})


def test_in_the_order_of_the_bus_an_integrated_gpu_is_first(inspect_host):
    host, _ = inspect_host({"xpu-smi": xpu_smi(UHD, B580)}, {"ZE_ENABLE_PCI_ID_DEVICE_ORDER": "1"})
    assert named(host.devices) == {"1": B580}


def test_sycl_ls_keeps_its_order_without_ids(inspect_host):
    assert named(inspect_host({"sycl-ls": sycl_ls(UHD, B580, has_ids=False)})[0].devices) == {
        "1": B580
    }


@pytest.mark.parametrize(
    ("caller", "matrix", "used"),
    [
        ({"ZE_AFFINITY_MASK": "1"}, {}, {"1": UHD}),
        ({}, {"ZE_AFFINITY_MASK": "0,1"}, {"0": B580, "1": UHD}),
        ({"ZE_AFFINITY_MASK": ""}, {}, {"0": B580}),
    ],
)
def test_an_integrated_gpu_that_a_mask_names_is_used(inspect_host, caller, matrix, used):
    host, _ = inspect_host({"sycl-ls": sycl_ls(B580, UHD)}, caller, env=matrix)
    assert (named(host.devices), len(host.left_out)) == (used, int("1" not in used))


@pytest.mark.parametrize(
    ("program", "name", "caller", "matrix", "count"),
    [
        ("xpu-smi", MAX_1550, None, None, 4),
        ("xpu-smi", MAX_1550, "COMPOSITE", None, 2),
        ("xpu-smi", MAX_1550, "COMPOSITE", "FLAT", 4),
        ("xpu-smi", MAX_1550, None, "COMPOSITE", 2),
        ("xpu-smi", MAX_1100, None, None, 2),
        ("lspci", "Intel Corporation Ponte Vecchio XL (2 Tile)", "COMBINED", None, 4),
        ("lspci", "Intel Corporation Device 0bd5", None, None, 4),
        ("clinfo", MAX_1550, None, None, 2),
    ],
)
def test_two_listed_cards_get_an_id_for_each_tile_that_the_mask_counts(
    inspect_host, program, name, caller, matrix, count
):
    hierarchy = "ZE_FLAT_DEVICE_HIERARCHY"
    programs = {program: LISTINGS[program](name, name)}
    host, _ = inspect_host(programs, {hierarchy: caller or ""}, env={hierarchy: matrix})
    assert list(named(host.devices)) == list("0123"[:count])
