"""The smoke suite with real torch, in each kind of environment."""

import sys

import pytest
import yaml

from support.docker import IMAGE
from support.project import ROOT, TORCH


@pytest.mark.slow
def test_the_smoke_suite_has_the_same_outcomes_in_every_kind(project, engine, torch_python):
    smoke = yaml.safe_load((ROOT / "matrices" / "smoke.yaml").read_text())
    suite = smoke["suites"]["smoke"] | {"dir": str(ROOT / "suites" / "smoke")}
    environments = {
        "venv": TORCH,
        "conda": TORCH | {"kind": "conda", "python": "{}.{}".format(*sys.version_info)},
        "container": TORCH | {"kind": "container", "image": IMAGE},
        "existing": {"kind": "existing", "interpreter": torch_python},
    }
    project.matrix(suite=suite, environments=environments)
    ran = project.run()
    assert ran.code == 0, ran
    in_venv = ran.by_id("outcome", "venv")
    assert list(in_venv.values()).count("passed") >= suite["min_tests"]
    for name in environments:
        assert ran.by_id("outcome", name) == in_venv
