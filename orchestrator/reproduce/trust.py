"""Decides whether stored code may run: silently, after it is listed, or only with consent.

`origin.py` says whose it is, and `concerns.py` what in it could run code.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from orchestrator.errors import InputError, SetupError
from orchestrator.model.lock import Lock
from orchestrator.model.reproducer import Reproducer
from orchestrator.reproduce import ecosystem
from orchestrator.reproduce.concerns import (
    SCRIPT,
    Concern,
    added_packages,
    all_that_runs,
    concerns,
    given_by,
)
from orchestrator.reproduce.origin import Origin
from orchestrator.reproduce.overrides import Overrides, as_locked
from orchestrator.system.git import Repository
from orchestrator.system.secrets import redact
from orchestrator.system.text import for_log
from orchestrator.system.validation import validate


@dataclass(frozen=True, kw_only=True)
class ConsentTerms:
    """What the user has said on the command line, and how to reach the user."""

    is_given: bool
    """`--trust`."""
    offline: bool
    tell: Callable[[str], None]
    ask: Callable[[str], bool] | None
    """None without a terminal."""


class Consent:
    """The checks of one input, in their order: `check`, `check_pins`, and then `conclude`."""

    def __init__(
        self, name: str, origin: Origin, terms: ConsentTerms, flags: Overrides | None = None
    ) -> None:
        self.origin = replace(origin, is_vouched_for=True) if terms.is_given else origin
        """For whatever is made from the input."""
        self._name, self._terms, self._flags = name, terms, flags or Overrides()
        self._settled = given_by(self._flags)

    def show(self, *reproducers: Reproducer) -> None:
        """Lists what they run, unless the user vouches for it. It refuses nothing."""
        if self.origin.is_vouched_for:
            return
        if found := self._open(each for one in reproducers for each in all_that_runs(one)):
            whose = "from a stranger" if self.origin.is_from_stranger else "of unknown origin"
            heading = f"{self._name} is {whose}. These items run with your permissions:"
            self._terms.tell(_listed(heading, found))
            if not self.origin.needs_consent:
                self._settled.update(found)

    def check(self, *reproducers: Reproducer) -> None:
        """All that shows without the network."""
        if self.origin.needs_consent:
            self._require(each for one in reproducers for each in concerns(one))
        else:
            self.show(*reproducers)

    def check_pins(self, reproducer: Reproducer, resolve: Callable[[Reproducer], Lock]) -> None:
        """Its commits must be the project's own, and its lock may add only what its pins need."""
        if not self.origin.needs_consent:
            return
        # First, since even resolving a requirement can run the code of a commit.
        self._require(self._foreign_commits(reproducer))
        if (lock := reproducer.lock) and self._open(added_packages(reproducer)):
            tree = reproducer.stored() | {"environment": as_locked(reproducer, lock)}
            resolved = None
            with contextlib.suppress(SetupError, InputError):
                resolved = resolve(validate(Reproducer, tree, "the reproducer"))
            self._require(added_packages(reproducer, resolved))

    def conclude(self) -> None:
        """Only once every check was made. Until then, what is saved keeps the doubt."""
        if self.origin.needs_consent:
            self.origin = replace(self.origin, is_vouched_for=True)

    def _open(self, found: Iterable[Concern]) -> list[Concern]:
        return [each for each in dict.fromkeys(found) if each not in self._settled]

    def _require(self, found: Iterable[Concern]) -> None:
        """A yes covers the items that were shown, and no others."""
        if not (items := self._open(found)):
            return
        said = _listed(
            f"{self._name} needs your consent, because these items are not part of PyTorch:", items
        )
        ask = self._terms.ask
        warning = "These items can run any code with your permissions."
        if any(each.what == SCRIPT for each in items) and not self._flags.no_network:
            warning += " With --no-network, the script runs in a container that has no network."
        if ask is None or not ask(f"{said}\n{warning} Continue?"):
            raise InputError(said, f"{warning} To give your consent, add --trust.")
        self._settled.update(items)

    def _foreign_commits(self, reproducer: Reproducer) -> Iterator[Concern]:
        locked = reproducer.lock.commits if reproducer.lock else {}
        for name, source in reproducer.environment.sources.items():
            if name in self._flags.commits or (
                name in self._flags.sources and not ecosystem.is_own_repository(source.url)
            ):
                continue
            repository = Repository(source.url, self._terms.offline)
            what = f"a commit of {name} that is not in a main branch or a release:"
            for revision in dict.fromkeys(filter(None, (source.commit, locked.get(name)))):
                commit = repository.resolve(revision)
                # A name can be moved after this check, so the name itself must be the project's.
                is_fixed = commit.startswith(revision.lower()) or ecosystem.is_own_name(revision)
                if not is_fixed:
                    yield Concern(
                        f"a branch or tag of {name} that is not a main branch or a release:",
                        revision,
                    )
                elif not repository.is_held_by(commit, ecosystem.is_own_ref):
                    yield Concern(what, revision)


def _listed(heading: str, found: Iterable[Concern]) -> str:
    """Nothing is cut, or a stranger could hide a command behind a long or a second line."""
    lines = [heading, *(f"{each.what} {each.value}" for each in found)]
    return for_log(redact("\n  ".join(line.replace("\n", "\\n") for line in lines)))
