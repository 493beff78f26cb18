"""What a killed writer leaves is removed, and what a live one writes is not."""

from orchestrator.model.run import RunRecord
from orchestrator.provision.cache_usage import prune
from orchestrator.runs.folder import RunFolder
from orchestrator.system.files import write_text

WRITES = """if True:
    import pathlib, sys
    from orchestrator.system.files import replacing
    from orchestrator.system.scratch import scratch_folder
    with replacing(pathlib.Path(sys.argv[1])) as file, scratch_folder() as scratch:
        file.write("whole")
        print(scratch, flush=True)
        sys.stdin.read()
    """


def writer(project, path):
    process = project.start(path, program=("-c", WRITES))
    return process, project.path / process.stdout.readline().strip()


def killed_writer(project, path):
    process, scratch = writer(project, path)
    process.kill()
    project.finish(process)
    return scratch


def test_the_next_writer_removes_the_leftovers_of_the_dead_only(project):
    users = project.write("video.part", "mine")
    live, its_scratch = writer(project, "live.lock")
    dead_scratch = killed_writer(project, "dead.lock")
    assert (len(list(project.path.glob(".*.part"))), dead_scratch.exists()) == (2, True)
    write_text(project.path / "other.lock", "")
    assert len(list(project.path.glob(".*.part"))) == 1
    assert project.finish(writer(project, "third.lock")[0]).code == 0
    assert (its_scratch.exists(), dead_scratch.exists()) == (True, False)
    assert project.finish(live).code == 0
    assert (project.path / "live.lock").read_text() == "whole"
    assert list(project.path.glob("*.part")) == [users]


def test_resume_and_prune_remove_the_drafts_of_files_that_are_not_written_again(
    project, monkeypatch
):
    monkeypatch.setenv("ORCHESTRATOR_CACHE_DIR", str(project.path / "cache"))
    record = RunRecord(version=1, id="a", matrix="m.yaml", started=0, state="running", cells={})
    folder = RunFolder.create(project.path / "run", record)
    places = ["run", "run/expectations/e", "cache/memos/times", "cache/builds/.state/a"]
    drafts = [project.write(f"{place}/.0123456789ab.part", "cut") for place in places]
    with folder.writing():
        prune(older_than=1e9, max_size=None)
        assert [draft for draft in drafts if draft.exists()] == []
