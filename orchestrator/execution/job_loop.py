"""One loop orders all of a job's events: it seats workers, feeds them, and buries them."""

import time
from collections.abc import Collection

from orchestrator.execution.backlog import FileWork
from orchestrator.execution.commands import TAKING_TURNS, unpack
from orchestrator.execution.crew import START_SECONDS, Crew, Process
from orchestrator.execution.endings import cause_first, ending, is_cancellation, refusal
from orchestrator.execution.ledger import SEARCH, Ledger
from orchestrator.execution.link import Link, Message
from orchestrator.execution.seating import Seating
from orchestrator.execution.services import Services
from orchestrator.model.attempt import Attempt, Outcome
from orchestrator.model.ids import join_id
from orchestrator.model.job import Job, JobRecord
from orchestrator.model.seat import Seat
from orchestrator.system import stopping

_TICK = 0.1
_FORK_SECONDS = 0.02
_MAX_BARREN = 3


def run_job(
    job: Job, past: JobRecord, services: Services, only: Collection[tuple[str, str]] | None = None
) -> str | None:
    """Returns why it stopped early, if it did. The tests in `only` run one at a time."""
    link = Link(services.environment)
    loop = None
    try:
        loop = _JobLoop(job, past, services, link, only)
        reason = loop.run()
    finally:
        errors = link.close()  # ends every worker, so only now are the devices free
        if loop:
            loop.seating.leave()
    return f"{reason}: {errors.strip()[-2000:]}" if reason and errors.strip() else reason


class _JobLoop:
    def __init__(
        self,
        job: Job,
        past: JobRecord,
        services: Services,
        link: Link,
        only: Collection[tuple[str, str]] | None,
    ) -> None:
        self._job, self._link, self._services = job, link, services
        self._seats, self._journal, self._progress = (
            services.seats,
            services.journal,
            services.progress,
        )
        self._is_careful = only is not None
        self._is_serial = self._is_careful or job.selection.in_order
        longest_first = not self._is_serial and self._seats.capacity > 1
        self._ledger = Ledger(
            job,
            past,
            self._journal,
            services.policy,
            self._progress,
            services.limit,
            longest_first,
            only,
        )
        self._backlog = self._ledger.backlog
        self._crew = Crew(
            job,
            services.environment,
            link,
            services.policy.fallback_messages,
            past.last_process + 1,
        )
        self.seating = Seating(job, self._seats, self._progress, link)
        self._load_together = job.suite.restart == "spawn" or self._seats.has_devices
        self._stop_reason: str | None = None
        self._last_fault = ""

    def run(self) -> str | None:
        handlers = {name[4:]: getattr(self, name) for name in dir(self) if name.startswith("_on_")}
        while not (reason := self._stop_reason or stopping.reason()):
            is_wanting = self._seat_workers()
            self._crew.tidy(more_files=is_wanting or bool(self.seating.held))
            if not (is_wanting or self.seating.held or self._crew.processes):
                return None
            if is_wanting and not self._seats.capacity and not self.seating.held:
                return (
                    self._last_fault
                    or f"a worker needs {self._job.suite.devices} devices, and there are fewer"
                )
            for event in self._link.receive(_TICK):
                if "process" not in event:
                    handlers[event["event"]](event)
                elif process := self._crew.processes.get(event["process"]):
                    if process.work and process.stage != "leaving" and is_cancellation(event):
                        break
                    handlers[event["event"]](process, event)
            self._journal.flush()
        return reason

    def _seat_workers(self) -> bool:
        """Returns whether there is work for one more."""
        together = self._load_together and self._job.suite.runner == "pytest"
        while work := self._backlog.next_file(together, time.monotonic()):
            is_full = len(self.seating.held) >= (1 if self._is_serial else self._seats.capacity)
            is_searching = work.file == SEARCH and work.workers
            if (
                is_full
                or is_searching
                or (self._crew.awaits_zygote and not self._seats.has_devices)
            ):
                break
            if (seat := self.seating.take()) is None:
                return True
            if self._seats.is_checked(seat):
                self._backlog.begin(work)
                work.coming += 1
                self._supply(seat, work)
            else:
                self.seating.check(seat, lambda _: None)
        self._seats.withdraw()
        return work is not None

    def _supply(self, seat: Seat, work: FileWork) -> None:
        process = self._crew.supply(seat, work)
        process.is_coming = True
        if not process.has_file:
            self._journal.claimed(process.number, work.file, [""], self._is_careful)
            self._progress.doing(self._job, seat, f"loading {work.file}")
        if process.stage == "parked":
            self._on_ready(process, {"obstacle": "it is in use"})

    def _on_checked(self, event: Message) -> None:
        if fault := event["fault"]:
            self._last_fault = f"no device is left: {fault}"
            self._remark(fault)
        event["then"](fault is None)
        self.seating.give_back(event["seat"])

    def _on_lost(self, event: Message) -> None:
        self._stop_reason = stopping.reason() or event.get("why", "the agent's supervisor died")

    def _remark(self, text: str) -> None:
        self._journal.remarked(text, is_problem=False)
        self._progress.say(str(self._job), text)

    def _hand_seat_to_a_fork(self, process: Process, obstacle: str | None) -> bool:
        seat, work = process.seat, process.work
        if not self._crew.park_as_parent(process, obstacle):
            return False
        process.is_coming = False
        self._journal.claimed(process.number, "", [], alone=False)
        if seat and work:
            self._supply(seat, work)
        return True

    def _on_ready(self, process: Process, event: Message) -> None:
        work = process.work
        if process.stage == "leaving":
            return
        if process.has_file:
            self._feed(process)
        elif self._hand_seat_to_a_fork(process, event.get("obstacle")):
            return
        elif work is None:
            process.stage = "parked"
        elif work.file == SEARCH:
            self._crew.find(process, self._ledger.selector.entries)
        else:
            self._crew.load(process)

    def _on_found(self, process: Process, event: Message) -> None:
        assert process.work is not None
        process.work.is_loaded = True
        self._ledger.found(event["entries"], event["problems"])
        self._crew.dismiss(process)

    def _on_refused(self, process: Process, event: Message) -> None:
        self._crew.dismiss(process)
        output = event["output"]
        self._load_failed(process, "failed", refusal(output, event["code"]), output)

    def _on_collected(self, process: Process, event: Message) -> None:
        work, problem = process.work, event.get("problem", {})
        assert work is not None
        if process.stage == "leaving":
            return
        if event.get("blind"):
            problem = {
                "outcome": "not-run",
                "message": "torch saw no device while it collected this file",
            }
        is_doubtful = problem.get("outcome") == "failed" and (
            work.is_loaded
            or self._is_sticky(problem["message"] + problem.get("details", ""), event["output"])
        )
        if event.get("blind") or (is_doubtful and not event["tests"]):
            self._crew.dismiss(process)
            self._load_failed(process, problem["outcome"], problem["message"], event["output"])
            return
        process.has_file, obstacle = True, event["obstacle"]
        seconds = time.monotonic() - process.born
        if not work.is_loaded:
            self._ledger.collected(work, event, round(seconds, 3))
            is_shared = not obstacle and not self._seats.has_devices
            work.start_seconds, work.handed_at = (
                _FORK_SECONDS if is_shared else seconds,
                time.monotonic(),
            )
            self._load_together = not is_shared
            if (
                obstacle
                and self._job.suite.restart == "auto"
                and self._job.suite.runner == "pytest"
            ):
                self._journal.remarked(
                    f"some workers were spawned, not forked, because {obstacle}", False
                )
        if not (work.is_wanted and self._hand_seat_to_a_fork(process, obstacle)):
            self._feed(process)

    def _is_sticky(self, message: str, output: str) -> bool:
        return self._services.policy.is_sticky(
            Attempt("", "", "failed", message=message, output=output)
        )

    def _load_failed(self, process: Process, outcome: Outcome, message: str, output: str) -> None:
        work, seat = process.work, process.seat
        if work is None or seat is None:
            return

        def blame_the_file(is_device_alive: bool) -> None:
            if is_device_alive and not work.is_loaded:
                self._ledger.failed_to_load(work, outcome, message, output)
            elif is_device_alive:
                work.barren += 1
                if work.barren >= _MAX_BARREN:
                    self._ledger.give_up(work, f"its file could not be loaded again: {message}")

        if seat.devices and (outcome in ("timeout", "not-run") or self._is_sticky(message, output)):
            process.is_tainted, process.after_check = True, blame_the_file
        else:
            blame_the_file(True)

    def _feed(self, process: Process) -> None:
        work, seat = process.work, process.seat
        assert work is not None
        if seat is None:
            process.stage = "parked"
            return
        work.coming -= process.is_coming
        process.is_coming, process.stage = False, "working"
        work.take_back(name for name in process.batch if name != process.test)
        runner = self._job.suite.runner
        if process.is_retry:
            names = []
        elif work.retries and not process.has_run and process.test is None:
            names, process.is_retry = [work.retries.popleft()], True
        elif self._is_careful:
            names = [work.pending.popleft()] if work.pending else []
        else:
            cost = work.start_seconds if runner == "gtest" else 0
            names = work.batch(
                process.batch_size, self._seats.capacity or 1, cost, time.monotonic()
            )
        running = [] if process.test is None else [process.test]
        process.batch, process.batch_size = dict.fromkeys([*running, *names]), len(names)
        if not names:
            self._crew.dismiss(process)
            return
        self._journal.claimed(process.number, work.file, list(process.batch), self._is_careful)
        self._crew.run(process, names, may_ask_ahead=not (self._is_careful or process.is_retry))
        if self._seats.has_idle_cores and not self._is_serial:
            self._crew.warm_spare(process, self._backlog.has_fresh_files)

    def _on_hungry(self, process: Process, event: Message) -> None:
        self._feed(process)

    def _on_paused(self, process: Process, event: Message) -> None:
        if process.is_tainted or stopping.reason() or process.stage == "leaving":
            self._crew.dismiss(process)
        else:
            self._crew.go_on(process)

    def _on_started(self, process: Process, event: Message) -> None:
        assert process.work is not None and process.seat is not None
        process.test, process.test_started = event["test"], event["at"]
        self._progress.doing(self._job, process.seat, join_id(process.work.file, event["test"]))

    def _on_finished(self, process: Process, event: Message) -> None:
        work = process.work
        assert work is not None
        if process.had_company and event.get("junit"):
            self._remark(TAKING_TURNS)
            self._is_serial, process.test, process.has_run = True, None, True
            self._crew.dismiss(process)  # its entry goes back, to run alone
            return
        for earlier in event.get("earlier", ()):  # reruns by pytest-rerunfailures
            self._journal.attempted(process.attempt(earlier))
        attempt = process.attempt(event)
        if attempt.outcome == "failed" and attempt.message.startswith("Failed: Timeout"):
            attempt.outcome = "timeout"  # pytest-timeout's signal method
        self._settle(process, attempt, event.get("junit"))
        work.record(attempt.duration)

    def _settle(
        self, process: Process, attempt: Attempt, junit: dict[str, str] | None = None
    ) -> None:
        work = process.work
        assert work is not None
        if attempt.outcome not in ("passed", "skipped"):
            process.is_tainted |= attempt.outcome == "timeout" or self._services.policy.is_sticky(
                attempt
            )
        if self._job.suite.command:
            self._ledger.record_command(work, unpack(attempt, junit or {}))
        else:
            self._ledger.record(work, attempt)
        del process.batch[attempt.name]
        process.test, process.has_run, work.barren = None, True, 0

    def _on_ended(self, process: Process, event: Message) -> None:
        self._crew.forget(process)
        work, seat = process.work, process.seat
        if work is not None:
            self._explain_end(process, work, event)
        if work is None or seat is None:
            return
        self._journal.claimed(process.number, "", [], alone=False)
        work.coming -= process.is_coming
        if process.is_retry:
            work.retries.extendleft(process.batch)
        else:
            work.take_back(process.batch)
        if work.barren >= _MAX_BARREN:
            self._ledger.give_up(
                work, f"its workers end before their first test: the last {event['how']}"
            )

        def release(is_device_alive: bool) -> None:
            process.after_check(is_device_alive)
            work.workers -= 1

        if process.is_tainted and seat.devices:
            self._crew.drop_spare(process.key)
            self.seating.check(seat, release)
        else:
            release(True)
            self.seating.give_back(seat)

    def _explain_end(self, process: Process, work: FileWork, event: Message) -> None:
        def worded(doing: str, timeout: float) -> tuple[Outcome, str]:
            return ending(event, doing, timeout, self._services.environment.launcher)

        timeout = self._crew.timeout(work)
        work.losses += process.test is not None or process.is_tainted or process.is_retry
        if process.test is not None:
            outcome, message = worded("", timeout)
            seconds = round(max(time.time() - process.test_started, 0), 3)
            result = {**event, "outcome": outcome, "message": message, "duration": seconds}
            self._settle(process, process.attempt(result))
        elif process.stage in ("starting", "loading") and not process.has_file:
            is_starting = process.stage == "starting"
            doing = " while it started" if is_starting else " while it collected this file"
            outcome, message = worded(
                doing, max(timeout, START_SECONDS) if is_starting else timeout
            )
            # An exception in `preload` or a conftest.py ends the process, but is no crash.
            is_error = event["code"] and event["code"] > 0 and (is_starting or work.file == SEARCH)
            if is_error and outcome == "crashed":
                outcome, message = "failed", cause_first(message)
            self._load_failed(process, outcome, message, event["output"])
        elif process.stage != "leaving" and not process.has_run and process.seat:
            work.barren += 1
        elif (
            process.has_file
            and (event["timed_out"] or event["code"] not in (0, None))
            and not process.was_killed
        ):
            how = "did not exit, and was killed" if event["timed_out"] else event["how"]
            self._remark(f"outside any test, a worker of {work.file} {how}")
