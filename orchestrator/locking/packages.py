"""Resolves what is wanted to versions and hashes, through uv."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

import tomli_w
from packaging.utils import canonicalize_name

from orchestrator.errors import NetworkError, SetupError
from orchestrator.locking.placeholder_wheels import write_placeholders
from orchestrator.locking.requirements import WantedPackages, wheel_identity
from orchestrator.model.cell import is_wheel
from orchestrator.model.lock import Package
from orchestrator.system import network
from orchestrator.system.indexes import WheelTarget, locate
from orchestrator.system.locations import as_url, local_path, portable
from orchestrator.system.scratch import scratch_folder
from orchestrator.system.secrets import has_placeholder, public_location, revealed, with_credentials
from orchestrator.system.uv import Uv, checked
from orchestrator.system.wheels import keep_wheel, wheel_hash

TORCH_FAMILY = re.compile(r"torch(vision|audio)?|(pytorch-)?triton(-\w+)?")
# Older ones lie on every index and accept any torch, so they would "fit" where no real one does.
_REAL_TORCHVISION = "torchvision>=0.3"
_PIN = re.compile(r"([\w.-]+)(?:==(\S+)| @ (\S+))")


class Resolver:
    """Resolves one cell's requirements, taking torch and its family from the named index."""

    def __init__(
        self,
        wanted: WantedPackages,
        index: str | None,
        is_nightly: bool,
        target: WheelTarget,
        base: Path,
        uv: Uv,
    ) -> None:
        self._wanted, self._index, self._is_nightly = wanted, index, is_nightly
        self._target, self._base, self._uv = target, base, uv
        self._wheels: dict[str, tuple[Path, Package]] = {}

    def resolve(self) -> dict[str, Package]:
        wanted, index = self._wanted, self._index
        if not wanted.requirements:
            return {}
        for name, location in wanted.wheels.items():
            self._add_wheel(name, location)
        if index is None:
            return self._compile((), wanted.indexes)
        if (
            (triton := wanted.triton)
            and triton.name not in self._wheels
            and self._serves(triton.name)
        ):
            # An override cannot be tied to an index, so it is given as a file.
            release = locate([str(triton)], index, self._target, self._uv)[triton.name]
            path, sha256 = keep_wheel(release.location, release.hashes, self._uv)
            origin = portable(index, self._base)
            self._wheels[triton.name] = (
                path,
                Package(version=release.version, hashes=[sha256], index=origin),
            )
        asked = {each.name for each in wanted.requirements if not each.url} - self._wheels.keys()
        tied = {"torch"} - self._wheels.keys()
        tied |= set(filter(self._serves, filter(TORCH_FAMILY.fullmatch, asked - tied)))
        if "torchao" in asked and self._serves("torchao"):
            try:
                return self._around(tied | {"torchao"}, index)
            except NetworkError:
                raise
            except SetupError:  # it fits more than one torch, so another index's may be wanted
                pass
        return self._around(tied, index)

    def _around(self, tied: set[str], index: str) -> dict[str, Package]:
        indexes = self._wanted.indexes
        # Which of the family are needed shows only once markers and torch's own requirements count.
        draft = self._compile(tied, [*indexes, index], is_draft=True)
        family = filter(TORCH_FAMILY.fullmatch, draft.keys() - self._wheels.keys() - tied)
        tied = {name for name in tied if name in draft} | {
            name for name in family if draft[name].index or self._serves(name)
        }
        try:
            return self._compile(tied, indexes)
        except NetworkError:
            raise
        except SetupError:  # torch needs something else that only its own index has
            return self._compile(tied, [*indexes, index])

    def _add_wheel(self, name: str, location: str) -> None:
        if path := local_path(location):
            sha256 = wheel_hash(path)
        else:
            path, sha256 = keep_wheel(location, re.findall(r"#sha256=(\w+)", location), self._uv)
        version, url = wheel_identity(location)[1], portable(location, self._base)
        self._wheels[name] = path, Package(version=version, hashes=[sha256], url=url)

    def _markers_of(self, name: str) -> list[str]:
        asking = [each for each in self._wanted.requirements if each.name == name]
        return [f"; {each.marker}" if each.marker else "" for each in asking] or [""]

    def _serves(self, name: str) -> bool:
        try:
            locate([f"{name}>=0.dev0"], self._index, self._target, self._uv)
        except NetworkError:
            raise
        except SetupError:
            return False
        return True

    def _compile(
        self, tied: Collection[str], indexes: Sequence[str], is_draft: bool = False
    ) -> dict[str, Package]:
        """`tied` packages come from the named index, and from nowhere else."""
        wanted = self._wanted
        overrides = [f"{name} @ {path.as_uri()}" for name, (path, _) in self._wheels.items()]
        overrides += wanted.overrides
        if wanted.triton and wanted.triton.name not in self._wheels:
            overrides.append(str(wanted.triton))
        prerelease = ">=0.dev0" if self._is_nightly else ""
        dependencies = [
            *map(str, wanted.requirements),
            *(
                name + prerelease + marker
                for name in sorted(tied)
                for marker in (self._markers_of(name) if is_draft else [""])
            ),
        ]
        project: dict[str, object] = {
            "project": {"name": "orchestrate-cell", "version": "0", "dependencies": dependencies}
        }
        variables = self._target.variables()
        if tied and self._index:
            url = as_url(self._index)
            index = {"name": "named", "url": url, "explicit": True}
            sources = {name: {"index": "named"} for name in tied}
            project["tool"] = {"uv": {"index": [index], "sources": sources}}
            if (login := urlsplit(with_credentials(url))).username:
                variables["UV_INDEX_NAMED_USERNAME"] = unquote(login.username or "")
                variables["UV_INDEX_NAMED_PASSWORD"] = unquote(login.password or "")
        next_step = "Check the versions in `torch`, `triton`, `packages` and `requirements`."
        if "torch" in wanted.provided:
            next_step += (
                f" They must be compatible with torch {wanted.provided['torch']}, which conda"
                " installs."
            )
        with scratch_folder() as scratch:
            placeholders = write_placeholders(wanted.provided, scratch / "provided")
            fixed = {name: placeholders[name] for name in self._fixed()}
            constraints = [*wanted.constraints, _REAL_TORCHVISION]
            constraints += [f"{name} @ {path.as_uri()}" for name, path in fixed.items()]
            preferred = {name: f"{name}=={version}" for name, version in wanted.provided.items()}
            preferred |= {each.partition("==")[0]: each for each in wanted.preferences}
            files = {
                "pyproject.toml": tomli_w.dumps(project),
                "overrides.txt": "\n".join(overrides),
                "constraints.txt": "\n".join(constraints),
                "locked.txt": "\n".join(preferred.values()),  # uv keeps what its output holds
            }
            for name, text in files.items():
                (scratch / name).write_text(revealed(text), encoding="utf-8")
            arguments = ["pip", "compile", "pyproject.toml", "--generate-hashes", "--no-header"]
            arguments += [
                "--emit-index-annotation",
                "--output-file",
                "locked.txt",
                *self._target.flags(),
            ]
            arguments += ["--overrides", "overrides.txt"] if overrides else []
            arguments += ["--constraints", "constraints.txt"]
            completed = network.with_retries(
                lambda: checked(
                    self._uv.call(
                        arguments,
                        more_indexes=indexes,
                        more_links=[str(scratch / "provided")] if placeholders else [],
                        variables=variables,
                        directory=scratch,
                        has_secret_url=any(map(has_placeholder, files.values())),
                    ),
                    f"the packages cannot be resolved for {self._target.platform}",
                    next_step,
                )
            )
        found = self._parse(completed.text, tied, indexes)
        return found | {name: Package(version=wanted.provided[name]) for name in fixed}

    def _fixed(self) -> list[str]:
        """What is provided of torch's family: an index's build of it would not fit the rest."""
        wanted = self._wanted
        replaced = {*self._wheels, wanted.triton and wanted.triton.name}
        return [n for n in wanted.provided if TORCH_FAMILY.fullmatch(n) and n not in replaced]

    def _parse(
        self, text: str, tied: Collection[str], indexes: Sequence[str]
    ) -> dict[str, Package]:
        named = {revealed(as_url(index)).rstrip("/"): index for index in indexes}
        packages = {}
        for block in re.split(r"\n(?=\S)", text):
            if not (pin := _PIN.match(block)):
                continue
            name, url = canonicalize_name(pin[1]), pin[3] and public_location(pin[3])
            served = re.search(r"# from (\S+)", block)
            origin = named.get(re.sub(r"//[^/]*@", "//", served[1]).rstrip("/")) if served else None
            origin = self._index if name in tied else origin
            packages[str(name)] = Package(
                version=pin[2] or (wheel_identity(url)[1] if is_wheel(url) else ""),
                hashes=re.findall(r"--hash=sha256:(\w+)", block),
                index=origin and portable(origin, self._base),
                url=url and portable(url, self._base),
            )
        return packages | {name: package for name, (_, package) in self._wheels.items()}
