"""Changes the pins of a cell or a reproducer, as the user's flags and this machine require."""

import os
import re
import sys
from collections.abc import Collection
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from orchestrator.errors import InputError, nearest
from orchestrator.model.cell import NIGHTLY, Cell, EnvironmentSpec, Torch, is_wheel
from orchestrator.model.ids import join_id, split_id
from orchestrator.model.lock import Lock
from orchestrator.model.overrides import PinOverrides
from orchestrator.model.reproducer import Reproducer
from orchestrator.model.suite import Suite
from orchestrator.provision.kinds import KINDS, check_kind, keys_of_kinds, kind_named, kind_of
from orchestrator.reproduce import ecosystem
from orchestrator.reproduce.device_names import arguments_on, device_of, script_on
from orchestrator.system import this_machine
from orchestrator.system.secrets import passed_among
from orchestrator.system.validation import check_choice, validate

UNSET = "none"
Stored = dict[str, Any]
NO_NETWORK = {"network": "none"}
_FOLLOW_TORCH = ("torchvision", "torchaudio", "torchao", "torch-npu")
_AT = "with these flags"
_SCRIPT_OF_WINDOWS = (".bat", ".cmd", ".ps1")


class Overrides(PinOverrides):
    """The flags that change a reproducer's pins."""

    backend: str | None = None
    os: str | None = None
    kind: str | None = None
    python: str | None = None
    driver: str | None = None
    interpreter: str | None = None
    image: str | None = None
    activate: list[str] = []
    no_network: bool = False

    def with_image_for(self, spec: EnvironmentSpec) -> "Overrides":
        """`--no-network` needs a container. Python's full image has the compiler for inductor."""
        if not self.no_network:
            return self
        if self.interpreter or self.kind:
            raise InputError(
                "--no-network needs a container, so it cannot be used with --interpreter or --kind",
                "Remove --interpreter and --kind.",
            )
        if self.image or spec.image or spec.dockerfile:
            return self
        python = self.python or spec.python or f"3.{sys.version_info.minor}"
        return self.model_copy(update={"image": f"python:{python}"})

    @property
    def moves_a_pin(self) -> bool:
        pins = self.kind, self.python, self.torch, self.index, self.triton, self.interpreter
        return any((*pins, self.image, self.commits, self.packages))


def overridden(cell: Cell, flags: PinOverrides) -> Cell:
    """Flags about a source that the cell lacks are meant for other cells."""
    own = {
        key: {name: value for name, value in given.items() if name in cell.spec.sources}
        for key, given in (("sources", flags.sources), ("commits", flags.commits))
    }
    _override_pins(tree := cell.spec.stored(), flags.model_copy(update=own))
    spec = validate(EnvironmentSpec, tree, _AT)
    suites = {name: _without_variables(suite, flags.env) for name, suite in cell.suites.items()}
    return cell.model_copy(update={"spec": spec, "suites": suites})


def _without_variables(suite: Suite, names: Collection[str]) -> Suite:
    """A suite's own value would win over that of `--env`."""

    def rest(env: dict[str, str]) -> dict[str, str]:
        return {name: value for name, value in env.items() if name not in names}

    files = {
        key: each.model_copy(update={"env": rest(each.env)}) for key, each in suite.files.items()
    }
    return suite.model_copy(update={"env": rest(suite.env), "files": files})


def retargeted(reproducer: Reproducer, flags: Overrides) -> tuple[Reproducer, list[str]]:
    """With what had to be assumed."""
    tree, old, lock, assumed = reproducer.stored(), reproducer.environment, reproducer.lock, []
    spec, backend = tree["environment"], flags.backend or old.backend
    system = flags.os if flags.os not in (None, UNSET) else old.os or this_machine.OS
    is_elsewhere = (
        lock
        and not kind_of(old).own_system
        and ((lock.platform.os, lock.platform.arch) != (system, this_machine.ARCH))
    )
    lacks_python = not kind_of(old).can_be_opened_here(old)
    is_rebuilt = lacks_python and not (flags.interpreter or flags.kind)
    if lock and (is_elsewhere or is_rebuilt or flags.moves_a_pin or backend != old.backend):
        spec = tree["environment"] = as_locked(reproducer, lock)
        del tree["lock"]
        assumed.append(
            "the stored lock does not apply to this host or these flags. The pins keep their"
            " locked versions unless a flag overrides them, and other packages are resolved again"
        )
    if is_rebuilt:
        assumed.append(
            f"the interpreter {old.interpreter} was not found, so a new venv is used instead"
        )
    if backend != old.backend:
        _move_to_backend(tree, old.backend, backend)
    if flags.os:
        on_windows = system == "windows"
        scripts = spec.get("activate", [])
        spec["activate"] = [
            s for s in scripts if s.lower().endswith(_SCRIPT_OF_WINDOWS) == on_windows
        ]
        spec["driver"] = spec.get("driver") if system == old.os else None
    implied = "existing" if flags.interpreter else "container" if flags.image else None
    if kind := flags.kind or implied or ("venv" if is_rebuilt else None):
        _change_kind(spec, old.kind, kind)
    _override_host(spec, flags)
    secrets = passed_among(flags.env, old.pass_env)
    os.environ.update(secrets)  # passed on from there, they reach no file
    public = {name: value for name, value in flags.env.items() if name not in secrets}
    _override_pins(spec, flags.model_copy(update={"env": public}))
    tree["suite"] = _without_variables(reproducer.suite, flags.env).stored()
    if flags.backend and reproducer.reported:
        assumed += _name_device(tree, reproducer, flags.backend)
    if flags.no_network:
        spec["container"] = spec.get("container", {}) | NO_NETWORK
    changed = validate(Reproducer, tree, _AT)
    check_kind(changed.environment, _AT, "environment")
    return changed, assumed


def with_torch(reproducer: Reproducer, version: str | None, index: str | None) -> Reproducer:
    """The packages that are built for one torch lose their pins, so that they follow it."""
    spec = reproducer.environment
    packages = [
        name if (name := package_name(text)) in _FOLLOW_TORCH else text for text in spec.packages
    ]
    changes = {"torch": Torch(version=version, index=index), "triton": None, "packages": packages}
    return reproducer.model_copy(update={"environment": spec.model_copy(update=changes)})


def as_locked(reproducer: Reproducer, lock: Lock) -> Stored:
    """Its environment, with each pin that it names at the version or commit of the lock."""
    spec, versions = reproducer.environment.stored(), lock.versions()

    def exact(text: str) -> str:
        wanted = None if is_wheel(text) else Requirement(text)
        version = wanted and versions.get(canonicalize_name(wanted.name))
        if not wanted or not version or wanted.url or wanted.extras or wanted.marker:
            return text
        return f"{wanted.name}=={version}" if ecosystem.is_own_package(wanted.name) else text

    spec["packages"] = [exact(text) for text in spec.get("packages", [])]
    if not kind_of(reproducer.environment).installs_packages:
        # Nothing says which of all that it holds are needed.
        spec["python"] = lock.platform.python
        usual = ("numpy", "scipy", "expecttest", "hypothesis", "pytest")
        spec["packages"] += [f"{name}=={versions[name]}" for name in usual if name in versions]
    if "torch" in versions and "wheel" not in spec.get("torch", {}):
        spec["torch"] = spec.get("torch", {}) | {"version": versions["torch"]}
    for name, source in spec.get("sources", {}).items():
        if "commit_from" not in source and name in lock.commits:
            source["commit"] = lock.commits[name]
    return spec


def _move_to_backend(tree: Stored, old: str, new: str) -> None:
    spec = tree["environment"]
    spec |= {"backend": new, "driver": None, "triton": None}
    if (torch := spec.get("torch")) and "wheel" not in torch:
        version, index = torch.get("version"), torch.get("index")
        if index is None or ecosystem.is_own_index(index):
            is_served = index or new not in ("cpu", "mps")
            torch["index"] = ecosystem.index_for(new, index, version=version) if is_served else None
        torch["version"] = version and version.partition("+")[0]
    old, new = device_of(old), device_of(new)

    def renamed(test: str) -> str:
        file, name = split_id(test)
        name = re.sub(rf"{re.escape(old.upper())}(?=::|$)", new.upper(), name)
        return join_id(file, re.sub(rf"(?<=_){re.escape(old)}(?![^\W_])", new, name))

    tree["tests"] = [renamed(test) for test in tree.get("tests", [])]
    for key in ("failures", "tolerances", "references"):
        tree[key] = {renamed(test): value for test, value in tree.get(key, {}).items()}


def _name_device(tree: Stored, reproducer: Reproducer, backend: str) -> list[str]:
    """In a report's script and arguments. It returns what was assumed."""
    for key in ("command", "args"):
        if isinstance(words := tree["suite"].get(key), list):
            tree["suite"][key] = arguments_on(backend, words)
    scripts = {name: script_on(backend, text) for name, text in reproducer.scripts.items()}
    if scripts == reproducer.scripts:
        return []
    tree["files"] |= {name: {"text": text} for name, text in scripts.items()}
    return [f"the script was changed so that it uses {device_of(backend)}"]


def _change_kind(spec: Stored, old: str, kind: str) -> None:
    check_choice(kind, KINDS, _AT, "environment.kind")
    if kind != old:
        for key in (*keys_of_kinds(), "container"):
            spec.pop(key, None)
        spec["kind"] = kind
        if not kind_named(kind).installs_packages:
            # It is taken as it is, and the answer says how it differs.
            spec |= {
                "python": None,
                "torch": None,
                "triton": None,
                "packages": [],
                "requirements": [],
            }


def _override_host(spec: Stored, flags: Overrides) -> None:
    for key in ("os", "python", "driver", "interpreter", "image"):
        if value := getattr(flags, key):
            spec[key] = None if value == UNSET else value
    if flags.image:
        spec["dockerfile"] = None
    spec["activate"] = [*spec.get("activate", []), *flags.activate]


def _override_pins(spec: Stored, flags: PinOverrides) -> None:
    if flags.triton:
        spec["triton"] = None if flags.triton == UNSET else flags.triton
    torch = spec.get("torch") or {}
    if flags.torch:
        index = torch.get("index")
        if flags.torch == NIGHTLY and (index is None or ecosystem.is_own_index(index)):
            build = index.rstrip("/").rpartition("/")[2] if index else spec.get("backend", "cpu")
            index = ecosystem.index_for(build, is_nightly=True)
        torch = {"wheel" if is_wheel(flags.torch) else "version": flags.torch, "index": index}
        spec["triton"] = spec.get("triton") if flags.triton else None  # the wheel picks its own
    if flags.index:
        torch["index"] = None if flags.index == UNSET else flags.index
    spec["torch"] = None if flags.torch == UNSET else torch or None
    sources = spec.setdefault("sources", {})
    for name in (*flags.sources, *flags.commits):
        if name not in sources:
            raise InputError(f"there is no source '{name}'", nearest(name, sources))
        sources[name]["url"] = flags.sources.get(name, sources[name]["url"])
        if name in flags.commits:
            sources[name] |= {"commit": flags.commits[name], "commit_from": None}
    replaced = set(map(package_name, flags.packages))
    kept = [each for each in spec.get("packages", []) if package_name(each) not in replaced]
    spec["packages"] = [*kept, *flags.packages]
    if spec.get("requirements"):  # they may pin another version
        spec["exclude_packages"] = [*spec.get("exclude_packages", []), *sorted(replaced)]
    spec["env"] = {**spec.get("env", {}), **flags.env}


def package_name(text: str) -> str:
    name = re.split(r"[/\\]", text)[-1].partition("-")[0] if is_wheel(text) else text
    return canonicalize_name(re.split(r"[^\w.-]", name)[0])
