"""`doctor` and `run --runnable`."""

from support.cards import TOY
from support.project import THIS_PYTHON


def test_doctor_and_runnable_name_the_cells_that_cannot_run(project, cards):
    project.write("t/test_a.py", "def test_it(): pass")
    project.matrix(THIS_PYTHON | {"backend": "toy"}, backends=TOY, axes={"driver": ["1.2", "2"]})
    assert {
        line["cell"]: line["problems"] for line in project.call("doctor", "m.yaml", "--json").lines
    } == {"e+driver=1.2": [], "e+driver=2": ["driver: wanted 2, found 1.2.3"]}
    ran = project.run("--runnable")
    assert (ran.code, "e+driver=2 was left out" in ran.stdout, len(ran.results)) == (0, True, 1)
