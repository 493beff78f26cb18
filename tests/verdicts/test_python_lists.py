"""Skip lists in Python are read and never executed."""

from support.judging import matched, read


def test_python_is_never_executed(tmp_path):
    mark = tmp_path / "mark"
    listing = read(tmp_path / "a.py", f"open({str(mark)!r}, 'w')\nskip_dict = {{'a.py': ('x',)}}")
    assert len(listing.entries) == 1 and not mark.exists()


def test_skip_dict_keys_may_be_computed_from_constants(tmp_path):
    listing = read(
        tmp_path / "a.py",
        """
        UP = "../../test"
        SHARED = ("test_a",)
        skip_dict = {f"{UP}/a.py": SHARED + ("test_b",), "b.py": None, "c.py": ["c.py::"]}
        skip_dict["d.py"] = (*SHARED,)
        """,
    )
    assert [key.test_file for key in listing.keys] == ["../../test/a.py", "b.py", "c.py", "d.py"]
    skipped = [
        "../../test/a.py::test_a",
        "../../test/a.py::test_b",
        "c.py::test_z",
        "c.py",
        "d.py::test_a",
    ]
    assert matched(listing, [*skipped, "b.py::test_a", "d.py::test_b"]) == skipped


def test_dipu_configs_are_imported_merged_and_matched(tmp_path):
    (tmp_path / "config_base.py").write_text(
        'BASE = {"TestADIPU": {"test_old"}, "TestBDIPU": {"test_b.*_int8"}}'
    )
    listing = read(
        tmp_path / "config.py",
        """
        from vendor.testing import common_utils
        from tests.config_base import BASE

        OWN = {"TestADIPU": {"test_add", "test_mul_dipu_float32"}}
        OWN = common_utils.merge_disabled_dict(OWN, BASE)
        DISABLED_TESTS = common_utils.prepare_match_set(OWN)
        """,
    )
    skipped = [
        "A:add_dipu",
        "A:add_dipu_int8_float32",
        "A:old_dipu",
        "A:mul_dipu_float32",
        "B:bmm_dipu_int8",
    ]
    others = ["A:add_out_dipu", "A:mul_dipu_float64", "B:add_dipu", "B:xb_dipu_int8", "AA:add_dipu"]
    ids = [f"a.py::Test{each.replace(':', 'DIPU::test_')}" for each in skipped + others]
    assert matched(listing, ids) == ids[: len(skipped)]
    assert {entry.place for entry in listing.entries if entry.text == "test_old"} == {
        f"{tmp_path / 'config_base.py'}:1"
    }
