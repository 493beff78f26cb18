"""How a measurement is worded."""

import pytest

from orchestrator.model.metrics import Measurement, Metric
from orchestrator.reports.metrics import remark_on


@pytest.mark.parametrize(("values", "is_doubted"), [([9.8, 14, 15], True), ([13, 14, 25], False)])
def test_a_slowdown_with_a_run_within_the_tolerance_may_be_noise(values, is_doubted):
    metric = Metric.model_validate({"better": "lower", "tolerance": "10%"})
    slower = Measurement("e", "s", "a", "ms", metric, values, before=10, state="worse")
    assert ("may be noise" in remark_on(slower)) == is_doubted
