"""Nights with one point each, in simulated time."""

import random

import pytest

from support.simulator.host import Host
from support.simulator.night import Case, File, Night


def file(count, seconds=0.5, load=1, **special):
    return File({f"t{n}": special.get(f"t{n}", Case(seconds)) for n in range(count)}, load)


def outcomes(host, job=("c0", "s")):
    files = host.record(job).files
    return [tries[-1].outcome for each in files.values() for tries in each.attempts.values()]


@pytest.mark.parametrize(
    ("cards", "suites", "cells", "crashes", "least"),
    [(8, 1, 1, 0, 0.84), (8, 3, 2, 0, 0.84), (8, 1, 1, 0.01, 0.78), (16, 6, 1, 0, 0.82)],
)
def test_the_cards_spend_their_time_on_tests(cards, suites, cells, crashes, least):
    chance, files = random.Random(0), []
    for share, load in zip((0.45, 0.2, 0.15, 0.1, 0.06, 0.04), (8, 4, 6, 3, 7, 5), strict=True):
        cases = (
            Case(0.5, "crashed" if chance.random() < 2 * crashes else "passed")
            for _ in range(round(120 * cards * share / cells))
        )
        files.append(File({f"t{n}": case for n, case in enumerate(cases)}, load))
    split = {f"s{s}": {f"f{n}": files[n] for n in range(s, 6, suites)} for s in range(suites)}
    host = Host(Night(split, cards, cells, probe_seconds=0.02), tick=0.2).run()
    assert 60 / host.now > least
    assert crashes or host.loads.total() < cards * 6 * cells / 2


def test_nothing_is_loaded_ahead_without_cpu_to_spare():
    def seconds(spare_cores):
        files = {f"f{n}": file(20, load=5) for n in range(4)}
        return Host(Night({"s": files}, cards=1, cores=1, spare_cores=spare_cores)).run().now

    assert (seconds(1) < 5 + 40 + 2, seconds(0) > 4 * 5 + 40) == (True, True)


def test_a_card_that_one_cell_retired_is_used_by_no_other():
    night = Night({"s": {"f": file(40)}}, cards=3, cells=3, deaths={"1": 4}, has_torch=True)
    host = Host(night).run()
    assert all(outcomes(host, job).count("passed") >= 39 for job in host.jobs)
    assert sum(run.was_card_dead for runs in host.executions.values() for run in runs) == 1


@pytest.mark.parametrize("has_torch", [False, True])
@pytest.mark.parametrize(("symptom", "most"), [("failed", 1), ("crashed", 1), ("skipped", 2)])
def test_a_test_that_kills_cards_does_not_kill_them_all(has_torch, symptom, most):
    cases = file(60, t2=Case(outcome="skipped"), t9=Case(kills_card=True))
    night = Night({"s": {"f": cases}}, cards=4, symptom=symptom, has_torch=has_torch)
    host = Host(night).run()
    assert (len(host.deaths) <= most, outcomes(host).count("passed")) == (True, 58)


def test_a_healthy_night_with_skips_takes_no_longer_for_its_probes():
    def seconds(outcome):
        cases = {f"t{n}": Case(0.5, outcome if n % 3 == 0 else "passed") for n in range(400)}
        night = Night({"s": {"f": File(cases)}}, cards=2, has_torch=True, probe_seconds=1)
        return Host(night).run().now

    assert seconds("skipped") <= seconds("passed") + 1.1  # the probe at the end


def test_a_card_that_takes_one_process_at_a_time_is_not_retired():
    files = {f"f{n}": file(30, t3=Case(outcome="crashed")) for n in range(3)}
    host = Host(Night({"s": files}, cards=1, has_torch=True, is_exclusive=True)).run()
    assert sorted(outcomes(host)) == ["crashed"] * 3 + ["passed"] * 87
