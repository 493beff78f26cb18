"""Everything that the dispatcher asks for. Orders must be carried out in their order."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.agent.protocol import Order
from orchestrator.model.attempt import Attempt
from orchestrator.model.job import Job
from orchestrator.model.ports import Journal
from orchestrator.model.slot import Slot


@dataclass(slots=True)
class OpenJob:
    """Set the job up, and answer `JobOpened` or `JobClosed`."""

    job: int


@dataclass(slots=True)
class CloseJob:
    """End the job's supervisor with all its workers, close its journal, and answer `JobClosed`."""

    job: int
    reason: str | None
    """Why it ends early, if it does."""


@dataclass(slots=True)
class Send:
    """Pass an order on to the job's supervisor."""

    job: int
    process: int
    order: Order


@dataclass(slots=True)
class Lease:
    """Lock all of the slot's devices against other runs, or none, and answer `Leased`."""

    slot: Slot


@dataclass(slots=True)
class GiveBack:
    """Give the slot's devices back."""

    slot: Slot


@dataclass(slots=True)
class ProbeDevices:
    """Find out whether the slot's devices work for the job's cell, and answer `Probed`."""

    job: int
    slot: Slot
    uses_torch: bool
    """Otherwise only the host's programs are asked, which is far quicker."""


@dataclass(slots=True)
class StopRun:
    """The dispatcher has stopped the run. Whatever else waits should end too."""

    why: str


@dataclass(slots=True)
class RecordFiles:
    """For the journal: the job's files."""

    job: int
    files: Sequence[str]
    fingerprint: str = ""


@dataclass(slots=True)
class RecordTests:
    """For the journal: the selected tests of a file."""

    job: int
    file: str
    path: str
    tests: Sequence[str]
    load: float = 0
    fingerprint: str = ""


@dataclass(slots=True)
class RecordDoubt:
    """For the journal: whether the file's list of tests may have come from a dead device."""

    job: int
    file: str
    is_doubted: bool


@dataclass(slots=True)
class RecordDropped:
    """For the journal: a file gave no test, or the suite's own code deselected some."""

    job: int
    file: str
    count: int


@dataclass(slots=True)
class RecordClaim:
    """For the journal: what a process may be running from now on."""

    job: int
    process: int
    file: str = ""
    tests: Sequence[str] = ()
    alone: bool = False


@dataclass(slots=True)
class RecordAttempt:
    """For the journal: an attempt that stands."""

    job: int
    attempt: Attempt


@dataclass(slots=True)
class RecordRemark:
    """For the journal: a note, or a problem that makes the job incomplete."""

    job: int
    text: str
    is_problem: bool = False
    is_for_shard: bool = False
    retired_device: str | None = None


@dataclass(slots=True)
class ShowText:
    """For the display: something that the user should know now."""

    job: Job
    text: str


@dataclass(slots=True)
class ShowExpected:
    """For the display: more tests will have a result."""

    job: Job
    tests: int
    files_left: int


@dataclass(slots=True)
class ShowActivity:
    """For the display: what a slot is doing. None if it does nothing."""

    job: Job
    slot: Slot
    what: str | None


@dataclass(slots=True)
class ShowResult:
    """For the display: the last attempt of a test."""

    job: Job
    attempt: Attempt
    is_new: bool


JournalOrder = (
    RecordFiles
    | RecordTests
    | RecordDoubt
    | RecordDropped
    | RecordClaim
    | RecordAttempt
    | RecordRemark
)
DispatchOrder = (
    JournalOrder
    | OpenJob
    | CloseJob
    | Send
    | Lease
    | GiveBack
    | ProbeDevices
    | StopRun
    | ShowText
    | ShowExpected
    | ShowActivity
    | ShowResult
)


def write_to(journal: Journal, order: JournalOrder) -> None:
    match order:
        case RecordAttempt():
            journal.attempted(order.attempt)
        case RecordClaim():
            journal.claimed(order.process, order.file, order.tests, order.alone)
        case RecordTests():
            journal.collected(order.file, order.path, order.tests, order.load, order.fingerprint)
        case RecordDoubt():
            journal.doubted(order.file, order.is_doubted)
        case RecordDropped():
            journal.dropped(order.file, order.count)
        case RecordFiles():
            journal.listed(order.files, order.fingerprint)
        case RecordRemark():
            journal.remarked(order.text, order.is_problem, order.is_for_shard, order.retired_device)
