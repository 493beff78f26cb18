"""Makes a suite from a seed: its faults on two nights, and rules that fit them or just miss."""

import shlex
import shutil
from dataclasses import dataclass, field, replace
from itertools import product

from support.project import ROOT

WORKLOAD = ROOT / "tests" / "workloads" / "planted"
CLASSES, TESTS = ("A", "B"), ("test_x", "test_y")
_WORDS = ("apple", "birch", "cedar")
_SAYS = {
    "abort": "SIGABRT",
    "hang": "timed out",
    "status": "status 70",
    "empty": "empty or cut",
    "cut": "damaged JUnit",
}


@dataclass(frozen=True)
class Fault:
    file: str
    cls: str
    test: str
    phase: str
    kind: str
    word: str
    is_once: bool = False

    @property
    def place(self):
        return f"{self.file}:{self.cls}:{self.test}:{self.phase}"

    @property
    def says(self):
        """What its message holds, and no other fault's."""
        if self.kind in ("raise", "exit"):
            return f"{'SystemExit' if self.kind == 'exit' else '(ValueError|Failure|[0-9])'}:?\\s{self.word}"
        return _SAYS[self.kind]


@dataclass(frozen=True)
class Rule:
    id: str
    message: str | None = None


@dataclass
class PlantedSuite:
    name: str
    runner: str
    retries: int
    restart: str
    faults: list[Fault] = field(default_factory=list)
    earlier_faults: list[Fault] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)

    @property
    def files(self):
        return ["test_a.py", "test_b.py"] if self.runner == "pytest" else ["program"]

    def id(self, file, *names):
        return "::".join([self.name if self.runner == "command" else file, *filter(None, names)])

    def ends_the_command(self, fault):
        is_fatal = fault.kind in ("abort", "hang") or fault.phase == "script"
        return self.runner == "command" and is_fatal

    def fails_its_tests(self, fault):
        """A set-up whose failure each test behind it gets, since none of them can be skipped."""
        is_fatal = self.runner == "pytest" or (self.runner == "gtest" and fault.kind != "raise")
        return fault.phase == "setup" and is_fatal

    def tests_behind(self, fault):
        classes = [fault.cls] if fault.cls else CLASSES
        return [self.id(fault.file, *each) for each in product(classes, TESTS)]

    def owners(self, fault):
        """The results that the manual says show this fault."""
        if fault.phase == "import" or self.ends_the_command(fault):
            return [self.id(fault.file)]
        if fault.test:
            return [self.id(fault.file, fault.cls, fault.test)]
        if self.fails_its_tests(fault):
            return self.tests_behind(fault)
        if self.runner == "command":
            return [self.id(fault.file, fault.cls or "NonTestSuiteFailure", "(suite)")]
        scope = "(session teardown)" if fault.phase == "session" else f"({fault.phase})"
        return [self.id(fault.file, fault.cls, scope)]

    def write(self, project, program):
        folder = project.path / self.name
        folder.mkdir()
        if self.runner == "pytest":
            copies = {"faults.py": "faults.py", **dict.fromkeys(self.files, "module.py")}
            if any(each.phase == "session" for each in (*self.faults, *self.earlier_faults)):
                copies["conftest.py"] = "session.py"
            for name, source in copies.items():
                shutil.copy(WORKLOAD / source, folder / name)
        else:
            (folder / "program").symlink_to(program)
        rules = [
            {
                "tests": rule.id,
                "expect": "fail",
                **({"message": rule.message} if rule.message else {}),
            }
            for rule in self.rules
        ]
        project.write(f"{self.name}/known.yaml", {"rules": rules})

    def plant(self, project, faults):
        lines = (
            f"{f.place} {f.kind} {f.word} {'once' if f.is_once else 'always'}\n" for f in faults
        )
        project.write(f"{self.name}/faults.txt", "".join(lines))

    @property
    def hangs(self):
        return any(each.kind == "hang" for each in (*self.faults, *self.earlier_faults))

    def keys(self, log):
        own = {
            "pytest": {"restart": self.restart},
            "gtest": {"tests": ["program"]},
            "command": {
                "command": shlex.join(["sh", str(WORKLOAD / "script.sh")]),
                "junit": "report.xml",
            },
        }
        return {
            "runner": self.runner,
            "dir": self.name,
            "retries": self.retries,
            "timeout": 4 if self.hangs else 120,
            "min_tests": 0,
            "env": {"PLANTED_LOG": log},
            "expectations": [f"{self.name}/known.yaml"],
            **own[self.runner],
        }


def _fault(random, suite, near):
    """Most lie close together, since an excuse spills over to what is near it."""
    file, cls, test = random.choice(suite.files), random.choice(CLASSES), random.choice(TESTS)
    if near and random.random() < 0.7:
        file, cls, test = near.file, near.cls or "B", near.test or "test_y"
    own = {"pytest": ["import", "session"], "gtest": ["import"], "command": ["script", "script"]}
    level = random.choice(["test", "test", "class", "file"] if near else ["test"])
    if level == "test":
        phase = random.choice(["part", "call", "after"])
    elif level == "class":
        test, phase = "", random.choice(["setup", "teardown", "teardown"])
    else:
        cls, test, phase = "", "", random.choice(["setup", "teardown", "exit", *own[suite.runner]])
    kinds = ["raise"] * 12 + ["abort"] * 4 + ["hang"] * (phase != "setup")
    kinds += ["exit"] * 2 * (suite.runner == "pytest" and phase == "teardown")
    if phase == "script":
        kinds = ["status", "status", "empty", "cut"]
    elif phase == "exit" or (phase == "import" and suite.runner == "gtest"):
        kinds = ["abort"]
    return Fault(file, cls, test, phase, random.choice(kinds), random.choice(_WORDS))


def _excuse(random, suite, fault):
    how = random.choice(
        ["bare"] * 3 + ["message"] * 4 + ["baseline"] * 4
        + ["other message", "other baseline", "class", "file", "none"]
    )  # fmt: skip
    other = replace(fault, word="other", kind="raise" if fault.test else fault.kind)
    if how in ("bare", "message", "other message"):
        message = {"bare": None, "message": fault.says, "other message": "no such words"}[how]
        suite.rules += [Rule(owner, message) for owner in suite.owners(fault)]
    elif how in ("class", "file"):
        suite.rules.append(Rule(suite.id(fault.file, fault.cls * (how == "class"))))
    elif how != "none":
        suite.earlier_faults.append(replace(fault if how == "baseline" else other, is_once=False))


def generate(random, name, runner):
    suite = PlantedSuite(name, runner, random.choice([0, 0, 1]), random.choice(["auto", "spawn"]))
    for _ in range(random.choice([1, 2, 2, 3])):
        fault = _fault(random, suite, suite.faults[0] if suite.faults else None)
        if all(fault.place != each.place for each in suite.faults):
            may_pass_later = fault.phase in ("call", "teardown") and suite.retries
            is_first = not any(each.is_once for each in suite.faults)
            fault = replace(
                fault, is_once=bool(may_pass_later and is_first and random.random() < 0.6)
            )
            suite.faults.append(fault)
            _excuse(random, suite, fault)
    return suite
