"""A real run in which everything happens: every cause and verdict, on two devices of a toy."""

from support.project import THIS_PYTHON

CELLS = ("toy+fallback=off", "toy+fallback=on")
BACKENDS = {
    "toy": {
        "mask": "TOY_MASK",
        "devices": ["printf", "0\\n1\\n"],
        "fallback": {"on": {"TOY_FALLBACK": 1}, "off": {"TOY_FALLBACK": 0}},
    }
}
OPS = r"""
    import ctypes, os, pathlib, time, pytest

    def mismatch(error):
        raise AssertionError(
            "Tensor-likes are not close!\nMismatched elements: 3 / 400 (0.8%)\n"
            f"Greatest absolute difference: {error} at index (1,) (up to 1e-05 allowed)\n"
            f"Greatest relative difference: {error * 9} at index (7,) (up to 0.001 allowed)"
        )

    @pytest.mark.parametrize("error", [0.0002, 0.003, 0.04])
    def test_softmax(error):
        print("the seed is 1234")
        mismatch(error)

    @pytest.mark.parametrize("op", ["histc", "kthvalue"])
    def test_operator(op):
        if os.environ["TOY_FALLBACK"] == "0":
            raise NotImplementedError(f"The operator 'aten::{op}' is not currently implemented")
        print(f"Aten Op fallback from XPU to CPU happends.\nThe operator 'aten::{op}' on the XPU backend is falling back to run on the CPU.")

    @pytest.mark.parametrize("cause", ["memory", "lost", "sanitizer", "compile", "import", "other"])
    def test_error(cause):
        raise RuntimeError({
            "memory": "XPU out of memory. Tried to allocate 16.00 GiB.",
            "lost": "level_zero backend failed with error: 20 (UR_RESULT_ERROR_DEVICE_LOST)",
            "sanitizer": "==623==ERROR: AddressSanitizer: heap-use-after-free",
            "compile": "CppCompileError: C++ compile error",
            "import": "libze_loader.so.1: cannot open shared object file",
            "other": "shape '[4, 3]' is invalid for input of size 10",
        }[cause])

    def test_crash():
        ctypes.string_at(0)

    def test_flaky():
        if not (tried := pathlib.Path("tried" + os.environ["TOY_FALLBACK"])).exists():
            tried.touch()
            raise ValueError("unlucky")

    def test_known():
        mismatch(0.5)

    def test_fixed():
        pass

    def test_skipped():
        pytest.skip("it needs four devices")

    @pytest.mark.parametrize("size", range(120))
    def test_add(size):
        pass
    """
RULES = [{"tests": ["*::test_known", "*::test_fixed"], "expect": "fail", "reason": "old"}]


def eventful_run(project):
    """Its baseline is a run of the passing tests, with another value of TOY_FIRMWARE."""
    project.write("t/test_ops.py", OPS)
    project.write("t/test_hang.py", "import time\ndef test_hang(): time.sleep(600)")
    project.write("t/test_nn.py", "def test_linear(): pass")
    project.write("known.yaml", {"version": 1, "rules": RULES})
    ops = {"dir": "t", "tests": ["test_ops.py"], "retries": 1, "expectations": ["known.yaml"]}
    suites = {
        "ops": ops,
        "nn": {"dir": "t", "tests": ["test_nn.py", "test_absent.py"]},
        "hang": {"dir": "t", "tests": ["test_hang.py"], "timeout": 2},
    }

    def run(firmware, *arguments):
        toy = THIS_PYTHON | {"backend": "toy", "env": {"TOY_FIRMWARE": firmware}}
        matrix = {"environments": {"toy": toy}, "axes": {"fallback": ["off", "on"]}}
        project.write("m.yaml", matrix | {"suites": suites, "backends": BACKENDS})
        return project.run(*arguments)

    return run("1.2", "--baseline", run("1.1", "--suite", "ops", "-k", "test_add").folder)
