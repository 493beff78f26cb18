"""The files that name a Dockerfile's image."""

from orchestrator.system.docker_context import context_files, image_tag


def test_runs_locks_and_ignored_files_do_not_rebuild_an_image(project):
    dockerfile = project.write("Dockerfile", "FROM a\nCOPY . /src\n")
    project.write(".dockerignore", "# big\n*.log\n!keep.log\n")
    for name in ("m.yaml", "keep.log", "lib/a.py", "uv.lock"):
        project.write(name, "")
    tag = image_tag(dockerfile, {})
    for name in ("m.lock", "build.log", "runs/1/run.json", "runs/1/report.html", ".git/HEAD"):
        project.write(name, "")
    files = [".dockerignore", "Dockerfile", "keep.log", "lib/a.py", "m.yaml", "uv.lock"]
    assert (context_files(dockerfile), image_tag(dockerfile, {})) == (files, tag)
    project.write("lib/a.py", "changed")
    assert image_tag(dockerfile, {}) != tag
