"""Plans the tests that a bug report names, in the repository that holds them."""

import posixpath
import re

from orchestrator.model.cell import SITE_PACKAGES, WORKSPACE
from orchestrator.model.facts import Facts, ReportedTest
from orchestrator.model.ids import join_id
from orchestrator.reproduce import ecosystem
from orchestrator.reproduce.device_names import device_of
from orchestrator.reproduce.overrides import Overrides
from orchestrator.reproduce.projects import Project, project_at, project_of
from orchestrator.reproduce.workload import Workload

ANY_FILE = "*.py"
PYTORCH, XPU_OPS = "pytorch", "torch-xpu-ops"
_PATHS = {XPU_OPS: "pytorch/third_party/torch-xpu-ops"}
_TEST_FOLDERS = {PYTORCH: "test", XPU_OPS: "test/xpu"}
_NEEDED_BY_PYTORCH_TESTS = ("numpy", "scipy", "expecttest", "hypothesis")
_PINS = ".ci/docker/ci_commit_pins"


def tests_workload(facts: Facts, flags: Overrides) -> Workload:
    if not (tests := [test for test in facts.tests if not test.is_gtest]):
        return _gtest(facts)
    repositories, files = {**facts.repositories, **flags.sources}, [e.file or "" for e in tests]
    home = _named_home(facts, flags, files)
    project = project_at(repositories.get(home, "")) if home else project_of(facts, files)
    home = home or (project.name if project else PYTORCH)
    inner = _TEST_FOLDERS.get(home)
    if inner is None:
        steps = posixpath.normpath(f"/{facts.folder or ''}").split("/")
        inner = "/".join(steps[steps.index(home) + 1 :]) if home in steps else ""
        inner = inner or (project.folder if project else "")

    def id_of(test: ReportedTest) -> str:
        file = posixpath.normpath(f"/{test.file or ANY_FILE}").lstrip("/")
        file = f"/{file}".rpartition(f"/{inner or home}/")[2].lstrip("/")
        return join_id(file, "::".join(filter(None, (test.test_class, test.name))))

    ids = list(dict.fromkeys(map(id_of, tests)))
    suite = {
        "source": home,
        "dir": posixpath.normpath(f"{WORKSPACE}/{_PATHS.get(home, home)}/{inner}"),
        "tests": list(dict.fromkeys(test.partition("::")[0] for test in ids)),
    }
    workload = Workload(suite, ids, needs_torch=home in _TEST_FOLDERS or bool(project))
    urls = ecosystem.REPOSITORIES | ({home: project.url} if project else {}) | repositories
    for name in [PYTORCH, home] if home == XPU_OPS else [home]:
        workload.sources[name] = {"url": urls[name], "path": _PATHS.get(name)}
    if home in _TEST_FOLDERS:
        workload.packages += _NEEDED_BY_PYTORCH_TESTS
        workload.backend = "xpu" if home == XPU_OPS and not facts.backend else None
    elif project:
        _add_project(workload, project, facts, flags, is_guessed=home not in repositories)
    if len(tests) < len(facts.tests):
        workload.needs.append("the report's gtest tests (run them separately, with --test)")
    return workload


def _named_home(facts: Facts, flags: Overrides, files: list[str]) -> str | None:
    """The repository that a flag, the report's steps or the tests' paths say outright."""
    repositories = {**facts.repositories, **flags.sources}
    folder = (facts.folder or "").split("/")
    named = [name for name in reversed(folder) if name in repositories]
    others = [name for name in repositories if name not in _TEST_FOLDERS]
    if own := [name for name in flags.sources if name in others]:
        return own[0]
    if named and named[0] in others:
        return named[0]
    if XPU_OPS in folder or re.search(r"_xpu\.py|torch-xpu-ops|\bregressions/", " ".join(files)):
        return XPU_OPS
    # Its tests lie inside PyTorch's checkout, so both are searched.
    if not (any(files) or repositories) and facts.posted_in == f"intel/{XPU_OPS}":
        return XPU_OPS
    if others and PYTORCH not in repositories:
        return others[0]
    return PYTORCH if named or PYTORCH in flags.sources else None


def _add_project(
    workload: Workload, project: Project, facts: Facts, flags: Overrides, is_guessed: bool
) -> None:
    name = workload.suite["source"]
    source = workload.sources[name]
    workload.packages += project.packages
    if is_guessed:
        workload.always_needs_consent = True
        workload.assumed.append(
            f"the tests are in {project.repository} (--source chooses another repository)"
        )
    source["install"] = project.is_built
    if project.name != "triton":
        return
    workload.suite["args"] = ["--device", device_of(facts.backend or "cuda")]
    workload.assumed.append(
        "triton is not built from source. The wheel that torch requires is used"
        " (--triton chooses another)"
    )
    if name not in (*facts.commits, *facts.branches, *flags.commits):
        pin = "triton-xpu.txt" if "intel" in project.repository else "triton.txt"
        source["commit_from"] = f"{WORKSPACE}/{PYTORCH}/{_PINS}/{pin}"
        workload.sources[PYTORCH] = {"url": ecosystem.REPOSITORIES[PYTORCH], "sparse": [_PINS]}


def _gtest(facts: Facts) -> Workload:
    suite = {
        "runner": "gtest",
        "dir": f"{SITE_PACKAGES}/torch",
        "tests": ["bin", "test"],
        "select": " or ".join(f"{test.test_class}.{test.name or ''}" for test in facts.tests),
    }
    return Workload(suite, [], assumed=["the tests are in the gtest programs of the torch wheel"])
