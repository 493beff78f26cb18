"""A reproducer: one cell, one suite and a few tests, with all that is needed to run them again."""

import base64
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from orchestrator.model.attempt import Cause, Outcome
from orchestrator.model.backend import Backend
from orchestrator.model.base import Model, Name, Regex, matching
from orchestrator.model.cell import EnvironmentSpec, InnerPath
from orchestrator.model.expectations import Tolerance
from orchestrator.model.lock import Lock
from orchestrator.model.metrics import Numbers
from orchestrator.model.provenance import Provenance
from orchestrator.model.suite import Suite, TestIds

PACKED = "packed-files"
"""The folder into which `files` are unpacked, and with which the paths to them start."""
SAMPLE_VARIABLE = "PYTORCH_OPINFO_SAMPLE_INPUT_INDEX"


def _decodable(text: str) -> str:
    base64.b64decode(text, validate=True)
    return text


class PackedFile(Model):
    """A local file inside a reproducer."""

    text: str = ""
    """Readable, so that whoever is asked to trust it can see what it does."""
    binary: Annotated[str, AfterValidator(_decodable)] = ""
    executable: bool = False

    @property
    def content(self) -> bytes:
        return base64.b64decode(self.binary) or self.text.encode(errors="replace")


class Failure(Model):
    """How a test failed when its reproducer was made."""

    outcome: Outcome
    cause: Cause
    signature: str


class Reported(Model):
    """What a bug report says, where the run may differ from it."""

    torch: str | None = None
    backend: str | None = None
    statuses: list[str] = []
    """Of its failed models, such as `fail_accuracy`."""


class Reproducer(Model):
    """One cell, one suite and a few tests, with all that is needed to run them again."""

    version: int
    cell: Annotated[str, matching(r"\w[^\x00-\x1f]{0,999}", "a cell's name")]
    suite_name: Name
    environment: EnvironmentSpec
    suite: Suite
    backends: dict[Name, Backend] = {}
    tests: TestIds = []
    in_order: bool = False
    sample: Annotated[int, Field(ge=0)] | None = None
    """The one OpInfo sample to run."""
    workers: Annotated[int, Field(ge=1, le=4096)] | None = None
    lock: Lock | None = None
    host: dict[str, str] = {}
    """Facts about the machine on which it failed, without its name."""
    failures: dict[str, Failure] = {}
    """How the tests failed there. Other `tests` only run before them."""
    error: str | None = None
    """What a bug report quotes, where there are no `failures`."""
    reported: Reported | None = None
    references: dict[str, Numbers] = {}
    """For a test that got slower: the numbers that it was compared with."""
    tolerances: dict[str, Tolerance] = {}
    causes: dict[Cause, list[Regex]] = {}
    files: dict[Annotated[InnerPath, matching(r"[^:]+", "a plain path")], PackedFile] = {}
    needs: list[str] = []
    """What could not travel in it."""
    provenance: Provenance = Provenance()

    @property
    def earlier_tests(self) -> list[str]:
        """Those that run only because the others fail after them."""
        if not self.in_order:
            return []
        return [test for test in self.tests[:-1] if test not in self.failures]

    @property
    def scripts(self) -> dict[str, str]:
        """The text of each Python file, if it runs a bug report's script."""
        names = [name for name in self.files if self.suite.symptom and name.endswith(".py")]
        return {name: self.files[name].content.decode(errors="replace") for name in names}

    def variables(self) -> dict[str, str]:
        """The suite's own."""
        sample = {} if self.sample is None else {SAMPLE_VARIABLE: str(self.sample)}
        return self.suite.env | sample

    def matrix(self) -> dict[str, Any]:
        """As a matrix file would say it."""
        suite = self.suite.model_copy(update={"env": self.variables()})
        tree = {
            "version": self.version,
            "environments": {"repro": self.environment.stored()},
            "suites": {self.suite_name: suite.stored()},
            "backends": {name: backend.stored() for name, backend in self.backends.items()},
        }
        return {key: value for key, value in tree.items() if value}
