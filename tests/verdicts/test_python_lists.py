"""Skip lists in Python are read and never executed."""

import pytest

from orchestrator.errors import InputError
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


def test_a_skip_dict_may_be_changed_after_it_is_made(tmp_path):
    listing = read(
        tmp_path / "a.py",
        """
        COMMON = {"a.py": ("test_a",), "b.py": ["test_b"]}
        skip_dict = {**COMMON}
        skip_dict["a.py"] += ("test_added",)
        skip_dict["b.py"].append("test_appended")
        skip_dict["b.py"].extend(["test_extended"])
        skip_dict.update({"c.py": COMMON["a.py"]})
        print(skip_dict)
        """,
    )
    skipped = ["a.py::test_added", "b.py::test_appended", "b.py::test_extended", "c.py::test_a"]
    assert matched(listing, [*skipped, "a.py::test_b", "c.py::test_b"]) == skipped


@pytest.mark.parametrize("change", ["skip_dict['b.py'] += ('x',)", "skip_dict.pop('a.py')"])
def test_a_change_that_cannot_be_followed_is_refused_with_its_line(tmp_path, change):
    with pytest.raises(InputError, match=r"a\.py:2"):
        read(tmp_path / "a.py", f"skip_dict = {{'a.py': ('x',)}}\n{change}")
