"""Containers, on a real Docker engine."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from orchestrator.provision.docker_exec import Exec
from support.cards import run_on_near_cpus
from support.compilers import KILLS_ITS_BUILD
from support.docker import GROUP, IMAGE
from support.faults import processes_with, wrong_outcomes
from support.packages import make_wheel
from support.project import FAULTS, Project, wait_until
from support.servers import serving

pytestmark = pytest.mark.slow

BOX = {"kind": "container", "image": IMAGE}
PASSES = "def test_it(): pass"
WAITS = "import time\ndef test_it():\n    open('waiting', 'w').close()\n    time.sleep(600)"
USER = 4321


@pytest.fixture(autouse=True)
def _no_index(wheels):
    pass


def test_faults_have_the_same_outcomes_as_outside(project, engine):
    project.matrix(BOX | {"env": {"MARK": str(project.path)}}, {"dir": str(FAULTS), "timeout": 4})
    ran = project.run("--workers", "4")
    assert (ran.code, len(ran.by_id()), wrong_outcomes(ran.results)) == (1, 35, {})
    assert "memory" not in ran.by_name("message")["test_crashed__killed_as_by_the_oom_killer"]
    assert processes_with(str(project.path)) == []


def test_a_killed_build_is_removed_from_the_compiler_caches_for_the_next_container(project, engine):
    project.write("t/test_a.py", KILLS_ITS_BUILD)
    project.matrix(BOX)
    project.run("--workers", "1", "-k", "builds")
    ran = project.run("--workers", "1", "-k", "finds")
    assert ran.by_name("outcome") == {"test_finds_only_what_is_whole": "passed"}, ran


def test_a_kill_for_memory_is_named_and_no_other_kill_is(project, engine):
    project.write(
        "t/test_a.py",
        """
        import os, pytest
        @pytest.mark.parametrize("n", "12")
        def test_greedy(n):
            b"x" * 2**30
        def test_killed():
            os.kill(os.getpid(), 9)
        def test_modest():
            pass
        """,
    )
    project.matrix(BOX | {"container": {"memory": "200m"}})
    ran = project.run("--workers", "1")
    assert ran.by_name("cause") == {
        "test_greedy[1]": "out-of-memory",
        "test_greedy[2]": "out-of-memory",
        "test_killed": "crash",
        "test_modest": None,
    }
    assert "the container ran out of memory" in ran.by_name("message")["test_greedy[2]"]


def test_devices_and_settings_reach_one_unprivileged_container(project, engine, tmp_path):
    for card in "01":
        os.mknod(tmp_path / f"card{card}", 0o20660, os.makedev(1, 5))
        os.chown(tmp_path / f"card{card}", 0, 777)
    (tmp_path / "cards-by-path").mkdir()
    (tmp_path / "cards-by-path" / "pci-0000:03:00.0-card").symlink_to("../card0")
    project.write("data/file", "mounted")
    project.write(
        "t/test_a.py",
        f"""
        import os, shutil, socket, pytest
        @pytest.mark.parametrize("n", range(4))
        def test_it(n):
            assert open("{tmp_path}/card" + os.environ["TOY_MASK"], "rb").read(1) == b"\\0"
            assert open("{tmp_path}/cards-by-path/pci-0000:03:00.0-card", "rb").read(1) == b"\\0"
            assert not os.access("{tmp_path}/cards-by-path", os.W_OK)
            assert (os.environ["TOY_UNIT"], os.environ.get("TOY_SDK_PATH")) == ("tile", None)
            assert {{777, 778}} <= set(os.getgroups())
            assert shutil.disk_usage("/dev/shm").total == 100 * 2**20
            assert open("/data/file").read() == "mounted" and not os.access("/data", os.W_OK)
            assert [name for _, name in socket.if_nameindex() if name.startswith("eth")] == []
            powers = int(open("/proc/self/status").read().split("CapBnd:")[1].split()[0], 16)
            ptrace, admin = (bool(powers >> bit & 1) for bit in (19, 21))
            assert ptrace and not admin
            open("hosts", "a").write(socket.gethostname() + " ")
        """,
    )
    toy = {
        "mask": "TOY_MASK",
        "devices": ["printf", "0\\n1"],
        "inherit_env": ["TOY_UNIT", "TOY_SDK_PATH"],
        "container": {"devices": [f"{tmp_path}/card*"]},
    }
    settings = {
        "shm_size": "100m",
        "groups": [778],
        "mounts": ["data:/data:ro"],
        "network": "none",
        "cap_add": ["SYS_PTRACE"],
    }
    project.matrix(BOX | {"backend": "toy", "container": settings}, backends={"toy": toy})
    ran = project.run(env={"TOY_UNIT": "tile", "TOY_SDK_PATH": "/opt/sdk"})
    assert (ran.code, len(ran.results)) == (0, 4), ran
    assert len(set((project.path / "t" / "hosts").read_text().split())) == 1


def test_closing_a_process_that_nobody_reads_notices_its_end(engine):
    container = engine.api.create_container(IMAGE, ["sleep", "600"], network_disabled=True)["Id"]
    engine.api.start(container)
    said = Exec(engine, container, ["sh", "-c", "cat; echo ended >&2"], {}, None).close()
    engine.api.remove_container(container, force=True)
    assert said == "ended\n"


def test_a_reports_script_runs_without_network(project, engine, wheels):
    for name in ("torch", "numpy"):
        make_wheel(wheels, name, "2.8.0")
    code = "import os, torch\nprint(os.path.exists('/.dockerenv'))"
    flags = "--trust", "--no-network", "--image", IMAGE, "--out", "out"
    ran = project.call("repro", "-", *flags, stdin=f"x\n```\n{code}  # True\n```\n")
    assert (ran.code, "Reproduced" in ran.stdout) == (1, True), ran
    (cell,) = json.loads((project.path / "out/run.json").read_bytes())["cells"].values()
    assert cell["spec"]["container"] == {"network": "none"}


def test_a_worker_in_a_container_runs_on_the_cpus_of_its_card(project, engine):
    ran = run_on_near_cpus(project, BOX)
    assert (ran.code, len(ran.results)) == (0, 4), ran


def test_a_killed_run_stops_its_container_and_the_next_removes_it_but_not_a_live_one(
    project, engine
):
    project.write("t/test_a.py", WAITS)
    project.matrix(BOX)

    def waiting_run():
        process = project.start("run", "m.yaml")
        wait_until((flag := project.path / "t" / "waiting").exists)
        flag.unlink()
        return process

    def states():
        return sorted(container["State"] for container in engine.containers())

    live, killed = waiting_run(), waiting_run()
    killed.kill()
    project.finish(killed)
    wait_until(lambda: states() == ["exited", "running"])
    assert project.call("shell", "m.yaml", "--", "true").code == 0
    assert states() == ["running"]
    live.send_signal(signal.SIGINT)
    assert project.finish(live).code == 130


def test_a_shell_that_is_ended_takes_its_container_along(project, engine):
    project.write("t/test_a.py", PASSES)
    project.matrix(BOX)
    process = project.start("shell", "m.yaml", "--", "sh", "-c", "touch waiting; sleep 600")
    wait_until((project.path / "t" / "waiting").exists)
    process.terminate()
    assert (project.finish(process).code, engine.containers()) == (130, [])


def test_an_ordinary_user_needs_the_group_and_is_left_only_files_of_their_own(
    project, engine, base_wheels
):
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        theirs = Project(home / "project", home / "cache")
        theirs.write(
            "t/test_a.py",
            """
            import getpass, os, pathlib, pwd
            def test_it():
                assert pwd.getpwuid(os.getuid())[::5] == (getpass.getuser(), os.environ["HOME"])
                (pathlib.Path.home() / "file").touch()
                pathlib.Path("made").mkdir()
            """,
        )
        theirs.matrix(BOX)
        subprocess.run(["cp", "-r", base_wheels, home / "wheels"], check=True)
        subprocess.run(["chown", "-R", f"{USER}:{USER}", home], check=True)
        variables = project.variables | {"HOME": name, "PIP_FIND_LINKS": f"{home}/wheels"}
        variables["ORCHESTRATOR_CACHE_DIR"] = str(theirs.cache)

        def run_as_user(groups):
            # The one capability lets it read a Python that is installed under root's home.
            argv = ["setpriv", f"--reuid={USER}", f"--regid={USER}", groups]
            argv += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
            argv += [sys.executable, "-m", "orchestrator", "run", "m.yaml"]
            return subprocess.run(
                argv, cwd=theirs.path, env=variables, capture_output=True, text=True
            )

        refused = run_as_user("--clear-groups")
        assert refused.returncode == 3
        assert "no permission to use Docker" in refused.stderr and "usermod" in refused.stderr
        allowed = run_as_user(f"--groups={GROUP}")
        assert allowed.returncode == 0, allowed
        assert (theirs.path / "t" / "made").is_dir()
        assert [path for path in home.rglob("*") if path.lstat().st_uid != USER] == []


def registry(files):
    """A read-only image registry: what it serves at each path, with the media type."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            kind, content = files.get(self.path, ("application/json", b"{}"))
            self.send_response(200 if self.path in (*files, "/v2/") else 404)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    return serving(Handler)


def publish(files, layer, edition):
    """Makes `python:latest` an image with the variable EDITION, and returns its digest."""

    def add(where, kind, content):
        kind, digest = (
            f"application/vnd.docker.{kind}",
            f"sha256:{hashlib.sha256(content).hexdigest()}",
        )
        files[f"/v2/python/{where}/{digest}"] = kind, content
        return {"mediaType": kind, "size": len(content), "digest": digest}

    root = add("blobs", "image.rootfs.diff.tar", layer)
    config = {"os": "linux", "config": {"Env": [f"EDITION={edition}"]}}
    config["rootfs"] = {"type": "layers", "diff_ids": [root["digest"]]}
    manifest = {
        "schemaVersion": 2,
        "mediaType": "application/vnd.docker.distribution.manifest.v2+json",
        "config": add("blobs", "container.image.v1+json", json.dumps(config).encode()),
        "layers": [root],
    }
    digest = add("manifests", "distribution.manifest.v2+json", json.dumps(manifest).encode())[
        "digest"
    ]
    files["/v2/python/manifests/latest"] = files[f"/v2/python/manifests/{digest}"]
    return digest


def test_an_image_is_locked_by_digest_whatever_its_tag_means_later(project, engine, image_archive):
    project.write("t/test_a.py", PASSES)
    files, layer = {}, image_archive.read_bytes()

    def edition(*flags):
        return project.call("shell", "m.yaml", *flags, "--", "printenv", "EDITION")

    with registry(files) as url:
        image = f"{url.removeprefix('http://')}/python"
        project.matrix(BOX | {"image": image})
        digest = publish(files, layer, "first")
        assert project.call("lock", "m.yaml").code == 0
        assert f"{image}@{digest}" in (project.path / "m.lock").read_text()
        engine.api.remove_image(engine.api.inspect_image(image)["Id"], force=True)
        publish(files, layer, "second")
        assert "Run once without --offline" in edition("--offline").stderr
        assert edition().stdout == "first\n"
        assert edition("--update").stdout == "second\n"
        publish(files, layer, "third")
        assert edition("--update").stdout == "third\n"
    stale = edition("--update")
    assert (stale.stdout, "so the local copy is used" in stale.stderr) == ("third\n", True)


def test_a_dockerfile_is_built_once_for_its_content_and_keeps_no_secret(project, engine):
    project.write("t/test_a.py", PASSES)
    dockerfile = f"FROM {IMAGE}\nARG WORD\nCOPY greeting /\nRUN echo $WORD ${{https_proxy:+proxied}} >> /greeting\n"
    project.write("Dockerfile", dockerfile)
    settings = {"dockerfile": "Dockerfile", "container": {"build_args": {"WORD": "all"}}}
    project.matrix({"kind": "container", "pass_env": ["TOKEN"], **settings})
    secrets = {"TOKEN": "hidden-token", "https_proxy": "http://me:hidden-password@127.0.0.1:9"}
    for greeting, is_built in (("hello", True), ("bye", True), ("hello", False)):
        project.write("greeting", f"{greeting} ")
        project.write("unrelated", str(is_built))
        ran = project.call("shell", "m.yaml", "--", "cat", "/greeting", env=secrets)
        assert (ran.stdout, "building the image" in ran.stderr) == (
            f"{greeting} all proxied\n",
            is_built,
        ), ran
    for image in engine.api.images(all=True):
        assert "hidden" not in repr([engine.api.history(image), engine.api.inspect_image(image)])


def test_each_thing_that_is_lacking_has_its_own_message(project, engine):
    project.write("t/test_a.py", PASSES)
    project.write("broken/Dockerfile", f"FROM {IMAGE}\nRUN echo no such package; exit 1")
    project.write("bare/Dockerfile", f"FROM {IMAGE}\nRUN rm /usr/bin/python3")
    with registry({}) as url:
        cells = {
            "image": (
                {"image": f"{url.removeprefix('http://')}/absent"},
                "cannot be pulled",
                "docker login",
            ),
            "runtime": (
                {"backend": "toy"},
                "Docker has no GPU runtime",
                "NVIDIA Container Toolkit",
            ),
            "build": (
                {"image": None, "dockerfile": "broken/Dockerfile"},
                "cannot be built",
                "no such package",
            ),
            "python": (
                {"image": None, "dockerfile": "bare/Dockerfile"},
                "the image has no python",
                "`interpreter`",
            ),
            "version": ({"python": "3.9"}, "python: wanted 3.9, found 3.", "in the image"),
            "mount": (
                {"container": {"mounts": ["absent"]}},
                "container.mounts: there is no",
                "absent",
            ),
        }
        environments = {name: BOX | settings for name, (settings, *_) in cells.items()}
        project.matrix(environments=environments, backends={"toy": {"container": {"gpus": True}}})
        ran = project.run()
    assert ran.code == 3
    for name, (_, cause, next_step) in cells.items():
        assert cause in ran.record["problems"][name] and next_step in ran.record["problems"][name]
    assert not (project.path / "absent").exists()
    project.matrix(BOX)
    assert project.call("doctor", "m.yaml").code == 0
    for command in ("doctor", "run"):
        ran = project.call(command, "m.yaml", env={"DOCKER_HOST": f"unix://{project.cache}/none"})
        assert (ran.code, "no Docker engine answers" in ran.said, "Start Docker" in ran.said) == (
            3,
            True,
            True,
        )
