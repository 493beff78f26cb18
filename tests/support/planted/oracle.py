"""What docs/green.md promises, said again without any of the orchestrator's code."""

from dataclasses import dataclass
from itertools import product

from support.planted.suites import CLASSES, TESTS


@dataclass
class Log:
    """What the tests themselves wrote down."""

    reached: set[str]
    fired: set[str]

    @classmethod
    def read(cls, path):
        lines = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
        return cls(*({place for w, place in lines if w == word} for word in ("reached", "fired")))

    def faults(self, suite, planted):
        fired = [fault for fault in planted if fault.place in self.fired]
        # Without its JUnit file, nobody can know what else a command had.
        unreported = [
            fault
            for fault in fired
            if suite.ends_the_command(fault) and fault.kind != "status" and fault.phase != "exit"
        ]
        if any(not fault.is_once for fault in unreported):
            return unreported
        return fired


def _hides_tests(suite, fault):
    if suite.ends_the_command(fault):
        return fault.kind != "status" and not (fault.phase == "exit" and fault.kind == "abort")
    return fault.phase in ("import", "setup") or (suite.runner == "command" and not fault.test)


def _has_rule(suite, fault, owner):
    for rule in suite.rules:
        covers = owner == rule.id or owner.startswith(f"{rule.id}::")
        if rule.message:
            if covers and rule.message == fault.says:
                return True
        elif owner.endswith(")"):
            if owner == rule.id:
                return True
        elif covers and not suite.fails_its_tests(fault):
            return True
    return False


def _is_excused(suite, fault, owner, earlier):
    was_there = any(owner in suite.owners(each) and each.says == fault.says for each in earlier)
    return _has_rule(suite, fault, owner) or (was_there and not _hides_tests(suite, fault))


def _passes_when_retried(suite, fault, fired):
    is_retried = fault.test or suite.ends_the_command(fault)
    (owner, *_), lasting = suite.owners(fault), [each for each in fired if not each.is_once]
    return fault.is_once and is_retried and all(owner not in suite.owners(each) for each in lasting)


def unexcused(suite, log, earlier_log):
    fired, earlier = (
        log.faults(suite, suite.faults),
        earlier_log.faults(suite, suite.earlier_faults),
    )
    return [
        fault
        for fault in fired
        if not all(_is_excused(suite, fault, owner, earlier) for owner in suite.owners(fault))
        and not _passes_when_retried(suite, fault, fired)
    ]


def exits_with_other_output(log, earlier_log):
    """A command's signatures hold the error lines that it prints, so its other faults count."""
    status = "program:::script"
    return status in log.fired & earlier_log.fired and log.fired != earlier_log.fired


def left_out(suite, log):
    """The tests that never began, although no fault stood before them."""
    blocking = [
        fault
        for fault in suite.faults
        if fault.place in log.fired
        and (fault.phase in ("import", "setup") or suite.ends_the_command(fault))
    ]
    return [
        (file, cls, test)
        for file, cls, test in product(suite.files, CLASSES, TESTS)
        if f"{file}:{cls}:{test}:part" not in log.reached
        and not any(
            fault.file == file and (fault.cls in ("", cls) or suite.ends_the_command(fault))
            for fault in blocking
        )
    ]
