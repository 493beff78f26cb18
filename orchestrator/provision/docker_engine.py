"""The Docker engine: reaching it, and getting images from it."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import docker
import psutil
import requests
from docker.auth import INDEX_NAME
from docker.errors import APIError, DockerException, ImageNotFound
from docker.utils import parse_repository_tag
from docker.utils.build import create_archive

from orchestrator.errors import SetupError
from orchestrator.model.base import digest
from orchestrator.model.cell import EnvironmentSpec
from orchestrator.model.excerpts import end_of
from orchestrator.model.ports import Notify
from orchestrator.system import network, stop_flag
from orchestrator.system.cache import CacheEntry
from orchestrator.system.docker_context import context_files, image_tag
from orchestrator.system.secrets import revealed, without_credentials

OWNER_LABEL = "torch-test-orchestrator.owner"
BUILT_LABEL = "torch-test-orchestrator.built"
ENGINE_ERRORS = (DockerException, requests.RequestException, OSError)


def _owner(pid: int) -> str:
    """Names a process for good: its id alone may be used again, or be another machine's."""
    with contextlib.suppress(psutil.Error, OSError):
        if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            started = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
            return f"{os.uname().nodename} {os.readlink('/proc/self/ns/pid')} {pid} {started}"
    return ""


def _proxies() -> dict[str, str]:
    """Docker keeps these arguments, and no others, out of an image's history."""
    names = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
    proxies = {name: os.environ[name] for name in names if name in os.environ}
    without_credentials(" ".join(proxies.values()))
    return proxies


@contextlib.contextmanager
def engine_errors(what: str) -> Iterator[None]:
    try:
        yield
    except ENGINE_ERRORS as error:
        said = str(error.explanation if isinstance(error, APIError) else error)
        if "could not select device driver" in said or "nvidia-container" in said:
            raise SetupError(
                f"Docker has no GPU runtime: {said}",
                "Install the NVIDIA Container Toolkit, then run `nvidia-ctk runtime configure` and restart Docker.",
            ) from None
        raise network.failure(what, said) from None


class Engine:
    """A connection to Docker that pulls and builds images."""

    def __init__(self, offline: bool, say: Notify) -> None:
        self._offline, self._say = offline, say
        self.owner = _owner(os.getpid())
        where = os.environ.get("DOCKER_HOST", "its default socket")
        try:
            self.api = docker.from_env(timeout=600).api
            self.api.ping()
        except ENGINE_ERRORS as error:
            if "Permission" in str(error):
                raise SetupError(
                    f"you have no permission to use Docker at {where}",
                    "Join the group docker (`sudo usermod -aG docker $USER`), then log in again.",
                ) from None
            raise SetupError(
                f"no Docker engine answers at {where}",
                "Start Docker, or point DOCKER_HOST at an engine.",
            ) from None

    def remove_orphans(self) -> None:
        """Removes the containers of this host's runs that were killed."""
        with engine_errors("Docker cannot list its containers"):
            containers = self.api.containers(all=True, filters={"label": OWNER_LABEL})
        for container in containers:
            label = container["Labels"][OWNER_LABEL]
            words = label.split()
            if words[:2] == self.owner.split()[:2] and _owner(int(words[2])) != label:
                self.remove(container["Id"])

    def remove(self, container: str) -> None:
        with contextlib.suppress(*ENGINE_ERRORS):
            self.api.remove_container(container, force=True, v=True)

    def inspect(self, image: str) -> dict[str, Any] | None:
        with engine_errors(f"Docker cannot inspect {image}"):
            try:
                found: dict[str, Any] = self.api.inspect_image(image)
            except ImageNotFound:
                return None
        return found

    def pinned_image(self, spec: EnvironmentSpec) -> str:
        """A name for the environment's image that always means the same one."""
        if spec.dockerfile:
            return self.provide(image_tag(Path(spec.dockerfile), spec.container.build_args), spec)
        assert spec.image is not None
        if "@" in spec.image:
            return self.provide(spec.image, spec)
        if self._digest(spec.image) and not self._offline:  # the tag may have moved
            try:
                with network.attempts(1):
                    self._pull(spec.image, spec)
            except SetupError:
                self._say(f"warning: {spec.image} cannot be pulled, so the local copy is used")
        found = self.inspect(self.provide(spec.image, spec)) or {}
        # An image that was built or imported here has only an id.
        return self._digest(spec.image) or str(found["Id"])

    def _digest(self, image: str) -> str | None:
        repository = parse_repository_tag(image)[0]
        short = repository.removeprefix(f"{INDEX_NAME}/").removeprefix("library/")
        digests = (self.inspect(image) or {}).get("RepoDigests") or []
        return next((each for each in digests if each.partition("@")[0] == short), None)

    def provide(self, image: str, spec: EnvironmentSpec) -> str:
        with CacheEntry("images", digest(image)).exclusive():
            if self.inspect(image) is None:
                if self._offline:
                    raise SetupError(
                        f"Docker does not have the image {image}", "Run once without --offline."
                    )
                if spec.dockerfile:
                    self._build(Path(spec.dockerfile), image, spec)
                else:
                    self._pull(image, spec)
        return image

    def _pull(self, image: str, spec: EnvironmentSpec) -> None:
        if image.startswith("sha256:"):
            raise SetupError(
                f"Docker does not have the image that was locked for {spec.image}"
                f" ({image[:19]}), and that image did not come from a registry",
                "Load it with `docker load`, or run `orchestrate lock` again.",
            )

        def attempt() -> None:
            with engine_errors(f"the image {image} is not on this host, and cannot be pulled"):
                self._follow(self.api.pull(image, stream=True, decode=True))

        self._say(f"pulling {image}")
        try:
            network.with_retries(attempt)
        except SetupError as error:
            raise SetupError(
                error.cause, "Check `image`, the network, and `docker login`."
            ) from None

    def _build(self, dockerfile: Path, tag: str, spec: EnvironmentSpec) -> None:
        self._say(f"building the image of {dockerfile}")
        with (
            engine_errors(f"{dockerfile} cannot be built"),
            tempfile.TemporaryFile() as context,
        ):
            create_archive(str(dockerfile.parent), context_files(dockerfile), context)
            steps = self.api.build(
                fileobj=context,
                custom_context=True,
                dockerfile=dockerfile.name,
                tag=tag,
                buildargs=_proxies()
                | {name: revealed(value) for name, value in spec.container.build_args.items()},
                labels={BUILT_LABEL: ""},
                network_mode="host",
                forcerm=True,
                decode=True,
            )
            self._follow(steps)

    @staticmethod
    def _follow(steps: Iterator[dict[str, Any]]) -> None:
        said = ""
        for step in steps:
            stop_flag.check()
            said = end_of(said + step.get("stream", ""), 2000)
            if "error" in step:
                raise DockerException(said + step["error"])
