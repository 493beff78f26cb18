"""Loading a matrix file, and naming its mistakes."""

import pytest

from orchestrator.errors import InputError
from orchestrator.pipeline.matrices import open_matrix

SUITES = "suites: {s: {dir: t}}\n"


@pytest.fixture
def load(project):
    return lambda text: {
        cell.name: cell for cell in open_matrix(project.write("m.yaml", text)).cells
    }


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"---\n{text}...\n".encode(),
    ],
)
def test_scalars_keep_their_spelling_however_the_file_is_saved(load, saved):
    text = """
x-common: &common {python: 3.10, fallback: on}
environments:
  a:
    <<: *common
    fallback: off
    torch: 2.10
    sources: {r: {url: "https://example.invalid/r", commit: 0123456}}
    env: {A: off, B: 010, C: 1e3, D: "", NO: no}
"""
    spec = load(saved(text + SUITES))["a"].spec
    assert (spec.python, spec.fallback, spec.torch.version) == ("3.10", False, "2.10")
    assert spec.sources["r"].commit == "0123456"
    assert spec.env == {"A": "off", "B": "010", "C": "1e3", "D": "", "NO": "no"}


def test_extends_merges_maps_replaces_lists_and_unsets_with_null(load, project):
    project.write(
        "shared/base.yaml", "packages: [a]\nrequirements: [r.txt]\ntriton: triton==3\ntorch: 2.8.0"
    )
    cells = load(
        """
environments:
  one: {extends: shared/base.yaml, env: {A: 1, B: 1}}
  two: {extends: one, packages: [b], triton: null, env: {B: null, C: 2}, torch: {index: "https://x.invalid"}}
"""
        + SUITES
    )
    spec = cells["two"].spec
    assert (spec.packages, spec.triton, spec.env) == (["b"], None, {"A": "1", "C": "2"})
    assert (spec.torch.version, spec.torch.index) == ("2.8.0", "https://x.invalid")
    assert spec.requirements == [str(project.path / "shared" / "r.txt")]
    assert cells["one"].spec.triton == "triton==3"


def test_axes_name_the_cells_and_exclude_drops_them(load):
    cells = load(
        """
environments: {a: {torch: 2.8.0}, b: {}}
axes:
  fallback: [off, on]
  env.X.Y: [1]
  torch.version: {old: 2.7.0}
exclude: [{environment: b, fallback: true}]
"""
        + SUITES
    )
    tail = "+X.Y=1+torch.version=old"
    assert list(cells) == [f"a+fallback=off{tail}", f"a+fallback=on{tail}", f"b+fallback=off{tail}"]
    spec = cells[f"a+fallback=on{tail}"].spec
    assert (spec.fallback, spec.env, spec.torch.version) == (True, {"X.Y": "1"}, "2.7.0")


def test_a_path_that_starts_with_a_source_is_inside_its_checkout(load):
    cell = load(
        """
environments:
  a:
    requirements: ['pytorch\\.ci\\r.txt']
    sources: {pytorch: {url: ../p}, ops: {url: ../o, path: pytorch/third_party/ops}}
suites: {s: {source: ops, dir: test, expectations: ["{source}/skip.py"]}}
"""
    )["a"]
    assert cell.spec.requirements == ["{workspace}/pytorch/.ci/r.txt"]
    assert cell.suites["s"].dir == "{workspace}/pytorch/third_party/ops/test"
    assert cell.source_holding(cell.suites["s"].expectations[0].file) == ("ops", "skip.py")


BOMB = "x-0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)
WIDE = "".join(f"  env.V{n}: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "environments:\n  a:\n    pakages: [x]\n",
            ["m.yaml:3", "environments.a.pakages", "'packages'"],
        ),
        ("enviroments: {a: {}}\n", ["m.yaml:1", "'environments'"]),
        ("environments:\n  a:\n    torch:\n      verison: 2\n", ["m.yaml:4", "'version'"]),
        (
            "environments:\n  a:\n    sources:\n      r: {url: u, comit: x}\n",
            ["m.yaml:4", "'commit'"],
        ),
        (
            "environments:\n  a:\n    sources:\n      r: {commit: x}\n",
            ["m.yaml:4", "'url' is missing"],
        ),
        ("environments:\n  a:\n    kind: cnda\n", ["m.yaml:3", "'conda'"]),
        ("environments:\n  a:\n    backend: xpuu\n", ["m.yaml:3", "'xpu'"]),
        ("environments:\n  a:\n    env: [A]\n", ["m.yaml:3", "expected a map"]),
        ("environments:\n  a: {}\n  a: {}\n", ["m.yaml:3", "duplicate key 'a'", "line 2"]),
        ("environments:\n  a: {extends: b}\n  b: {extends: a}\n", ["m.yaml:3", "a -> b -> a"]),
        ("environments:\n  a: {extends: bse}\n  base: {}\n", ["m.yaml:2", "'base'"]),
        ("environments:\n  a: {suites: [ss]}\n", ["m.yaml:2", "'s'"]),
        ("environments:\n  a: {image: x}\n", ["m.yaml:2", "kind: container"]),
        ("environments:\n  a: {torch: nightly}\n", ["m.yaml:2", "needs `index`"]),
        ("environments:\n  a: {triton: 3.4.0}\n", ["m.yaml:2", "the package name is missing"]),
        (
            "environments:\n  a: {packages: [--index-url=x]}\n",
            ["m.yaml:2", "expected a requirement"],
        ),
        ("environments:\n  a: {sources: {r: {url: --upload-pack=x}}}\n", ["m.yaml:2", "'-'"]),
        (
            "environments:\n  a: {sources: {r: {url: u, path: ../x}}}\n",
            ["m.yaml:2", "stays inside"],
        ),
        ("environments: {a: {}}\naxes:\n  falback: [on]\n", ["m.yaml:3", "'fallback'"]),
        (
            "environments: {a: {}}\naxes:\n  packages: [[a], [b]]\n",
            ["m.yaml:3", "Label the values"],
        ),
        ("environments: {aa: {}}\nexclude:\n- {environment: aaa}\n", ["m.yaml:3", "'aa'"]),
        ("environments: {a: {}, A: {}}\n", ["share their files"]),
        ("environments:\n\ta: {}\n", ["m.yaml:2", "tabs"]),
        ('environments: {a: {activate: ["C:\\Users"]}}\n', ["m.yaml:1", "single quotes"]),
        ("environments: {a: {extends: ~nobody-here/e.yaml}}\n", ["m.yaml:1", "there is no file"]),
        ('environments: {a: {extends: "a\\0"}}\n', ["m.yaml:1", "there is no environment"]),
        ("environments: {a: {torch: {index: 'https://[x/'}}}\n", ["m.yaml:1", "no valid host"]),
        (
            "environments: {a: {sources: {r: {url: 'https://me:pass/word@example.invalid/r'}}}}\n",
            ["m.yaml:1", "percent-encode"],
        ),
        ("version: 2\n", ["m.yaml:1", "newer"]),
        (BOMB, ["aliases"]),
        ("x-a: &a [*a]\n", ["refers to no anchor"]),
        ("x-a: " + "[" * 60 + "]" * 60 + "\n", ["nested deeper"]),
        ("environments: {a: {}}\naxes:\n" + WIDE, ["1,000,000,000 cells"]),
        ("#" * 5_300_000 + "\n", ["5 MB"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_mistake_is_named_with_its_place(load, text, expected):
    with pytest.raises(InputError) as raised:
        load(text + SUITES)
    assert [part for part in expected if part not in str(raised.value)] == [], str(raised.value)


@pytest.mark.parametrize(
    ("suite", "expected"),
    [
        ("{timout: 3}", "'timeout'"),
        ("{timeout: soon}", "expected a number"),
        ("{select: 'a and'}", "not a -k expression"),
        ("{ignore: ['a.py::test_a']}", "a file, not a test"),
        ("{files: {'a.py::test_a': {timeout: 1}}}", "a file, not a test"),
        ("{runner: command, command: c, select: a}", "always runs all of its tests"),
        ("{runner: command, command: c, tests: ['a::b']}", "always runs all of its tests"),
        ("{source: r}", "has no source 'r'"),
        ("{runner: command}", "needs `command`"),
        ("{command: c}", "needs `runner: command`"),
        ("{select: '(a b)'}", "not a -k expression"),
        ("{select: 'a or and'}", "not a -k expression"),
        ("{select: 'a; b'}", "is not allowed in"),
        ("{expectations: ['{source}/a.py']}", "the suite has no `source`"),
        ("{expectations: [{file: x, github: a/b}]}", "exactly one of `file`, `github`"),
        ("{expectations: [{github: a/b}]}", "`github` needs `labels` or `issues`"),
        ("{expectations: [{file: x, when: {torch: 'soon!'}}]}", "expected a version"),
        ("{expectations: [{file: x, when: {oss: linux}}]}", "'os'"),
    ],
)
def test_a_mistake_in_a_suite_is_named(load, suite, expected):
    with pytest.raises(InputError, match=f"(?s)m.yaml:3.*{expected}"):
        load(f"environments: {{a: {{}}}}\nsuites:\n  s: {suite}\n")


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ("{torch: {version: 2.8.0, wheel: a-1-py3-none-any.whl}}", "either `version` or `wheel`"),
        ("{torch: {wheel: torch.zip}}", "ends in .whl"),
        ("{kind: container}", "either `image` or `dockerfile`"),
        ("{suites: []}", "must run a suite"),
        ("{extends: [a, b]}", "one environment's name"),
        ("{extends: m.yaml}", "is a whole matrix"),
        ("{sources: {r: {url: u, commit: c, commit_from: wheel}}}", "either `commit` or"),
        ("{sources: {r: {url: u, commit_from: wheel}}}", "the environment has no `torch`"),
        ("{sources: {r: {url: u, commit_from: no/x.txt}}}", "another source's path"),
        ("{sources: {r: {url: u, commit: c}, s: {url: u, commit: c, path: r}}}", "the same path"),
        ("{sources: {r: {url: u, commit_from: s/x}, s: {url: u, commit_from: r/x}}}", "a cycle"),
        (
            "{kind: existing, interpreter: p, sources: {r: {url: u, commit: c, build: true}}}",
            "nothing is installed",
        ),
    ],
)
def test_a_mistake_in_an_environment_is_named(load, environment, expected):
    with pytest.raises(InputError, match=f"(?s)m.yaml:2.*{expected}"):
        load(f"environments:\n  e: {environment}\n{SUITES}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("axes: {fallback: on}", "expected a list of values"),
        ("axes: {fallback: [on, on]}", "duplicate value 'on'"),
        ("axes: {env.python: [a], python: ['3.11']}", "both be called 'python'"),
        ("exclude: {environment: e}", "exclude"),
        ("exclude: [e]", "each entry must map"),
        ("exclude: [{enviroment: e}]", "no such axis.*'environment'"),
        ("exclude: [{environment: e}]", "no cell is left"),
        ("--- {a: b}", "a second YAML document"),
    ],
)
def test_a_mistake_in_the_axes_or_beside_them_is_named(load, text, expected):
    with pytest.raises(InputError, match=f"(?s)m.yaml:3.*{expected}"):
        load(f"environments: {{e: {{}}}}\n{SUITES}{text}\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"container": {"build_args": {"INDEX": "https://me:open-sesame@example.invalid"}}},
        {"channels": ["https://example.invalid/t/open-sesame/private"]},
    ],
    ids=["build_args", "channels"],
)
def test_a_secret_that_would_have_to_be_stored_is_refused(project, settings):
    project.matrix(settings)
    ran = project.run()
    assert (ran.code, "m.yaml:" in ran.stderr, "sesame" in ran.said) == (2, True, False), ran


def test_a_matrix_with_its_own_npu_inherits_nothing_but_one_with_xpu_does(load):
    own = {"mask": "CARDS", "errors": {"out-of-memory": ["full"]}}
    cells = load(
        f"backends: {{npu: {own}, xpu: {own}}}\n"
        f"environments: {{a: {{backend: npu}}, b: {{backend: xpu}}}}\n{SUITES}"
    )
    assert cells["a"].backend.stored() == own
    assert (cells["b"].backend.mask, cells["b"].backend.torch_device) == ("CARDS", "xpu")
