"""`run --shard` and `--durations`."""

import json

import pytest


@pytest.mark.slow
def test_real_shards_follow_the_given_run_and_not_the_local_cache(project):
    project.write(
        "t/test_a.py",
        """
        import pytest
        def test_slow(): pass
        @pytest.mark.parametrize("n", range(10))
        def test_quick(n): pass
        """,
    )
    project.write("t/test_b.py", "import absent")
    project.matrix()
    whole = project.run()
    journal = whole.folder / "journal/e/s.jsonl"
    records = [json.loads(line) for line in journal.read_text().splitlines() if line]
    for record in records:
        if record["t"] == "attempt":
            record["duration"] = 1000 if record["name"] == "test_slow" else 100
    journal.write_text("".join(json.dumps(record) + "\n" for record in records))
    first = project.run("--shard", "1/2", "--durations", whole.folder)
    project.use_empty_cache()
    second = project.run("--shard", "2/2", "--durations", whole.folder)
    assert sorted([*first.by_id(), *second.by_id()]) == sorted(whole.by_id())
    parts = [set(ran.by_name()) - {"test_b.py"} for ran in (first, second)]
    assert {"test_slow"} in parts
    assert project.run("--durations", whole.folder).code == 2
    refused = project.run("--shard", "1/2", "--durations", "absent")
    assert (refused.code, refused.folder.exists()) == (2, False)
