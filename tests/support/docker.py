"""A Docker engine of the tests' own, and an image that needs no registry.

Outside pytest: `PYTHONPATH=tests python -m support.docker FOLDER` serves one until it is ended.
"""

import contextlib
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import docker
import psutil

from support.project import wait_until

IMAGE = "tests/python:1"
GROUP = 4242
"""May use the engine's socket."""
PACKAGES = "python3,ca-certificates,libstdc++6"
APT_SOURCES = Path("/etc/apt/sources.list.d/debian.sources")


def what_is_missing():
    if lacking := [name for name in ("dockerd", "mmdebstrap") if not shutil.which(name)]:
        return f"{' and '.join(lacking)} must be installed"
    return None if os.geteuid() == 0 else "only root can start a Docker engine"


def root_file_system(folder):
    """This host's Debian release with Python. It takes half a minute, so `folder` keeps it."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    if not (archive := folder / f"{release}.tar").exists():
        draft = folder / f"draft-{os.getpid()}.tar"
        sources = [APT_SOURCES] if APT_SOURCES.exists() else []
        options = ["--quiet", "--variant=essential", f"--include={PACKAGES}"]
        subprocess.run(["mmdebstrap", *options, release, draft, *sources], check=True)
        draft.replace(archive)
    return archive


class Engine:
    def __init__(self, host):
        self.variables = {"DOCKER_HOST": host}
        self.api = docker.APIClient(host, timeout=600)

    def load(self, archive, name=IMAGE):
        repository, _, tag = name.partition(":")
        self.api.import_image_from_file(str(archive), repository, tag)

    def containers(self):
        return self.api.containers(all=True)


@contextlib.contextmanager
def running_engine():
    """It has no bridge and leaves the firewall alone, so containers have loopback or the host's network."""
    # Not under pytest's folder, since the path of a socket must be short.
    with tempfile.TemporaryDirectory(prefix="docker-") as name:
        folder = Path(name)
        folder.chmod(0o711)
        socket, log = folder / "docker.sock", folder / "log"
        (settings := folder / "daemon.json").write_text("{}")
        argv = ["dockerd", "--config-file", settings, "-H", f"unix://{socket}"]
        argv += ["--data-root", folder / "data", "--exec-root", folder / "exec"]
        argv += ["--pidfile", folder / "pid", "--group", str(GROUP), "--bridge=none"]
        argv += ["--iptables=false", "--ip-forward=false", "--ip-masq=false"]
        with log.open("w") as output:
            daemon = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )
        try:
            wait_until(lambda: daemon.poll() is not None or "API listen on" in log.read_text())
            assert daemon.poll() is None, log.read_text()
            engine = Engine(f"unix://{socket}")
            try:
                yield engine
            finally:
                for container in engine.containers():
                    engine.api.remove_container(container["Id"], force=True)
        finally:
            daemon.terminate()
            daemon.wait(60)
            mounts = [each.mountpoint for each in psutil.disk_partitions(all=True)]
            for mount in sorted(mounts, reverse=True):
                if Path(mount).is_relative_to(folder):
                    subprocess.run(["umount", mount], check=True)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with running_engine() as served, contextlib.suppress(KeyboardInterrupt):
        served.load(root_file_system(Path(sys.argv[1])))
        print(f"DOCKER_HOST={served.variables['DOCKER_HOST']} has the image {IMAGE}", flush=True)
        signal.pause()
