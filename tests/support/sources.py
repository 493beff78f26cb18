"""A source tree that builds into a wheel with no build tool, and holds the text of inner/value."""

_BACKEND = """
import pathlib, zipfile
def build_wheel(directory, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(f"{directory}/built-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("built.py", f"VALUE = {pathlib.Path('inner/value').read_text()!r}")
        wheel.writestr("built-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: built\\nVersion: 1\\n")
        wheel.writestr("built-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("built-1.dist-info/RECORD", "")
    return "built-1-py3-none-any.whl"
"""
BUILDABLE = {
    "backend.py": _BACKEND,
    "pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']",
}
