"""The device paths on real torch, with torch_sim as the device."""

import shutil

import pytest
import yaml

from support.docker import IMAGE
from support.packages import Repo
from support.project import ROOT, TORCH, Project, absent
from support.pull_requests import open_pull_request, section_of
from support.suites import PASSES

pytestmark = pytest.mark.slow

SIM = {
    "mask": "SIM_VISIBLE_DEVICES",
    "torch_device": "sim",
    "devices": ["seq", "0", "1"],
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, shared_cache, torch_python):
    """Built by matrices/sim.yaml, in a clone that has the working tree's files."""
    if not shutil.which("g++"):
        absent("g++ must be installed")
    repo = Repo(tmp_path_factory.mktemp("sim") / "clone")
    for folder in ("torch_sim", "suites/sim", "matrices"):
        shutil.copytree(ROOT / folder, repo.path / folder)
    repo.commit({".gitignore": (ROOT / ".gitignore").read_text()})
    for command in ("lock", "build"):
        ran = Project(repo.path, shared_cache).call(command, "matrices/sim.yaml")
        assert ran.code == 0, ran
    return next(repo.path.glob("wheels/**/torch_sim-*.whl"))


@pytest.fixture
def sim(project, wheel):
    """Writes a matrix with two healthy cards, and the wheel that the shipped matrix has built."""
    for card in "01":
        project.write(f"t/cards/{card}", "")
    environment = TORCH | {"backend": "sim", "packages": ["numpy", str(wheel)]}
    environment["env"] = {"SIM_CARDS": str(project.path / "t/cards")}
    return lambda suite=None, backend_keys=(), **more: project.matrix(
        environment | more,
        {"tests": "test_a.py"} | (suite or {}),
        backends={"sim": SIM | dict(backend_keys)},
    )


def test_no_test_runs_where_torch_finds_an_integrated_gpu_in_place_of_the_card(project, sim):
    project.write("t/cards/0", "UHD Graphics")
    project.write("t/test_a.py", PASSES)
    sim(backend_keys={"integrated": "UHD"})
    ran = project.run(env={"SIM_VISIBLE_DEVICES": "0"})
    assert (ran.code, "this device id is the integrated UHD Graphics" in ran.said) == (3, True), ran
    assert "passed" not in ran.by_id("outcome").values()


def test_only_a_file_that_has_not_started_the_runtime_is_forked(project, sim):
    test = """
        import os, torch
        IMPORTER, STARTS = os.getpid(), {}
        if STARTS:
            torch.ones(1, device="sim")
        def test_it():
            assert (os.getpid() == IMPORTER, torch.sim.device_count()) == (STARTS, 1)
            assert torch.ones(2, device="sim").sum().item() == 2
        """
    project.write("t/test_a.py", test.format(True))
    project.write("t/test_b.py", test.format(False))
    sim({"tests": ["test_a.py", "test_b.py"], "preload": "torch"})
    ran = project.run("--workers", "1")
    assert (ran.code, "a device runtime has started" in ran.stdout) == (0, True), ran


def test_a_sticky_error_in_unknown_words_costs_one_test_and_no_card(project, sim):
    project.write(
        "t/test_a.py",
        """
        import pytest, torch
        @pytest.mark.parametrize("n", range(6))
        def test_it(n):
            torch.ones(1, device="sim")
            if n in (1, 3):
                torch.sim.lose_device()
            assert n != 1
        """,
    )
    sim({"preload": "torch"})
    ran = project.run("--workers", "1")
    assert list(ran.by_id("outcome").values()) == ["passed", "failed", *["passed"] * 4]
    assert "retired" not in ran.stdout


def test_a_card_that_dies_after_its_probe_cannot_shorten_a_file_that_can_be_forked(project, sim):
    project.write(
        "t/conftest.py",
        "import os\nif os.environ['SIM_VISIBLE_DEVICES'] == '0':\n    open('cards/0', 'w').write('dead')",
    )
    project.write(
        "t/test_a.py",
        "import torch\ndef test_cpu(): pass\nif torch.sim.is_available():\n    def test_sim(): pass",
    )
    sim()
    ran = project.run("--workers", "1")
    assert (ran.code, ran.by_name("device")) == (0, {"test_cpu": "1", "test_sim": "1"}), ran


def test_in_a_container_the_test_under_which_a_card_dies_is_blamed_although_it_passed(
    project, sim, engine
):
    project.write(
        "t/test_a.py",
        """
        import os, torch
        def test_kills():
            torch.ones(1, device="sim")
            torch.sim.lose_device(for_good=True)
        def test_next():
            assert os.path.exists("/.dockerenv") and torch.ones(1, device="sim").item() == 1
        """,
    )
    sim(kind="container", image=IMAGE)
    ran = project.run("--workers", "1")
    assert [(each["outcome"], each["cause"], each["device"]) for each in ran.results] == [
        ("failed", "device-lost", "0"),
        ("passed", None, "1"),
    ], ran


KERNEL_TESTS = """
    import pytest, torch
    def check(op, dtype=torch.float32):
        x = torch.linspace(-2, 2, 8, dtype=dtype)
        torch.testing.assert_close(op(x.to("sim")).cpu(), op(x))
    def test_abs(): check(torch.abs)
    def test_histc(): check(torch.histc)
    @pytest.mark.parametrize("dtype", ["float32", "float64"])
    def test_neg(dtype): check(torch.neg, getattr(torch, dtype))
    """


@pytest.mark.usefixtures("wheel")
def test_one_command_blames_a_pull_request_for_the_kernel_that_it_breaks(project, repo):
    shutil.copytree(ROOT / "torch_sim", repo.path / "torch_sim")
    repo.commit({"tests/test_kernels.py": KERNEL_TESTS})
    kernel = "torch_sim/csrc/kernels/neg.cpp"
    change = {
        kernel: (ROOT / kernel).read_text().replace("= -in[i]", "= in[i]"),
        "tests/test_kernels.py": KERNEL_TESTS + "def test_added(): check(torch.abs, torch.float64)",
    }
    open_pull_request(repo, change)
    matrix = yaml.safe_load((ROOT / "matrices/sim.yaml").read_text())
    environment = matrix["environments"]["sim"]
    environment["sources"]["project"] |= {"url": str(repo.path), "sparse": ["torch_sim", "tests"]}
    suite = {"source": "project", "dir": "tests"}
    project.matrix(environment | {"fallback": "off"}, suite, backends=matrix["backends"])
    ran = project.run("--commit", "project=refs/pull/7/head", "--compare-base", "--workers", "1")
    assert (ran.code, ran.by_name("verdict")) == (
        1,
        {"test_neg[float32]": "new", "test_neg[float64]": "new", "test_histc": "known"}
        | {"test_abs": "ok", "test_added": "ok"},
    ), ran
    titles = "Broken by this change", "Broken already", "Tests that this change adds"
    named = [[n for n in ran.by_name() if n in section_of(ran.folder, each)] for each in titles]
    assert named == [["test_neg[float32]", "test_neg[float64]"], ["test_histc"], ["test_added"]]
