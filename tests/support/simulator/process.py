"""A pytest worker under its supervisor, as a generator that yields what it waits for."""

from collections import deque

from orchestrator.agent import protocol as agent

STICKY = "CUDA error: device-side assert triggered"
ORDER = "an order"
_STALL_SECONDS = 2 * agent.BATCH_LIFE_SECONDS


class Gone(Exception):
    """The process ends, with this `Ended`."""


class Process:
    def __init__(self, host, job, number, cards, parent):
        self.host, self.night, self.job, self.number = host, host.night, job, number
        self.cards, self.parent = cards, parent
        self.file, self.names = (parent.file, parent.names) if parent else (None, None)
        self.case = None
        self.holds_card = self.is_broken = self.is_waiting = False
        self.steps = self._live()

    def _emit(self, event):
        self.host.emit(self, event)

    def _ask(self, event):
        self._emit(event)
        return (yield ORDER)

    def _is_card_dead(self):
        return any(self.host.is_dead(card) for card in self.cards)

    def _live(self):
        yield 0.02 if self.parent else 0.3
        order = yield from self._ask(agent.Ready(self._obstacle()))
        if isinstance(order, agent.Find):
            files = self.night.suites[self.job.suite]
            sizes = {name: len(file.cases) for name, file in files.items()}
            order = yield from self._ask(agent.Found({".": sizes}, {}))
        elif isinstance(order, agent.Load):
            order = yield from self._load(order)
        if isinstance(order, agent.Run):
            yield from self._run(order)
        yield 0.01
        raise Gone(agent.Ended("exited", 0))

    def _obstacle(self):
        if self.night.keys[self.job.suite].get("restart") == "spawn":
            return "restart: spawn"
        return "a device runtime has started" if self.holds_card else None

    def _load(self, order):
        self.file, file = order.file, self.night.suites[self.job.suite][order.file]
        self.host.on_load(self)
        yield order.within if file.load_fault == "timeout" else file.load
        if file.load_fault in ("timeout", "crashed"):
            raise Gone(agent.Ended("was killed", -9, timed_out=file.load_fault == "timeout"))
        is_refused = not file.can_fork and self.host.is_refused(self.cards, self)
        self.holds_card, is_dead = not file.can_fork and not is_refused, self._is_card_dead()
        if file.load_fault or is_refused:
            problem = agent.LoadProblem("failed", "busy" if is_refused else "ImportError")
            return (yield from self._ask(agent.Collected([], problem=problem)))
        # Without its card, a file generates only its first test.
        names = list(file.cases)[: 1 if is_dead else None]
        self.names = [name for name in names if file.cases[name].only_on in (None, *self.cards)]
        collected = agent.Collected(
            self.names,
            serial=[name for name in self.names if file.cases[name].is_serial],
            fork_obstacle=self._obstacle(),
            sees_device=not is_dead if self.night.has_torch and self.cards else None,
        )
        self.host.on_collected(self, is_dead)
        return (yield from self._ask(collected))

    def _run(self, order):
        queue = deque()

        def take(answer):
            nonlocal order, handed_at, queue
            order, handed_at = answer if isinstance(answer, agent.Run) else None, self.host.now
            queue = deque(order.tests if order else ())

        def needs_work():
            return order and (not queue or self.host.now - handed_at > agent.BATCH_LIFE_SECONDS)

        handed_at = 0
        take(order)
        while queue:
            name = queue.popleft()
            assert name in self.names, "it was handed a test that it has not collected"
            result = yield from self._test(name, order.within)
            if needs_work() and order.may_ask_ahead:
                take((yield from self._ask(agent.NeedsWork())))
            self.case = None
            if not queue:
                self._tear_down(result)
            self._emit(result)
            is_suspect = result.outcome in ("failed", "xfailed") or result.device_works is False
            if is_suspect and isinstance((yield from self._ask(agent.Paused())), agent.Exit):
                take(None)
            elif needs_work():
                take((yield from self._ask(agent.NeedsWork())))

    def _tear_down(self, so_far):
        fault = self.night.suites[self.job.suite][self.file].teardown_fault
        self._emit(agent.ScopeStarted("(teardown)", 3, so_far))
        if fault:
            self.host.failed_teardowns.add((self.job.cell, self.job.suite, self.file))
        if fault == "crashed":
            raise Gone(agent.Ended("ended", -6))
        self._emit(agent.ScopeFinished(fault and agent.Finished("failed", "a leak")))

    def _test(self, name, timeout):
        self.case = case = self.night.suites[self.job.suite][self.file].cases[name]
        assert not self.is_broken, "a process went on after a sticky error"
        self._emit(agent.Started(name, self.host.now))
        run = self.host.on_test(self, name)
        self.holds_card, outcome = True, case.outcome
        if outcome == "flaky":
            outcome = "failed" if run.number == 1 else "passed"
        if case.kills_card and self.cards:
            self.host.kill_card(self.cards[0])
        seconds = timeout if outcome in ("timeout", "unkillable") else case.seconds
        if self._is_card_dead() and case.needs_card:
            seconds = timeout if self.night.symptom == "timeout" else 0.001
        yield min(seconds, _STALL_SECONDS)
        if seconds > _STALL_SECONDS:
            self._emit(agent.Stalled())
            yield seconds - _STALL_SECONDS
        run.was_card_dead = self._is_card_dead()
        if run.was_card_dead and case.needs_card:
            outcome = self.night.symptom
        if outcome in ("crashed", "timeout", "unkillable"):
            is_late, survives = outcome != "crashed", outcome == "unkillable"
            raise Gone(agent.Ended("ended", -6, timed_out=is_late, has_survived=survives))
        self.is_broken = outcome == "sticky"
        works = not (run.was_card_dead or self.is_broken)
        return agent.Finished(
            "failed" if self.is_broken else outcome,
            STICKY if self.is_broken else "",
            duration=seconds,
            device_works=works if self.night.has_torch and self.cards else None,
        )
