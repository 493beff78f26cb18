"""The name that a misspelt entry probably means."""

from orchestrator.verdicts.speller import Speller


def test_a_typo_is_found_at_either_end_of_a_name():
    speller = Speller(
        [f"test_{op}_{n}_xpu_float32" for op in ("add", "mul") for n in range(500)]
        + ["test_GroupNorm_xpu"]
    )
    assert (
        speller.closest("tset_GroupNorm_xpu")
        == speller.closest("test_GroupNorm_xup")
        == "test_GroupNorm_xpu"
    )
    assert speller.closest("test_nothing_like_it") is None
