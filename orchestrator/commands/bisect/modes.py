"""Two modes of `bisect`: a matrix with a pin's two ends, or a good run and a bad one."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from orchestrator.commands.bisect.pin_range import Conclusion, PinRange, search
from orchestrator.commands.bisect.state import open_state
from orchestrator.commands.bisect.steps import JudgedStep, Point, StepRunner, StepSettings
from orchestrator.errors import InputError, Interrupted, NetworkError, SetupError, nearest
from orchestrator.hardware.host import HostProbe
from orchestrator.locking.lock_diff import LockChange, LockedCell, changes_between, mixed
from orchestrator.locking.locker import Locker
from orchestrator.model.cell import Cell, Matrix
from orchestrator.model.ids import join_id, spellings, split_id
from orchestrator.model.lock import Lock
from orchestrator.model.ports import Say
from orchestrator.pipeline.locks import locks_from_file, resolve_afresh
from orchestrator.pipeline.matrices import (
    choose,
    lock_path,
    matching_cells,
    open_matrix,
    with_suites,
)
from orchestrator.pipeline.runs import recall_credentials
from orchestrator.pipeline.stored_cells import admit_cells
from orchestrator.provision.kinds import kind_of
from orchestrator.reproduce.origin import OWN, Origin, joint_origin
from orchestrator.reproduce.trust import ConsentTerms
from orchestrator.runs.folder import RunFolder
from orchestrator.runs.journal import read_journal
from orchestrator.runs.results import read_rows
from orchestrator.system import stop_flag, this_machine
from orchestrator.system.device_variables import with_inherited_in_env
from orchestrator.system.git import Repository
from orchestrator.system.text import counted, first_names


@dataclass(frozen=True)
class BisectRequest:
    """The flags that both modes take, and where to report each step."""

    settings: StepSettings
    cells: Sequence[str]
    suites: Sequence[str]
    out: Path | None
    say: Say
    tell: Callable[[JudgedStep], None]


@dataclass(frozen=True)
class PinEnds:
    """A source or a package, with its good and its bad value as the user typed them."""

    name: str
    is_source: bool
    good: str
    bad: str | None
    """None for the version of a package that the cell has."""


def bisect_pin(
    path: Path, pin: PinEnds, lock_file: Path | None, request: BisectRequest
) -> Conclusion:
    matrix = open_matrix(path)
    cell = _only(choose(matrix, request.cells, request.suites, [request.settings.test]))
    check_pin(cell, pin)
    _check_host(cell, request)
    lock = None
    if lock_file or lock_path(matrix).exists():
        lock = locks_from_file(lock_file or lock_path(matrix), matrix, [cell], request.say)[
            cell.name
        ]
    question = [cell.stored(), lock and lock.stored(), repr(pin)]
    with step_runner(question, lambda _: matrix, OWN, request) as runner:
        return search_pin(pin, lock, runner, request, cell)


def search_pin(
    pin: PinEnds, lock: Lock | None, runner: StepRunner, request: BisectRequest, cell: Cell
) -> Conclusion:
    state = runner.state
    locker = Locker(Path(runner.matrix.path).parent, request.settings.options.offline)
    lock = lock or state.record.lock or resolve_afresh(cell, locker, request.say)
    state.write(lock=lock)
    pin_range = PinRange(cell, lock, locker, runner, request.say)
    if pin.is_source:
        repository = Repository(cell.spec.sources[pin.name].url, locker.offline)
        ends = state.listed("ends", lambda: _ends(pin, "HEAD", partial(_commit, repository)))
        return pin_range.over_commits(pin.name, *ends)
    name = canonicalize_name(pin.name)
    if name not in (held := lock.versions()):
        raise InputError(f"{cell.name} has no package '{name}'", nearest(name, held))
    ends = state.listed("ends", lambda: _ends(pin, held[name], partial(_version, pin_range, name)))
    return pin_range.over_versions(name, *ends)


def bisect_runs(
    good_path: Path, bad_path: Path, request: BisectRequest, terms: ConsentTerms
) -> Conclusion:
    good_run, bad_run = RunFolder.open(good_path), RunFolder.open(bad_path)
    bad = _side(bad_run, request, None)
    good = _side(good_run, request, bad.cell)
    request = _with_polluters(request, bad_run, bad.cell)
    sides = ((bad_run, bad.cell), (good_run, good.cell))
    origin = joint_origin([admit_cells(run, [cell], terms, request.say) for run, cell in sides])
    for _, cell in sides:  # only now, since a back end's probes are commands
        _check_host(cell, request)
    if not (changes := changes_between(good, bad)):
        raise InputError(
            f"{good_path} and {bad_path} do not differ in any pin that `bisect` can change",
            "The test may be flaky. It may also depend on the host, on local files or on the packages of an `existing` "
            "environment. `orchestrate compare` shows how the runs differ.",
        )
    matrix = Matrix(path=bad_run.record.matrix, cells=[bad.cell], backends=bad_run.record.backends)
    states = [mixed(good, bad, changes[:count]) for count in range(len(changes) + 1)]
    labels = [
        f"the pins of {good_path}",
        # These words name the stored steps, and are in the JSON output.
        *(f"the swaps up to {each.name}" for each in changes[:-1]),
    ]
    points = [
        Point(label, mix.cell, mix.lock.model_copy)
        for label, mix in zip([*labels, f"the pins of {bad_path}"], states, strict=True)
    ]
    question = [
        good_run.record.id,
        bad_run.record.id,
        str(good_path),
        str(bad_path),
        bad.cell.stored(),
    ]
    with step_runner(question, lambda _: matrix, origin, request) as runner:
        request.say(
            "bisect", f"{counted(len(changes), 'change')}: {', '.join(map(_shown, changes))}"
        )
        runner.check_ends(points[0], points[-1])
        before, after = search(points, "change", runner, request.say)
        if after - before > 1:
            return Conclusion(None, [each.name for each in changes[before:after]])
        culprit, mix = changes[before], states[before]
        locker = Locker(Path(matrix.path).parent, request.settings.options.offline)
        pin_range = PinRange(mix.cell, mix.lock, locker, runner, request.say)
        old, new = mix.lock.conda_torch, states[after].lock.conda_torch
        if old and new and old != new:
            # conda's packages are swapped as one, so torch is tried without the others.
            alone = Point(
                f"torch {new}", mix.cell, partial(pin_range.updater.package, "torch", new)
            )
            if runner.is_bad(alone):
                pin_range.known = {old: points[before], new: alone}
                return pin_range.over_versions("torch", old, new)
        if (
            culprit.kind in ("variable", "settings")
            or not culprit.old
            or not culprit.new
            or culprit.old == culprit.new
        ):
            notes = runner.how_it_fails(points[after])
            return Conclusion(
                culprit.name, [culprit.new or "none"], culprit.old or "none", notes=notes
            )
        request.say("bisect", f"the change that breaks the test is {_shown(culprit)}")
        pin_range.known = {culprit.old: points[before], culprit.new: points[after]}
        over = pin_range.over_commits if culprit.kind == "source" else pin_range.over_versions
        return over(culprit.name, culprit.old, culprit.new)


def _with_polluters(request: BisectRequest, bad_run: RunFolder, cell: Cell) -> BisectRequest:
    file, name = split_id(request.settings.test)
    for suite in cell.suites:
        files = read_journal(bad_run.journal(cell.name, suite)).files
        for each in filter(None, map(files.get, spellings(file, cell.suites[suite].dir))):
            if polluters := each.polluters.get(name):
                request.say("bisect", f"each step first runs {first_names(polluters, 3)}")
                test = join_id(split_id(polluters[0])[0], name)
                return replace(
                    request, settings=replace(request.settings, test=test, polluters=polluters)
                )
    return request


@contextlib.contextmanager
def step_runner(
    question: object, matrix_in: Callable[[Path], Matrix], origin: Origin, request: BisectRequest
) -> Iterator[StepRunner]:
    """`matrix_in` is given the folder of the steps."""
    settings = request.settings
    asked = [question, settings.test, settings.repeat, *filter(None, [settings.metric])]
    with (
        stop_flag.scope(),
        open_state(asked, request.out) as state,
    ):
        done = len(state.record.steps)
        resumed = f"; resuming after {counted(done, 'step')}" if done else ""
        request.say("bisect", f"the steps are in {state.path}{resumed}")
        try:
            yield StepRunner(settings, matrix_in(state.path), origin, state, request.tell)
        except (Interrupted, NetworkError):
            request.say("bisect", "run the same command again to resume")
            raise
        except (InputError, SetupError):
            state.write(has_ended=True)
            raise
        state.write(has_ended=True)


def _only(cells: Sequence[Cell]) -> Cell:
    for flag, names in (
        ("--cell", [cell.name for cell in cells]),
        ("--suite", list(cells[0].suites)),
    ):
        if len(names) > 1:
            raise InputError(
                f"the test could be in more than one {flag[2:]}: {', '.join(names[:20])}",
                f"Choose one with {flag}.",
            )
    return cells[0]


def check_pin(cell: Cell, pin: PinEnds) -> None:
    if pin.is_source and pin.name not in cell.spec.sources:
        raise InputError(
            f"{cell.name} has no source '{pin.name}'", nearest(pin.name, cell.spec.sources)
        )
    if not pin.is_source and not kind_of(cell.spec).installs_packages:
        raise InputError(
            f"{cell.name} is an `{cell.spec.kind}` environment, so its packages cannot be changed",
            "Bisect a package in a venv, conda or container cell.",
        )


def _check_host(cell: Cell, request: BisectRequest) -> None:
    if not request.settings.options.ignore_host and (mismatches := HostProbe().inspect(cell)[1]):
        raise SetupError(
            f"this host does not meet the requirements of {cell.name}: {'; '.join(mismatches)}",
            "Bisect on another machine, or give --ignore-host.",
        )


def _ends(pin: PinEnds, current: str, resolve: Callable[[str], str]) -> list[str]:
    good, bad = resolve(pin.good), resolve(pin.bad or current)
    if good == bad:
        raise InputError(
            f"--good and --bad are both {good}", "Give two different commits or versions."
        )
    return [good, bad]


def _commit(repository: Repository, revision: str) -> str:
    if not revision[:1].isalnum() or set(revision) & set("~^: "):
        raise InputError(f"expected a hash, a tag or a branch, but found '{revision}'")
    try:
        return repository.resolve(revision)
    except NetworkError:
        raise
    except SetupError as error:
        raise InputError(
            error.cause, "Check --good and --bad. Both commits must have been pushed."
        ) from None


def _version(pin_range: PinRange, name: str, version: str) -> str:
    try:
        published = pin_range.updater.published(name, f"=={Version(version)}")
    except InvalidVersion:
        raise InputError(f"expected a version of {name}, but found '{version}'") from None
    if published is None:
        raise InputError(
            f"the cell's index has no {name} {version} for this platform",
            "Check --good and --bad. Both must be on that index, so give two releases or two "
            "nightlies. A nightly index keeps its wheels for about 60 days.",
        )
    return published


def _side(run: RunFolder, request: BisectRequest, like: Cell | None) -> LockedCell:
    """The cell and suite that had the test. In the good run, the bad one's namesake if it has one."""
    recall_credentials(run.record)
    as_run = {
        name: with_inherited_in_env(run.record.cell_as_run(name)) for name in run.record.cells
    }
    cells, test = list(as_run.values()), request.settings.test
    if like and like.name in as_run:
        cells = [as_run[like.name]]
    elif not like or len(cells) > 1:
        cells = matching_cells(cells, request.cells)
    rows = read_rows(run.path)
    holders = [
        each
        for cell in with_suites(cells, list(like.suites) if like else request.suites)
        if cell.name in run.record.locks
        if (suites := _suites_with(test, cell, list(rows.get(cell.name, {}))))
        for each in with_suites([cell], suites)
    ]
    if not holders:
        ids = {id for each in rows.values() for _, id in each}
        raise InputError(f"{run.path} has no result for {test}", nearest(test, ids))
    cell = _only(holders)
    return LockedCell(cell, _runnable(run.record.locks[cell.name], cell, run))


def _suites_with(test: str, cell: Cell, keys: list[tuple[str, str]]) -> list[str]:
    """A file that could not be collected stands for its tests."""
    inside = (f"{test}::", f"{test}[")
    return sorted(
        {
            suite
            for suite, id in keys
            if suite in cell.suites
            if id.startswith(inside)
            or test in (id, cell.suites[suite].split_id(id)[0])
            or test.startswith(f"{id}::")
        }
    )


def _runnable(lock: Lock, cell: Cell, run: RunFolder) -> Lock:
    here = this_machine.OS, this_machine.ARCH
    if not kind_of(cell.spec).own_system and (lock.platform.os, lock.platform.arch) != here:
        raise SetupError(
            f"{run.path} was locked for {lock.platform}", "Bisect on a machine of that platform."
        )
    return lock


def _shown(change: LockChange) -> str:
    length = 12 if change.kind == "source" else 60
    return f"{change.name} {(change.old or 'none')[:length]} -> {(change.new or 'none')[:length]}"
