"""Carries the dispatcher's orders out on an invented host, and checks each as it comes."""

import heapq
import itertools
import math
import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache

from orchestrator.agent import protocol as agent
from orchestrator.execution.dispatcher import Dispatcher, events, orders
from orchestrator.execution.suspects import blame_suspects
from orchestrator.model.cell import Cell
from orchestrator.model.job import Job, Selection
from orchestrator.model.slot import DeviceFault
from orchestrator.model.suite import Suite
from orchestrator.runs.journal import JournalWriter, job_of
from orchestrator.system.json_lines import decode_line
from support.simulator.process import ORDER, STICKY, Gone, Process

_LONGEST_NIGHT = 5000
_SPAWN = agent.Spawn(60, "python", "pytest_runner", {}, ".", [], None)


@dataclass
class Execution:
    """One start of one test."""

    number: int
    cards: tuple[str, ...]
    at: float
    was_card_dead: bool = False


class MemoryJournal(JournalWriter):
    def __init__(self, lines):
        self._lines, self._unwritten = lines, [b'{"t":"opened"}']

    def claimed(self, process, file, tests, alone):
        self._add("claimed", process=process, file=file, tests=tests, alone=alone)
        if tests:
            self.flush()

    def flush(self):
        self._lines += self._unwritten
        self._unwritten = []

    def close(self, stop_reason):
        self._add("closed", reason=stop_reason)
        self.flush()


class NoExpectations:
    fallback_messages = ()

    def decisions(self, file, path, names):
        return {}

    def is_new(self, failure, path):
        return True

    def is_model(self, file):
        return False

    def is_sticky(self, attempt):
        return STICKY in attempt.message


@cache
def _cell(name, has_cards, has_torch):
    backend = {"mask": "CARD", "torch_device": "sim" if has_torch else None} if has_cards else {}
    fields = {"name": name, "environment": name, "spec": {"backend": "b"}, "suites": {}}
    return Cell.model_validate(fields | {"backend": backend})


class Host:
    def __init__(self, night, seed=0, tick=0.5):
        self.night, self.now, self._chance, self._tick = night, 0.0, random.Random(seed), tick
        self.deaths = dict(night.deaths)
        self.jobs = [(f"c{cell}", suite) for cell in range(night.cells) for suite in night.suites]
        self._lines = defaultdict(list)
        self.executions, self.failed_teardowns = defaultdict(list), set()
        """By cell, suite, file and test."""
        self.collectors = defaultdict(list)
        """For each file: the cards that collected it while they were alive."""
        self.loads, self.probes, self.said = Counter(), Counter(), []
        self.cpu_shares = set()
        """The CPUs and the threads that workers were started with."""
        self._order = itertools.count()

    def record(self, job):
        return job_of(map(decode_line, self._lines[job]))

    def run(self):
        """Calls `run`, and then `resume` until a call is not cut short."""
        for ending in self.night.interruptions:
            self._call(*ending, self.night.max_failures)
        self._call(None, None, None)
        return self

    def _call(self, ending, last_step, max_failures):
        pasts = {job: self.record(job) for job in self.jobs}
        self._plan = [events.OwedJob(*job, "g", True) for job in pasts if pasts[job].suspects]
        self._plan += [events.OwedJob(*job, "g") for job in pasts]
        self._agenda, self._inbox, self._journals, self._heard_at = [], [], {}, Counter()
        self._processes, self._leased, self._wedged, self._probing = {}, set(), set(), Counter()
        self._hanging, self._is_probe_broken = set(), False
        dispatcher, began = Dispatcher(self._plan, max_failures), self.now
        self._later(0, self._on_tick)
        for step in itertools.count():
            if step == last_step and not self._interrupt(ending):
                return
            while not self._inbox:
                self.now, _, action, arguments = heapq.heappop(self._agenda)
                action(*arguments)
            assert self.now - began < _LONGEST_NIGHT, "something waits for ever"
            received, self._inbox = self._inbox, []
            for order in dispatcher.handle(received, self.now):
                self._obey(order)
            for journal in self._journals.values():
                journal.flush()
            if dispatcher.is_finished:
                assert not self._processes and not self._journals
                assert self._leased <= self._wedged or self._hanging
                return

    def _interrupt(self, how):
        """Returns whether the orchestrator lives on."""
        if how == "stop":
            self._inbox.append(events.Stopped("interrupted"))
        elif how == "probe fails":
            self._is_probe_broken = True
        elif how != "kill":
            for job in list(self._journals)[:1]:
                self._hanging |= {job} if how == "supervisor hangs" else set()
                self._inbox.append(events.JobAborted(job, how))
        return how != "kill"

    def _later(self, seconds, action, *arguments):
        heapq.heappush(self._agenda, (self.now + seconds, next(self._order), action, arguments))

    def _post(self, event):
        self._inbox.append(event)

    def _on_tick(self):
        self._post(events.Tick(self.night.spare_cores))
        self._later(self._tick, self._on_tick)

    def _obey(self, order):
        match order:
            case orders.Send():
                assert order.job in self._journals
                self._send(order.job, order.process, order.order)
            case _ if isinstance(order, orders.JournalOrder):
                orders.write_to(self._journals[order.job], order)
            case orders.OpenJob():
                self._later(self._chance.uniform(0, 0.2), self._open, order.job)
            case orders.CloseJob():
                is_isolated = self._plan[order.job].is_isolated
                self._journals.pop(order.job).close(order.reason or (is_isolated and "cut") or None)
                self._later(self._chance.uniform(0, 0.1), self._close, order.job)
            case orders.Lease(slot):
                assert self._leased.isdisjoint(slot.devices)
                taken = [id for id in slot.devices if self.night.taken_until.get(id, 0) > self.now]
                self._leased.update(() if taken else slot.devices)
                self._post(events.Leased(slot, *taken[:1]))
            case orders.GiveBack(slot):
                assert not self._on(slot.devices), "a process outlives its lease"
                self._leased -= set(slot.devices)
            case orders.ProbeDevices():
                assert order.job in self._journals and self._leased >= set(order.slot.devices)
                self._probe(order)
            case orders.ShowText():
                self.said.append(order.text)

    def _open(self, number):
        plan, night = self._plan[number], self.night
        key, files = (plan.cell, plan.suite), night.suites[plan.suite]
        past, journal = self.record(key), MemoryJournal(self._lines[key])
        blame_suspects(past, journal)
        self._journals[number] = journal
        cell = _cell(plan.cell, bool(night.cards), night.has_torch)
        suite = Suite.model_validate(night.keys.setdefault(plan.suite, {}))
        sizes = {name: {name: len(file.cases)} for name, file in files.items()}
        setup = events.JobSetup(
            Job(cell, plan.suite, suite, Selection()),
            past,
            NoExpectations(),
            devices=[str(card) for card in range(night.cards)],
            max_workers=night.workers,
            cores=night.cores,
            spawn=_SPAWN,
            arguments=[],
            plain_files=None if night.is_found_by_worker else sizes,
            absent_settings=(),
            placements=night.placements,
        )
        self._post(events.JobOpened(number, setup))

    def _close(self, job):
        for key in [key for key in self._processes if key[0] == job]:
            process = self._processes.pop(key)
            self._wedged.update(
                process.cards if job in self._hanging and process.holds_card else ()
            )
        self._post(events.JobClosed(job, job in self._hanging))

    def _on(self, cards):
        return [each for each in self._processes.values() if set(each.cards) & set(cards)]

    def _probe(self, order):
        cards, night = order.slot.devices, self.night
        self.probes.update(cards)
        for each in self._on(cards):
            assert not each.case or self._keys(each).get("load_ahead", True) or each.is_waiting
        # As early as it could look, so that it misses a death during the probe.
        faults = [DeviceFault(id, "dead", night.has_torch) for id in cards if self.is_dead(id)]
        is_glitch = self._chance.random() < night.glitches and any(e.case for e in self._on(cards))
        if is_glitch or self.is_refused(cards, None):
            faults = [DeviceFault(id, "busy", True) for id in cards]
        error, self._is_probe_broken = "broken" if self._is_probe_broken else None, False
        self._later(night.probe_seconds, self._post, events.Probed(order.slot, faults, error))

    def _send(self, job, number, order):
        process = self._processes.get((job, number))
        if isinstance(order, agent.Spawn | agent.Fork):
            parent = self._processes[job, order.parent] if isinstance(order, agent.Fork) else None
            assert not parent or (parent.is_waiting and not parent.holds_card)
            mask = "" if parent else order.variables.get("CARD", "")
            cards = parent.cards if parent else tuple(filter(None, mask.split(",")))
            assert self._leased >= set(cards) and self._wedged.isdisjoint(cards)
            if not parent:
                self._check_placement(cards, order)
            process = Process(self, self._plan[job], number, cards, parent)
            process.key = job, number
            self._processes[job, number] = process
            self._step(process)
        elif process and isinstance(order, agent.Kill):
            self._later(0.005, self._end, process, agent.Ended("was killed", -9, was_ordered=True))
        elif process:
            assert process.is_waiting, f"{order} came unasked"
            if isinstance(order, agent.Run):
                assert self._leased >= set(process.cards)
                assert self._wedged.isdisjoint(process.cards)
            process.is_waiting = False
            self._later(0.0005, self._step, process, order)

    def _check_placement(self, cards, spawn):
        places = self.night.placements
        groups = [each.link_group for each in places.values() if each.link_group is not None]
        if len(cards) > 1 and any(groups.count(group) >= len(cards) for group in groups):
            (group,) = {places[card].link_group for card in cards}
            assert group is not None, "its cards are not linked"
        threads = int(spawn.variables["OMP_NUM_THREADS"])
        if spawn.cpus:
            assert set(spawn.cpus) == {cpu for card in cards for cpu in places[card].cpus}
            assert threads <= len(spawn.cpus)
        self.cpu_shares.add((frozenset(spawn.cpus), threads))

    def _step(self, process, order=None):
        if self._processes.get(process.key) is not process:
            return
        try:
            waits_for = process.steps.send(order)
        except Gone as gone:
            self._end(process, gone.args[0])
            return
        process.is_waiting = waits_for is ORDER
        if not process.is_waiting:
            self._later(waits_for, self._step, process)

    def _end(self, process, ended):
        if self._processes.pop(process.key, None):
            assert all(each.parent is not process for each in self._processes.values())
            self._wedged.update(process.cards if ended.has_survived else ())
            ended.at = self.now
            self.emit(process, ended)

    def emit(self, process, event):
        """Each job's events keep their order, but come late."""
        job = process.key[0]
        self._heard_at[job] = max(self._heard_at[job], self.now + self._chance.uniform(0, 0.002))
        received = events.WorkerEvents(job, [(process.number, event)])
        entry = (self._heard_at[job], next(self._order), self._post, (received,))
        heapq.heappush(self._agenda, entry)

    def is_dead(self, card):
        return self.now >= self.deaths.get(card, math.inf)

    def kill_card(self, card):
        self.deaths[card] = min(self.now, self.deaths.get(card, math.inf))

    def is_refused(self, cards, asker):
        holders = (each for each in self._on(cards) if each.holds_card and each is not asker)
        return self.night.is_exclusive and any(each.case for each in holders)

    def _keys(self, process):
        return self.night.keys[process.job.suite]

    def on_load(self, process):
        self.loads[process.job.cell, process.job.suite, process.file] += 1
        for other in self._on(process.cards):
            assert not other.case or self._keys(other).get("load_ahead", True)

    def on_collected(self, process, is_dead):
        if not is_dead:
            self.collectors[process.job.cell, process.job.suite, process.file].append(process.cards)

    def on_test(self, process, name):
        running = [each for each in self._processes.values() if each.case]
        others = [each for each in running if each is not process]
        assert not [each for each in others if set(each.cards) & set(process.cards)], "shared"
        assert len(running) <= (self.night.workers or math.inf)
        assert not others or not any(e.case.is_serial or e.job.is_isolated for e in running)
        keys = self._keys(process)
        of_suite = [each for each in running if each.job.suite == process.job.suite]
        assert len(of_suite) <= keys.get("workers", math.inf)
        for file, settings in keys.get("files", {}).items():
            assert sum(each.file == file for each in of_suite) <= settings["workers"]
        runs = self.executions[process.job.cell, process.job.suite, process.file, name]
        runs.append(Execution(len(runs) + 1, process.cards, self.now))
        return runs[-1]
