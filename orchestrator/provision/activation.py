"""Captures the variables that a script sets."""

import json
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.model.environment import AGENT, Launcher
from orchestrator.system.files import read_limited
from orchestrator.system.scratch import scratch_folder

_SECONDS = 600
_NOISE = ("_", "SHLVL", "PWD", "OLDPWD", "PROMPT", "ERRORLEVEL")
# bash would keep the CR in every value, or skip the first line, and still succeed.
_NOT_FOR_BASH = re.compile(rb"\xef\xbb\xbf|\xff\xfe|\xfe\xff|[^\n]*\r")

# Paths travel in variables, so that no shell ever parses one.
_WRAPPERS = {
    ".sh": """cd "$ORCHESTRATE_FOLDER"
. "$ORCHESTRATE_SCRIPT"
status=$?
[ $status -eq 0 ] || [ -z "$ORCHESTRATE_STRICT" ] || exit $status
exec "$ORCHESTRATE_PYTHON" -I -S -B "$ORCHESTRATE_AGENT" variables
""",
    ".bat": """@cd /d "%ORCHESTRATE_FOLDER%"
@call "%ORCHESTRATE_SCRIPT%"
@if not "%ERRORLEVEL%"=="0" exit %ERRORLEVEL%
@"%ORCHESTRATE_PYTHON%" -I -S -B "%ORCHESTRATE_AGENT%" variables
""",
    ".ps1": """$ErrorActionPreference = 'Stop'
Set-Location -LiteralPath $env:ORCHESTRATE_FOLDER
. $env:ORCHESTRATE_SCRIPT
if ($LASTEXITCODE) { exit $LASTEXITCODE }
& $env:ORCHESTRATE_PYTHON -I -S -B $env:ORCHESTRATE_AGENT variables
""",
}


def activated(
    launcher: Launcher,
    python: str,
    script: str,
    variables: Mapping[str, str],
    is_strict: bool = True,
) -> dict[str, str]:
    suffix = {".bat": ".bat", ".cmd": ".bat", ".ps1": ".ps1"}.get(
        Path(script).suffix.lower(), ".sh"
    )
    if suffix == ".bat" and sys.platform != "win32":
        raise SetupError(f"{script} needs Windows", "Set `os: windows` for this environment.")
    is_checked = is_strict and suffix == ".sh" and Path(script).is_file()
    if is_checked and _NOT_FOR_BASH.match(read_limited(Path(script))):
        raise SetupError(
            f"bash cannot run {script} correctly, because the file has a BOM or Windows line"
            " endings",
            "Save the file as UTF-8 without a BOM, with LF line endings.",
        )
    own = {
        "ORCHESTRATE_SCRIPT": str(Path(script)),
        "ORCHESTRATE_FOLDER": str(Path(script).parent),
        "ORCHESTRATE_PYTHON": python,
        "ORCHESTRATE_AGENT": str(AGENT),
    }
    # conda ignores the status of its own scripts, and many end in a test that is false.
    own["ORCHESTRATE_STRICT"] = "1" if is_strict else ""
    with scratch_folder() as scratch:
        (wrapper := scratch / f"activate{suffix}").write_text(_WRAPPERS[suffix])
        powershell = (
            "powershell" if sys.platform == "win32" and not shutil.which("pwsh") else "pwsh"
        )
        argv = {
            ".sh": ["bash", "--noprofile", "--norc", str(wrapper)],
            ".bat": [variables.get("COMSPEC", "cmd.exe"), "/d", "/c", f".\\{wrapper.name}"],
            ".ps1": [
                powershell,
                "-NoProfile",
                "-NonInteractive",
                "-ExecutionPolicy",
                "Bypass",
                "-File",
                str(wrapper),
            ],
        }[suffix]
        answer = launcher.run(argv, {**variables, **own}, str(scratch), _SECONDS)
    _, marker, dump = answer.text.rpartition("\nvariables=")
    if answer.code or not marker:
        how = f"failed with status {answer.code}" if answer.code else "ended the shell with `exit`"
        raise SetupError(f"the activation script {script} {how}:\n{answer.complaint}")
    captured: dict[str, str] = json.loads(dump.splitlines()[0])
    return {
        name: value
        for name, value in captured.items()
        if name not in (*own, *_NOISE) and not name.startswith(("=", "BASH_FUNC_"))
    }


def conda_activated(
    launcher: Launcher, python: str, prefix: Path, variables: Mapping[str, str]
) -> dict[str, str]:
    """What `conda activate` does, besides PATH."""
    result = {**variables, "CONDA_PREFIX": str(prefix)}
    for file in sorted(prefix.glob("etc/conda/env_vars.d/*.json")):
        result |= json.loads(file.read_bytes())
    if (state := prefix / "conda-meta" / "state").exists():
        result |= json.loads(state.read_bytes()).get("env_vars", {})
    suffix = "bat" if sys.platform == "win32" else "sh"
    for script in sorted(prefix.glob(f"etc/conda/activate.d/*.{suffix}")):
        result = activated(launcher, python, str(script), result, is_strict=False)
    return result
