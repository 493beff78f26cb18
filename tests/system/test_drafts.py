"""What a killed writer leaves is removed, and what a live one writes is not."""

from orchestrator.system.files import write_text
from support.suites import PASSES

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


def test_resume_and_prune_remove_the_drafts_of_files_that_are_not_written_again(project):
    project.write("t/test_a.py", PASSES)
    project.matrix()
    project.run()
    folders = [project.path / "run1" / "expectations" / "e", project.cache / "memos" / "gone"]
    drafts = [project.write(folder / ".0123456789ab.part", "cut") for folder in folders]
    assert project.resume("run1").code == project.call("cache", "prune", "--older-than", "9d").code
    assert [draft.exists() for draft in drafts] == [False, False]
