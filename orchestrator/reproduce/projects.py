"""Which project a bug report's tests belong to, where that is not PyTorch or torch-xpu-ops."""

import re
from dataclasses import dataclass, replace

from orchestrator.model.facts import Facts

_INTEL_TRITON = "intel/intel-xpu-backend-for-triton"
# Their issues and CI runs are about PyTorch's own tests.
_RUN_PYTORCH_TESTS = re.compile(
    r"(?i)pytorch/(?:pytorch|test-infra|builder)|intel/torch-xpu-ops|rocm/(?:pytorch|therock|rock.*|rocm.*)"
)
_OF_PYTORCH = re.compile(
    r"pytorch/test/|(?:^|/)(?:inductor|dynamo|functorch)/test_|test_(?:torchinductor|ops_gradients)"
)


@dataclass(frozen=True)
class Project:
    """A project that runs on PyTorch, and how its tests are run."""

    name: str
    repository: str
    """On GitHub, as `owner/name`."""
    folder: str = ""
    """In which pytest runs. It is not the top where that would hide the installed package."""
    paths: str = "(?!)"
    """A pattern for the paths that only its tests have."""
    packages: tuple[str, ...] = ()
    """What its tests import, besides its own dependencies."""
    is_built: bool = True
    """From its source. Otherwise what it tests comes as wheels with torch."""

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}"


_TRITON = Project(
    "triton",
    "triton-lang/triton",
    "python/test/unit",
    r"python/test/|(?:^|/)(?:language|gluon)/test_|triton_kernels/|^test_core\.py",
    ("numpy", "scipy"),
    is_built=False,
)
_KNOWN = (
    _TRITON,
    replace(_TRITON, repository=_INTEL_TRITON),
    Project(
        "transformers",
        "huggingface/transformers",
        paths=r"test_(?:modeling|tokenization|image_processing|pipelines)_|tests/(?:generation|trainer)/",
        packages=("parameterized", "pytest-xdist", "accelerate", "datasets"),
    ),
    Project(
        "torchao",
        "pytorch/ao",
        "test",
        r"(?:^|/)ao/test/",
        ("numpy", "expecttest", "parameterized"),
    ),
    Project(
        "torchvision", "pytorch/vision", "test", r"vision/test/|test_transforms_v2", ("scipy",)
    ),
    Project(
        "torchaudio", "pytorch/audio", "test", r"torchaudio_unittest/", ("scipy", "parameterized")
    ),
    Project("therock", "ROCm/TheRock", paths="pytorch/smoke-tests/", is_built=False),
    Project(
        "torch-npu",
        "Ascend/pytorch",
        "test",
        r"torch_npu/test/|test/npu/",
        ("numpy", "expecttest"),
        is_built=False,
    ),
)


def project_at(url: str) -> Project | None:
    """For a repository that a report clones."""
    url = url.lower().removesuffix("/").removesuffix(".git")
    return next((each for each in _KNOWN if each.url.lower() == url), None)


def project_of(facts: Facts, files: list[str]) -> Project | None:
    """By the CI run that it links to, where it was posted, its words and its tests' paths."""
    files = list(dict.fromkeys(filter(None, files if any(files) else facts.test_paths)))[:100]
    if any(map(_OF_PYTORCH.search, files)):
        return None
    # PyTorch has `test`, and most other projects have `tests`.
    in_tests = any(file.startswith("tests/") for file in files)
    in_test = any(re.match(r"test/(?!unit/)", file) for file in files)
    named = [facts.ran_in, facts.posted_in, *(facts.linked if in_tests else ())]
    for each in (_at(name) for name in named if name and "/" in name):
        is_elsewhere = in_test and each.name in ("triton", "transformers")
        if not (_RUN_PYTORCH_TESTS.fullmatch(each.repository) or is_elsewhere):
            return each
    linked = (_at(name) for name in facts.linked)
    for each in (*linked, *_KNOWN):
        is_named = each.name == facts.ran_in and not (in_test and each.folder != "test")
        if is_named or any(re.search(each.paths, file) for file in files):
            is_intels = each is _TRITON and facts.backend == "xpu"
            return replace(each, repository=_INTEL_TRITON) if is_intels else each
    return None


def _at(repository: str) -> Project:
    unknown = Project(repository.partition("/")[2].lower().replace(".", "-"), repository)
    return project_at(unknown.url) or unknown
