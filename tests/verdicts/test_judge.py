"""The verdicts of a real run."""


def test_each_test_gets_its_verdict(judged):
    assert judged.code == 1
    assert judged.by_name("verdict") == {
        "test_ok": "ok",
        "test_new": "new",
        "test_known": "known",
        "test_other_cause": "new",
        "test_other_message": "new",
        "test_fixed": "fixed",
        "test_flaky_fails": "flaky",
        "test_flaky_passes": "ok",
        "test_skip": "ok",
        "test_elsewhere": "new",
        "test_own_pattern": "new",
        "test_second_try": "flaky",
    }
    results = judged.by_name()
    assert results["test_ok"]["outcome"] == "passed"
    assert results["test_own_pattern"]["cause"] == "environment"
    assert (results["test_known"]["rule"], results["test_known"]["attempts"]) == ("known.yaml:3", 1)


def test_a_skipped_test_is_a_result_with_its_rule(judged):
    skipped = judged.by_name()["test_skip"]
    fields = [skipped[name] for name in ("outcome", "rule", "message", "attempts")]
    assert fields == ["skipped", "common.yaml:2", "it aborts", 0]
