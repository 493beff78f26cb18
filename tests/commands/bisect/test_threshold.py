"""The number that separates good steps from bad ones."""

import pytest

from orchestrator.commands.bisect.threshold import Threshold
from orchestrator.errors import InputError
from orchestrator.model.metrics import Metric


@pytest.mark.parametrize("bad", [[10.5, 10.4, 30], [5, 5, 5]])
def test_the_bad_end_must_be_worse_by_more_than_the_tolerance(bad):
    with pytest.raises(InputError, match="not worse by more than its tolerance of 10%"):
        Threshold.between("ms", Metric(better="lower"), [10, 10, 10], bad)


def test_a_step_belongs_to_the_nearer_end_whichever_way_the_number_moved():
    up, down = (Threshold.between("ms", None, [10], [each]) for each in (40, 2.5))
    assert [up.is_bad(each) for each in (19, 21)] == [False, True]
    assert [down.is_bad(each) for each in (5.1, 4.9)] == [False, True]


def test_a_step_ends_when_most_of_its_tries_agree():
    ends = Threshold(10, 40)
    assert [ends.is_decided(each, 3) for each in ([40], [40, 10], [40, 41])] == [False, False, True]
