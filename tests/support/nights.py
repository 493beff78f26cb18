"""A suite that changes between two nights, and later nights made from its runs."""

import json
import shutil

from support.project import read_results

SUITE = """
    import os, warnings, pytest
    LATER = os.environ["NIGHT"] == "2"
    class TestOps:
        @pytest.mark.parametrize("text", ["a.b::c"])
        def test_breaks(self, text): assert not LATER
        def test_mended(self): assert LATER
        def test_still_fails(self): assert 0
    def test_other_cause():
        raise NotImplementedError("aten::histc") if LATER else AssertionError("Tensor-likes are not close!")
    def test_falls_back():
        if LATER:
            warnings.warn("The operator 'aten::histc on the XPU backend is falling back to run on the CPU.")
    def test_steady(): pass
    @pytest.mark.skipif(LATER, reason="no")
    def test_now_skipped(): pass
    if LATER:
        def test_added(): pass
    else:
        def test_vanishes(): pass
        def test_vanishes_too(): pass
    """


def short(test_id):
    return test_id.partition("[")[0].rpartition("::")[2]


def copy_run(source, target, night=0, **by_name):
    """A later night, in which the named tests' results have other fields."""
    shutil.copytree(source, target)
    record = json.loads((target / "run.json").read_bytes())
    record |= {"id": target.name, "started": 1e9 + night * 86400}
    record["locks"]["e"]["packages"]["torch"] = {"version": f"2.9.0.dev{night}"}
    (target / "run.json").write_text(json.dumps(record))
    results = [each | by_name.get(short(each["id"]), {}) for each in read_results(source)]
    (target / "results.jsonl").write_text("".join(json.dumps(each) + "\n" for each in results))
    return target
