"""The lines of a bash or cmd script, for people who repeat a run by hand."""

import base64
import posixpath
import re
import shlex
import subprocess
import textwrap

from orchestrator.model.base import digest
from orchestrator.model.cell import SITE_PACKAGES, WORKSPACE
from orchestrator.model.reproducer import PACKED, PackedFile

TOP_VARIABLE, SITE_VARIABLE = "REPRO_DIR", "REPRO_SITE"
_PRINT_SITE = "import sysconfig; print(sysconfig.get_path('purelib'))"
_PLACEHOLDER = re.compile(f"({re.escape(WORKSPACE)}|{re.escape(SITE_PACKAGES)}|^{PACKED}(?=/|$))")


class Unquotable(Exception):
    """The shell has no way to keep some text as it is."""


class Bash:
    """Writes steps for bash. `Cmd` has the same methods."""

    language = "bash"
    is_cmd = False

    def quoted(self, text: str) -> str:
        return shlex.quote(text)

    def variable(self, name: str) -> str:
        return f'"${name}"'

    def word(self, text: str) -> str:
        """With the placeholders of paths turned into variables."""
        values = {
            WORKSPACE: self.variable(TOP_VARIABLE),
            SITE_PACKAGES: self.variable(SITE_VARIABLE),
        }
        values[PACKED] = f"{values[WORKSPACE]}/{PACKED}"
        parts = filter(None, _PLACEHOLDER.split(text))
        return "".join(values.get(part) or self.quoted(part) for part in parts) or self.quoted("")

    def run(self, *words: str) -> str:
        return " ".join(map(self.word, words))

    def begin(self) -> list[str]:
        return ["mkdir repro", "cd repro", f'{TOP_VARIABLE}="$PWD"']

    def script(self, set_up: list[str], test: str) -> str:
        return "\n".join(["set -e", *set_up, test])

    def venv(self, python: str) -> list[str]:
        return [self.run(f"python{python}", "-m", "venv", "env"), ". env/bin/activate"]

    def conda(self) -> list[str]:
        return ['eval "$(conda shell.bash hook)"', "conda activate ./env"]

    def find_site(self, python: str) -> str:
        return f'{SITE_VARIABLE}="$({self.run(python, "-c", _PRINT_SITE)})"'

    def export(self, name: str, value: str) -> str:
        return f"export {self.quoted(name)}={self.word(value)}"

    def source(self, script: str) -> str:
        return f". {self.word(script)}"

    def cd(self, folder: str) -> str:
        return self.run("cd", folder)

    def make_folder(self, folder: str) -> str:
        return self.run("mkdir", "-p", folder)

    def write(self, path: str, file: PackedFile, python: str) -> list[str]:
        end, target = f"END_{digest(file.stored())[:6]}", self.word(path)
        is_plain = file.text.endswith("\n") and file.text.replace("\n", "").isprintable()
        body = file.text if is_plain else base64.encodebytes(file.content).decode()
        return [
            self.make_folder(posixpath.dirname(path)),
            f"{'cat' if is_plain else 'base64 -d'} > {target} <<'{end}'\n{body}{end}",
            *([f"chmod +x {target}"] if file.executable else []),
        ]


class Cmd(Bash):
    """Writes steps for a batch file."""

    language = "bat"
    is_cmd = True

    def quoted(self, text: str) -> str:
        if re.search(r'["\r\n]', text):
            raise Unquotable
        return text.replace("%", "%%")

    def variable(self, name: str) -> str:
        return f"%{name}%"

    def run(self, *words: str) -> str:
        spelt = (self.word(word) for word in words)
        # A space makes list2cmdline quote a word, and double the backslashes that end it.
        return " ".join(
            word
            if re.fullmatch(r"[\w./:+@\\-]+", word)
            else f'"{subprocess.list2cmdline([f" {word}"])[2:]}'
            for word in spelt
        )

    def begin(self) -> list[str]:
        return ["mkdir repro", "cd repro", f'set "{TOP_VARIABLE}=%CD%"']

    def script(self, set_up: list[str], test: str) -> str:
        lines = ["setlocal"]
        if not "".join([*set_up, test]).isascii():
            lines.append("chcp 65001 > nul")  # cmd.exe reads a script in the console's code page
        for line in set_up:
            # It has no `set -e`. An activation script's status says nothing.
            goes_on = line.startswith(("set ", "call ")) and not line.startswith("call conda ")
            lines += [line] if goes_on else [line, "if errorlevel 1 exit /b 2"]
        return "\n".join([*lines, test])

    def venv(self, python: str) -> list[str]:
        return [f"py -{python} -m venv env", r"call env\Scripts\activate.bat"]

    def conda(self) -> list[str]:
        return [r"call conda activate .\env"]

    def find_site(self, python: str) -> str:
        return f"{self.run(python, '-c', _PRINT_SITE)} > site.txt\nset /p {SITE_VARIABLE}=<site.txt"

    def export(self, name: str, value: str) -> str:
        return f'set "{self.quoted(name)}={self.word(value)}"'

    def source(self, script: str) -> str:
        return f"call {self.run(script)}"

    def cd(self, folder: str) -> str:
        return f"cd /d {self.run(folder)}"

    def make_folder(self, folder: str) -> str:
        return f"if not exist {self.run(folder)} mkdir {self.run(folder)}"

    def write(self, path: str, file: PackedFile, python: str) -> list[str]:
        append = (
            "import base64, pathlib, sys; p = pathlib.Path(sys.argv[1]);"
            " p.parent.mkdir(parents=True, exist_ok=True);"
            " p.open('ab').write(base64.b64decode(sys.argv[2]))"
        )
        pieces = textwrap.wrap(base64.b64encode(file.content).decode(), 6000) or [""]
        return [self.run(python, "-c", append, path, piece) for piece in pieces]
