"""What `repro` says before it runs, and after."""

from collections.abc import Iterator, Sequence

from orchestrator.model.cell import WORKSPACE
from orchestrator.model.conda_torch import conda_specs, torch_asked_of_conda
from orchestrator.model.reproducer import Reproducer
from orchestrator.system.text import first_lines, one_line, printable

_LISTED = 12


def pins_of(reproducer: Reproducer) -> list[tuple[str, str]]:
    """What a person needs to know of its environment, from the lock where there is one."""
    spec, lock = reproducer.environment, reproducer.lock
    locked = lock.versions() if lock else {}
    torch = spec.torch
    asked = (torch.version or torch.wheel) if torch else torch_asked_of_conda(spec)
    pins = [
        ("environment", f"{spec.kind}, {spec.backend}"),
        ("os", spec.os or (lock and lock.platform.os)),
        ("python", lock.platform.python if lock else spec.python),
        ("interpreter", spec.interpreter),
        ("image", spec.image or spec.dockerfile),
        ("network", spec.container.network),
        ("torch", locked.get("torch") or asked),
        ("index", torch and torch.index),
        ("driver", spec.driver),
        *((name, version) for name, version in locked.items() if "triton" in name),
        ("triton", not lock and spec.triton),
        ("conda", ", ".join(conda_specs(spec))),
        ("packages", ", ".join(spec.packages)),
        ("requirements", ", ".join(spec.requirements)),
    ]
    for name, source in spec.sources.items():
        commit = (lock and lock.commits.get(name)) or source.commit
        where = commit or (
            f"from {source.commit_from}" if source.commit_from else "the newest commit"
        )
        pins.append((name, f"{where} ({source.url})"))
    variables = spec.env | reproducer.variables()
    pins += [
        ("fallback", spec.fallback is not None and ("on" if spec.fallback else "off")),
        ("variables", " ".join(f"{name}={value}" for name, value in variables.items())),
    ]
    return [(name, value.replace(f"{WORKSPACE}/", "")) for name, value in pins if value]


def labelled(label: str, lines: Sequence[str]) -> Iterator[str]:
    for number, line in enumerate(first_lines(lines, _LISTED)):
        yield f"  {'' if number else one_line(label):13} {one_line(line, 500)}"


def script_lines(reproducer: Reproducer) -> Iterator[str]:
    """Nothing is cut, since the user is asked to trust it."""
    for name, text in reproducer.scripts.items():
        yield f"The report's script, {one_line(name)}:"
        yield from quoted(text.rstrip("\n").split("\n"))


def quoted(lines: Sequence[str]) -> Iterator[str]:
    return (f"    | {printable(line)}".rstrip() for line in lines)


def plan_lines(reproducer: Reproducer, assumed: Sequence[str]) -> Iterator[str]:
    yield "Plan:"
    for name, value in pins_of(reproducer):
        yield from labelled(name, [value])
    yield from labelled("folder", [reproducer.suite.dir.removeprefix(f"{WORKSPACE}/")])
    tests = reproducer.tests or [reproducer.suite.select or ""]
    yield from labelled("in this order" if reproducer.in_order else "tests", tests)
    if isinstance(words := reproducer.suite.command, list):
        yield from labelled("command", [" ".join(words).replace("{test}", tests[0])])
    yield from labelled("symptom", symptom_lines(reproducer))
    yield from labelled("assumed", assumed)
    yield from labelled("missing", reproducer.needs)


def symptom_lines(reproducer: Reproducer) -> list[str]:
    """What a bug report shows of its script's fault."""
    if not (symptom := reproducer.suite.symptom):
        return []
    lines = [*symptom.errors, *["a crash"] * symptom.crashes]
    lines += [f"a hang (still running after {reproducer.suite.timeout:g} s)"] * symptom.hangs
    lines += ["this output:", *symptom.output] if symptom.output else []
    checks = ["a failure of the script's own check"] * symptom.checks_itself
    return lines or checks or ["not shown in the report, so there is nothing to compare"]
