"""One container as a launcher. Paths inside it are the same as outside."""

import contextlib
import glob
import io
import os
import re
import tarfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from docker.errors import NotFound
from docker.types import DeviceRequest, Mount

from orchestrator.errors import SetupError
from orchestrator.model.cell import Cell
from orchestrator.model.environment import AGENT, Completed, Connection, Sink
from orchestrator.provision.docker_engine import OWNER_LABEL, Engine, engine_errors
from orchestrator.provision.docker_exec import Exec
from orchestrator.system import stop_flag
from orchestrator.system.cache import cache_dir
from orchestrator.system.processes import TIMED_OUT

_HOME = "/orchestrate-home"
# The kernel's count of kills, in cgroup versions 2 and 1. Docker's `OOMKilled` misses most.
_MEMORY_FILES = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")


def check_host_paths(cell: Cell, with_devices: bool = True) -> None:
    """Docker would say less, or create the path, owned by root."""
    settings = cell.spec.container
    devices = settings.devices if with_devices else []
    for key, entries in (("mounts", settings.mounts), ("devices", devices)):
        for path in (entry.partition(":")[0] for entry in entries):
            if not os.path.exists(path):
                raise SetupError(f"container.{key}: there is no {path}")


def _mounts(cell: Cell, shared: Mapping[Path, bool]) -> list[Mount]:
    """`shared` maps further paths to whether they are read-only."""
    cache_dir().mkdir(parents=True, exist_ok=True)
    paths = {**shared, AGENT.parent: True, cache_dir(): False}
    mounts = {str(path): (str(path), is_read_only) for path, is_read_only in paths.items()}
    for mount in cell.spec.container.mounts:
        outside, *rest = mount.split(":")
        if not os.path.exists(outside):  # a host that only locks the cell need not have it
            continue
        inside = next((part for part in rest if part.startswith("/")), outside)
        mounts[inside] = outside, "ro" in rest
    return [
        Mount(inside, outside, "bind", read_only) for inside, (outside, read_only) in mounts.items()
    ]


def _device_paths(cell: Cell) -> list[str]:
    patterns = cell.backend.container.devices
    return [path for pattern in patterns for path in sorted(glob.glob(pattern))]


def _test_settings(cell: Cell) -> dict[str, Any]:
    settings, passthrough = cell.spec.container, cell.backend.container
    nodes = [node for node in _device_paths(cell) if not os.path.isdir(node)] + settings.devices
    owners = set()
    for node in (node.partition(":")[0] for node in nodes):
        owners |= {os.stat(path).st_gid for path in (node, *glob.glob(f"{node}/*"))} - {0}
    return {
        "network_mode": settings.network,
        "devices": nodes,
        # By number, since a group's name means something else in the image.
        "group_add": [*map(str, sorted(owners)), *settings.groups],
        "device_requests": [DeviceRequest(count=-1, capabilities=[["gpu"]])]
        if passthrough.gpus
        else None,
        "shm_size": settings.shm_size,
        "mem_limit": settings.memory,
        "memswap_limit": settings.memory,
        "cap_add": settings.cap_add,
        "security_opt": settings.security_opt,
        "ipc_mode": settings.ipc,
        "privileged": settings.privileged,
    }


@contextlib.contextmanager
def start_container(
    engine: Engine, image: str, cell: Cell, shared: Mapping[Path, bool], for_tests: bool
) -> Iterator["ContainerLauncher"]:
    """One that is not for tests installs packages, over the host's network."""
    api = engine.api
    settings = _test_settings(cell) if for_tests else {"network_mode": "host"}
    if for_tests:  # Docker passes no links, and oneCCL finds the cards by those in /dev/dri/by-path
        shared = {**shared, **{Path(p): True for p in _device_paths(cell) if os.path.isdir(p)}}
    with contextlib.ExitStack() as held:
        with engine_errors(f"a container of {image} cannot be started"):
            container = api.create_container(
                image,
                # It ends with its input, so even a run that is killed leaves nothing running.
                entrypoint=["cat"],
                stdin_open=True,
                user=f"{os.getuid()}:{os.getgid()}",
                labels={OWNER_LABEL: engine.owner},
                healthcheck={"test": ["NONE"]},
                host_config=api.create_host_config(
                    init=True, mounts=_mounts(cell, shared), **settings
                ),
            )["Id"]
            held.callback(engine.remove, container)
            user = _add_user(engine, container)
            held.enter_context(
                contextlib.closing(api.attach_socket(container, {"stdin": 1, "stream": 1}))
            )
            api.start(container)
            given = api.inspect_container(container)["Config"]["Env"] or []
        variables = {
            "LANG": "C.UTF-8",
            "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        }
        variables |= dict(pair.split("=", 1) for pair in given if "=" in pair)
        yield ContainerLauncher(
            engine, container, variables | {"HOME": _HOME, "USER": user, "LOGNAME": user}
        )


def _add_user(engine: Engine, container: str) -> str:
    """Gives the caller's id a name and a home. Without them, `getpass.getuser()` raises."""
    uid, gid, users = os.getuid(), os.getgid(), ""
    with contextlib.suppress(NotFound):
        chunks, _ = engine.api.get_archive(container, "/etc/passwd")
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
            users = (archive.extractfile("passwd") or io.BytesIO()).read().decode(errors="replace")
    names = [
        line.partition(":")[0] for line in users.splitlines() if line.split(":")[2:3] == [str(uid)]
    ]
    if not names:
        users = f"{users.rstrip()}\ntester:x:{uid}:{gid}::{_HOME}:/bin/sh\n"
    passwd, home = tarfile.TarInfo("etc/passwd"), tarfile.TarInfo(_HOME[1:])
    passwd.size = len(users.encode())
    home.type, home.mode, home.uid, home.gid = tarfile.DIRTYPE, 0o755, uid, gid
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        archive.addfile(passwd, io.BytesIO(users.encode()))
        archive.addfile(home)
    engine.api.put_archive(container, "/", packed.getvalue())
    return [*names, "tester"][0]


class ContainerLauncher:
    """Starts processes inside one running container."""

    def __init__(self, engine: Engine, container: str, variables: dict[str, str]) -> None:
        self._engine, self._container, self._variables = engine, container, variables
        self._named_kills = 0

    def base_variables(self) -> dict[str, str]:
        return dict(self._variables)

    def run(
        self,
        argv: Sequence[str],
        variables: Mapping[str, str],
        directory: str | None = None,
        timeout: float | None = None,
        sink: Sink | None = None,
    ) -> Completed:
        """A process that is given up on ends with its container."""
        process = Exec(self._engine, self._container, argv, variables, directory)
        process.end_input()
        lines: list[bytes] = []
        reader = threading.Thread(target=lambda: lines.extend(process.lines(sink)), daemon=True)
        reader.start()
        began = time.monotonic()
        while reader.is_alive():
            stop_flag.check()
            if timeout and time.monotonic() - began > timeout:
                return Completed(TIMED_OUT, b"", f"no answer in {timeout:g} s".encode())
            reader.join(0.05)
        errors = process.close()
        return Completed(process.exit_code(), b"".join(lines), errors.encode())

    def connect(self, argv: Sequence[str], variables: Mapping[str, str]) -> Connection:
        return Exec(self._engine, self._container, argv, variables, None)

    def interact(
        self, argv: Sequence[str], variables: Mapping[str, str], directory: str | None
    ) -> int:
        shell = ["sh", "-c", "command -v bash > /dev/null && exec bash; exec sh"]
        is_terminal = os.isatty(0) and os.isatty(1)
        return Exec(
            self._engine, self._container, argv or shell, variables, directory, is_terminal
        ).attach()

    def ran_out_of_memory(self) -> bool:
        with contextlib.suppress(SetupError):
            process = Exec(self._engine, self._container, ["cat", *_MEMORY_FILES], {}, None)
            kills = re.search(rb"oom_kill (\d+)", b"".join(process.lines()))
            process.close()
            if kills and int(kills[1]) > self._named_kills:
                self._named_kills += 1
                return True
        return False
