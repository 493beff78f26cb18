"""A tiny C library with the layout of PyTorch and torch-xpu-ops. Its wheel is called `built`."""

_PACK = """
import zipfile
with zipfile.ZipFile("dist/built-1-py3-none-any.whl", "w") as wheel:
    wheel.write("out/libbuilt.so", "libbuilt.so")
    wheel.writestr("built.py", "import ctypes; VALUE = ctypes.CDLL(__file__[:-8] + 'libbuilt.so').value()")
    wheel.writestr("built-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: built\\nVersion: 1\\n")
    wheel.writestr("built-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
    wheel.writestr("built-1.dist-info/RECORD", "")
"""
NESTED = "third_party/torch-xpu-ops"
REPORTS_THE_VALUE = "import built\ndef test_it():\n    raise Exception(built.VALUE)"


def kernel(value):
    return {"src/kernel.c": f"int kernel(void) {{ return {value}; }}"}


def outer_files(pinned):
    """As PyTorch's, its CMake puts the nested source back to the commit in third_party/xpu.txt."""
    return {
        "CMakeLists.txt": f"""
            cmake_minimum_required(VERSION 3.19)
            project(built C)
            file(STRINGS third_party/xpu.txt pinned)
            set(in_nested WORKING_DIRECTORY ${{CMAKE_SOURCE_DIR}}/{NESTED} COMMAND_ERROR_IS_FATAL ANY)
            execute_process(COMMAND git fetch -q ${{in_nested}})
            execute_process(COMMAND git checkout -q ${{pinned}} ${{in_nested}})
            add_library(built SHARED value.c {NESTED}/src/kernel.c)
            """,
        # What `python -m build` finds first.
        "build.py": """
            import subprocess
            line = "cmake -G Ninja -B out && ninja -C out && mkdir dist && python pack.py"
            raise SystemExit(subprocess.call(line, shell=True))
            """,
        "pack.py": _PACK,
        "pyproject.toml": "[build-system]\nrequires = []",
        "third_party/xpu.txt": f"{pinned}\n",
        "value.c": "int kernel(void);\nint value(void) { return kernel(); }",
    } | {f"{folder}/README": "" for folder in (".github", "benchmarks", "docs", "test")}
