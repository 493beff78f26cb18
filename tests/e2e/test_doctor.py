"""`doctor` and `run --runnable`."""

from support.cards import TOY
from support.project import THIS_PYTHON
from support.vendor_tools import sample, write_tools


def test_doctor_names_the_integrated_gpu_that_is_left_out(project):
    tools = write_tools(project, {"sycl-ls": sample("sycl-ls.windows-igpu-first.txt")})
    project.matrix(THIS_PYTHON | {"backend": "xpu"})
    ran = project.call("doctor", "m.yaml", env=tools | {"ZE_FLAT_DEVICE_HIERARCHY": "FLAT"})
    assert {
        "xpu 1 Intel(R) Arc(TM) A770 Graphics yes",
        "xpu 0 Intel(R) UHD Graphics 770 no: it is integrated; to use it, set ZE_AFFINITY_MASK=0",
        "ZE_FLAT_DEVICE_HIERARCHY FLAT",
    } <= {" ".join(line.split()) for line in ran.stdout.splitlines()}, ran


def test_doctor_and_runnable_name_the_cells_that_cannot_run(project, cards):
    project.write("t/test_a.py", "def test_it(): pass")
    project.matrix(THIS_PYTHON | {"backend": "toy"}, backends=TOY, axes={"driver": ["1.2", "2"]})
    assert {
        line["cell"]: line["problems"] for line in project.call("doctor", "m.yaml", "--json").lines
    } == {"e+driver=1.2": [], "e+driver=2": ["driver: wanted 2, found 1.2.3"]}
    ran = project.run("--runnable")
    assert (ran.code, "e+driver=2 was left out" in ran.stdout, len(ran.results)) == (0, True, 1)
