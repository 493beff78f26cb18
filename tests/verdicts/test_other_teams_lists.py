"""The lists of Ascend, XLA, TheRock, Gaudi, triton and PyTorch, and the choice of their sections."""

import json
import re

import pytest

from orchestrator.errors import InputError
from orchestrator.model.expectations import ExpectationSource
from orchestrator.pipeline.expectations_loader import ExpectationsLoader
from orchestrator.runs.folder import RunFolder
from orchestrator.verdicts.audit import Audit, AuditedJob
from orchestrator.verdicts.matcher import Matcher
from orchestrator.verdicts.snapshot import load_snapshot, save_snapshot
from support.judging import matched, read
from support.project import ROOT

SAMPLES = ROOT / "tests" / "samples" / "skip-lists"
NAMES = sorted(path.name for path in SAMPLES.iterdir() if ".expected" not in path.suffixes)


@pytest.fixture
def for_job(judged):
    def load(path, section=(), os="linux", env=None):
        run = RunFolder.open(judged.folder).record
        run.hosts["e"] = run.hosts["e"].model_copy(update={"os": os})
        suites = run.cells["e"].suites
        suites["s"] = suites["s"].model_copy(update={"env": env or {}})
        source = ExpectationSource(file=str(path), section=section)
        return ExpectationsLoader(offline=True).for_job(run, "e", "s", [source])

    return load


@pytest.mark.parametrize("name", NAMES)
def test_each_sample_skips_its_tests_also_from_the_run_folder(for_job, tmp_path, name):
    expected = json.loads((SAMPLES / name).with_suffix(".expected.json").read_bytes())
    save_snapshot(
        tmp_path / "a.json", listing := for_job(SAMPLES / name, expected.get("section", []))
    )
    for each in (listing, load_snapshot(tmp_path / "a.json")):
        each.entries = [entry for entry in each.entries if entry.expect == "skip"]
        assert matched(each, expected["tests"]) == expected["skipped"]


@pytest.mark.parametrize(
    ("name", "section", "said"),
    [
        ("ascend-chip-tags.json", [], "entries for each chip"),
        ("ascend-chip-tags.json", ["A22"], "Choose from: 910A, A2."),
        ("xla-per-device.py", [], "entries for each device"),
        ("xla-per-device.py", ["CPU", "GPU"], "names 'GPU'"),
        ("therock-sections.py", [], "entries for each GPU family"),
        ("therock-sections.py", ["windows"], "entries for each GPU family"),
        ("therock-sections.py", ["gxf1100"], "names 'gxf1100'"),
        ("therock-sections.py", ["gfx11"], "names 'gfx11'"),
        ("gaudi-chip-mode.json", ["lazy"], "entries for each chip"),
        ("gaudi-chip-mode.json", ["gaudi3"], "entries for each mode"),
        ("gaudi-chip-mode.json", ["gaudi3", "lasy"], "names 'lasy'"),
        ("triton-regexp.txt", ["a770"], "has no sections"),
        ("dynamo-skips-folder", ["cpu"], "has no sections"),
    ],
)
def test_an_absent_or_misspelt_section_is_refused(name, section, said):
    with pytest.raises(InputError, match=re.escape(said)):
        read(SAMPLES / name, section=section)


@pytest.mark.parametrize("text", ["skip_dict = {}", "DISABLED_TESTS = {'A': {'test_a'}}"])
def test_a_python_list_without_sections_takes_none(tmp_path, text):
    with pytest.raises(InputError, match="has no sections"):
        read(tmp_path / "a.py", text, section="CPU")


@pytest.mark.parametrize(
    ("name", "section", "os", "last"),
    [
        ("ascend-chip-tags.json", "910a", "linux", ["test_valley_npu", "test_summit_npu"]),
        ("xla-per-device.py", "tpu", "linux", ["test_summit_xla", "test_plain_xla_float32"]),
        (
            "therock-sections.py",
            "gfx110X-all",
            "linux",
            ["test_summit", "test_ridge", "test_valley_cuda_float32"],
        ),
        ("therock-sections.py", "common", "windows", ["test_plain"]),
        ("therock-sections.py", ["gfx942", "windows"], "linux", ["test_plain"]),
        ("gaudi-chip-mode.json", ["gaudi3", "lazy"], "linux", ["test_summit"]),
    ],
)
def test_another_section_brings_its_entries(for_job, name, section, os, last):
    entries = for_job(SAMPLES / name, section, os).entries
    assert [each.text.rpartition("::")[2] for each in entries][-len(last) :] == last


def test_ascends_list_is_read_as_torch_npu_reads_it(tmp_path):
    text = """{
        "test_remark (__main__.TestA)": ["", ["Disabled during A1 to A2 chip transition"]],
        "test_replaced (__main__.TestA)": ["", [""]],
        "test_why (__main__.TestA)": {"DTYPE": "no \\"complex\\": 64", "OTHER": "slow"},
        "test_alias (__main__.TestANPU)": ["", ["A1"]],
        "test_replaced (__main__.TestA)": ["", ["910A"]]
    }"""
    listing = read(tmp_path / "a.json", text, section="A2")
    assert {each.text: each.line for each in listing.entries} == {
        "test_remark": 2,
        "test_why": 4,
        "test_alias": 5,
    }
    assert listing.entries[1].reason == 'DTYPE: no "complex": 64; OTHER: slow'
    assert [(each.line, each.finding) for each in listing.flaws] == [(3, "duplicate")]
    ids = ["a.py::TestAPRIVATEUSE1::test_alias_npu_int8", "a.py::TestACPU::test_alias"]
    ids += ["a.py::TestA::test_why_float8_e5m2_npu"]
    assert matched(listing, ids) == ids[:1]


def test_a_generated_class_may_have_a_dot_in_its_name(tmp_path):
    listing = read(tmp_path / "a.json", '{"test_a (__main__.TestA_Type.MODULE)": ["", [""]]}')
    ids = ["a.py::TestA_Type.MODULE::test_a", "a.py::TestA_Type.EXPORT::test_a"]
    assert matched(listing, ids) == ids[:1]


def test_slow_tests_run_where_they_are_asked_for(for_job):
    assert not for_job(SAMPLES / "slow-tests.json", env={"PYTORCH_TEST_WITH_SLOW": "1"}).entries


def test_a_gaudi_id_without_parameters_covers_none_with_them():
    listing = read(SAMPLES / "gaudi-chip-mode.json", section=["gaudi2"])
    assert not matched(listing, ["pytest_working/eager/test_hills.py::test_ridge[1]"])


@pytest.mark.parametrize(
    ("name", "expect"), [("dynamo_skips", "skip"), ("inductor_expected_failures", "fail")]
)
def test_a_folders_name_says_what_its_exact_names_mean(tmp_path, name, expect):
    (folder := tmp_path / name).mkdir()
    for each in ("TestA.test_a", "CPython313-test_set-TestSet.test_or", ".gitkeep", "README.md"):
        (folder / each).touch()
    listing = read(folder)
    named = ["a.py::TestA::test_a", "cpython/v3_13/test_set.py::TestSet::test_or"]
    others = ["a.py::TestACPU::test_a", "a.py::TestA::test_a_cpu", "a.py::TestSet::test_or"]
    assert matched(listing, named + others) == named
    assert {entry.expect for entry in listing.entries} == {expect}
    assert [flaw.entry for flaw in listing.flaws] == ["README.md"]


def test_a_folder_of_lists_is_refused(tmp_path):
    (tmp_path / "language.txt").write_text("a.py::test_a")
    with pytest.raises(InputError, match=r"no file named like .* contains 'language\.txt'"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("text", "section"),
    [
        ("skip_tests = {\n'gfx94': {'a': ['test_a']},\n'common': {'a': ['test_a']}}", "gfx942"),
        (
            "\nOWN = {'A': {'test_a'}}\nANY = {'A': {'test_a'}}\n"
            "DISABLED_TORCH_TESTS = {'TPU': union_of_disabled_tests([OWN, ANY]), 'CPU': ANY}",
            "TPU",
        ),
    ],
)
def test_of_two_equal_entries_the_audit_keeps_the_one_that_more_sections_need(
    tmp_path, text, section
):
    (path := tmp_path / "a.py").write_text(text)
    listing = read(path, section=section)
    flaws = Audit([AuditedJob(listing, Matcher(listing.entries), {}, set())]).flaws
    assert [flaw.line for flaw in flaws if flaw.finding == "duplicate"] == [2]
