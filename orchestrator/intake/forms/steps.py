"""Steps for bash, cmd and PowerShell. They are read, and never run."""

import posixpath
import re
from itertools import pairwise

from orchestrator.intake.claims import Findings, Reliability
from orchestrator.intake.commands import commands_in, prompt_folder
from orchestrator.intake.forms.installs import read_conda, read_pip
from orchestrator.intake.forms.invocations import read_invocation
from orchestrator.intake.forms.variables import read_setting, split_prefix
from orchestrator.intake.lines import Line
from orchestrator.intake.vocabulary import (
    project_named,
)

_WORTH_READING = re.compile(
    r"(?i)=|\b(?:cd|pushd|chdir|set-location|git|gh|pip3?|pytest|python[\d.]*|conda|setx|unset|source)\b"
    r"|\.(?:bat|cmd|ps1|sh|py)\b|\$env:|Environment\]|--gtest"
)
_SCRIPT = re.compile(r"(?i)(?:vars\w*|vsdevcmd|devshell|env)\.(?:bat|cmd|ps1|sh)$")
_TAG = re.compile(r"v\d+(?:\.\d+)+(?:-?rc\d+)?")
_REF = re.compile(r"\w[\w./-]{0,200}")
_CLONE_OPTIONS = ("-b", "--branch", "--depth", "-o", "--origin", "-j", "--jobs", "-c", "--filter")
_ADVICE_GOES_ON = (" by setting", "try setting", " passing", " can set")
_DEEPEST = 30


def read(lines: list[Line], found: Findings) -> None:
    shell = _Shell(found)
    for previous, line in zip([None, *lines], lines, strict=False):
        is_advice = previous and previous.text.rstrip(":").endswith(_ADVICE_GOES_ON)
        if not is_advice and _WORTH_READING.search(line.failing):
            if folder := prompt_folder(line):
                shell.folder = shell.resolve(f"/{folder}")
            for words in commands_in(line):
                shell.read(words, line)


class _Shell:
    """Follows the working folder, which says what a `git checkout` or a file name refers to."""

    def __init__(self, found: Findings) -> None:
        self.found = found
        self.folder: list[str] = []
        self.clones: dict[str, str] = {}
        """The name of a folder to that of the repository in it."""

    def read(self, words: list[str], line: Line) -> None:
        if read_setting(words, line, self.found):
            return
        variables, words = split_prefix(words)
        if not words:
            return
        program = re.split(r"[/\\]", words[0])[-1].removesuffix(".exe")
        if program.lower() in ("cd", "pushd", "chdir", "set-location"):
            targets = [word for word in words[1:] if word.lower() not in ("/d", "-path")]
            self.folder = self.resolve(" ".join(targets)) if targets else []
        elif program == "git" or words[:3] == ["gh", "repo", "clone"]:
            self._git(words[2:] if program == "gh" else words[1:], line)
        elif program in ("conda", "mamba", "micromamba") or words[:2] == ["uv", "venv"]:
            read_conda(words, line, self.found)
        elif "install" in words[1:4] and {program, *words[1:3]} & {"pip", "pip3"}:
            files = read_pip(words[words.index("install") + 1 :], line, self.found)
            self.found.steps.requirement_files += ["/".join(self.resolve(each)) for each in files]
        elif program in ("docker", "podman") and words[1:2] in (["run"], ["exec"]):
            given = (word for flag, word in pairwise(words) if flag in ("-e", "--env"))
            for name, _, value in (word.partition("=") for word in given):
                self.found.claim("env", value, Reliability.STEP, line, name)
        elif read_invocation(words, line, self.found):
            self.found.claim("folder", "/".join(self.folder), Reliability.STEP, line)
            for name, value in variables.items():
                self.found.claim("env", value, Reliability.STEP, line, name)
            self.found.has_run = True
        else:
            script = words[1:2] if program.lower() in ("source", ".", "call") else words[:1]
            self.found.steps.scripts += filter(_SCRIPT.search, script)

    def resolve(self, path: str) -> list[str]:
        """Of a path from the root of someone's machine, only the part from a repository down."""
        path = path[:1000].replace("\\", "/")
        parts = path.split("/")
        if re.match(r"[/~$%<]|[A-Za-z]:", path):
            # `$PYTORCH_ROOT` and `<pytorch>` stand for the checkout.
            if re.match(r"(?i)[$%<].{0,20}torch(?![_-]xpu)", parts[0]):
                parts[0] = "pytorch"
            while parts and (not self._repository(parts[0]) or parts[1:2] == parts[:1]):
                del parts[0]
        else:
            parts = self.folder + parts
        normal = posixpath.normpath("/".join(["", *filter(None, parts)]) or "/")
        return list(filter(None, normal.split("/")))[:_DEEPEST]

    def _repository(self, folder: str) -> str:
        return self.clones.get(folder) or (
            "" if folder in ("torch", "pt") else project_named(folder)
        )

    def _git(self, words: list[str], line: Line) -> None:
        folder = self.folder
        if words[:1] == ["-C"] and len(words) > 2:
            folder, words = self.resolve(words[1]), words[2:]
        if words[:1] == ["clone"]:
            self._clone(words[1:], line)
        elif words[:1] in (["checkout"], ["switch"], ["reset"]) and "--" not in words:
            refs = [word for word in words[1:] if not word.startswith("-")]
            if "-b" in words or "-c" in words:
                del refs[:1]
            names = filter(None, map(self._repository, reversed(folder)))
            if name := next(names, "" if folder or self.clones else "pytorch"):
                self._revision(name, "".join(refs[:1]), line)

    def _clone(self, words: list[str], line: Line) -> None:
        options, places = {}, []
        remaining = iter(words)
        for word in remaining:
            option, has_value, value = word.partition("=")
            if option in _CLONE_OPTIONS:
                options[option] = value if has_value else next(remaining, "")
            elif not word.startswith("-"):
                places.append(word)
        if not places or "/" not in places[0]:
            return
        url = places[0]
        if re.fullmatch(r"\w[\w-]*/[\w.-]+", url):
            url = f"https://github.com/{url}"
        name = posixpath.basename(url.rstrip("/")).removesuffix(".git")
        path = self.resolve(places[1] if places[1:] else name) or [name]
        self.clones[path[-1]] = name = project_named(name) or name
        self.found.claim("repositories", url, Reliability.STEP, line, name)
        self._revision(name, options.get("-b") or options.get("--branch", ""), line)

    def _revision(self, repository: str, ref: str, line: Line) -> None:
        if re.fullmatch(r"[0-9a-f]{7,40}", ref) or _TAG.fullmatch(ref.removeprefix("tags/")):
            self.found.claim(
                "commits", ref.removeprefix("tags/"), Reliability.STEP, line, repository
            )
        elif _REF.fullmatch(ref) and not ref.endswith("HEAD"):
            self.found.claim(
                "branches", ref.removeprefix("origin/"), Reliability.STEP, line, repository
            )
