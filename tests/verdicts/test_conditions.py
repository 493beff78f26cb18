"""Where a rule applies."""

import pytest

from orchestrator.model.expectations import When
from orchestrator.model.lock import Package
from orchestrator.runs.folder import RunFolder
from orchestrator.verdicts.conditions import Conditions
from orchestrator.verdicts.entries import Expectation


@pytest.mark.parametrize(
    ("when", "holds"),
    [
        ({"backend": ["xpu", "cpu"], "suite": "s", "cell": "e*", "fallback": False}, True),
        ({"backend": "cpu", "os": "macos"}, False),
        ({"os": "windows", "torch": ">=2.9,<3", "driver": ">=32.0.101.999"}, True),
        ({"torch": "<2.9"}, False),
        ({"torch": "2.9"}, True),
        ({"driver": "32.0.101.6882"}, False),
        ({"device": "xeon"}, True),
        ({"device": "B580"}, False),
        ({"fallback": True}, False),
        ({"suite": "other"}, False),
    ],
)
def test_a_rule_applies_where_all_its_conditions_hold(judged, when, holds):
    assert conditions_on_windows(judged).hold(When(**when)) == holds


@pytest.mark.parametrize(
    ("platforms", "applies"),
    [
        ([], True),
        (["win"], True),
        (["linux", "rocm"], False),
        (["slow"], False),
        (["npu"], True),
        (["npu", "mac"], False),
    ],
)
def test_a_disabled_test_without_a_known_platform_is_disabled_everywhere(
    judged, platforms, applies
):
    entry = Expectation("disabled", "test_a", "a.json", 1, "skip", platforms=platforms)
    assert bool(conditions_on_windows(judged).applicable([entry])) == applies


def conditions_on_windows(ran):
    run = RunFolder.open(ran.folder).record
    lock = run.locks["e"].model_copy(
        update={"packages": {"torch": Package(version="2.9.0.dev20250101+xpu")}}
    )
    host = run.hosts["e"].model_copy(
        update={"os": "windows", "cpu": "Intel Xeon", "driver": ["32.0.101.6881"]}
    )
    return Conditions(run.cells["e"], "s", lock, host)
