"""A stand-in for GitHub Actions. It runs a workflow's own commands in their own shells.

Actions and `gh` only move folders, commits and comments, and `uv tool install` is left out: the tests' own
`orchestrate` is on the PATH.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from support.project import ROOT, absent

WORKFLOWS = ROOT / "ci" / "github"
REPOSITORY = "team/project"
TOKEN = "ghs_0123456789abcdefghij"
_SHELLS = {
    "bash": ("{}", ["bash", "--noprofile", "--norc", "-eo", "pipefail"]),
    "pwsh": (
        "$ErrorActionPreference = 'stop'\n{}\nexit $LASTEXITCODE",
        ["pwsh", "-NoProfile", "-File"],
    ),
}
_GH = """#!/bin/sh
case "$*" in
  "run list "*) ls -r "$ARTIFACTS" | grep -vx "$GITHUB_RUN_ID" || true ;;
  "run download "*) cp -r "$ARTIFACTS/$3/$5" "$7" ;;
  "api repos/team/project/actions/runs/$GITHUB_RUN_ID/approvals "*) echo "$REVIEW" ;;
  "api --paginate repos/team/project/issues/7/comments "*) ls "$COMMENTS" ;;
  "api --method POST repos/team/project/issues/7/comments "*)
    $CAN_WRITE && cp "${6#body=@}" "$COMMENTS/$GITHUB_RUN_ID" ;;
  "api --method PATCH repos/team/project/issues/comments/"*)
    $CAN_WRITE && cp "${6#body=@}" "$COMMENTS/${4##*/}" ;;
  *) exit 1 ;;
esac
"""
_TOKEN = re.compile(r"('[^']*')|([a-z_]+(?:\.\w+)+)|(&&|\|\||!(?!=))")
_HEAD = "github.event.pull_request.head.repo.full_name"
OWN_BRANCH = {"github.event.pull_request.number": "7", _HEAD: REPOSITORY}
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}


class Job:
    def __init__(self, hub, workflow, definition, values, folder):
        self.hub, self.workflow, self.definition, self.folder = hub, workflow, definition, folder
        self.values = values | {"runner.temp": str(folder.parent)}
        self.home = folder.with_suffix(".home")
        self.codes, self.log, self.summary = [], "", folder.with_suffix(".md")
        folder.mkdir(parents=True)

    @property
    def has_failed(self):
        return any(self.codes)

    def evaluate(self, expression):
        def translated(match):
            text, name, operator = match.groups()
            return text or (repr(self.values.get(name, "")) if name else _OPERATORS[operator])

        functions = {
            "always": lambda: True,
            "cancelled": lambda: False,
            "fromJSON": json.loads,
            "hashFiles": lambda name: "hash" * (self.folder / name).exists(),
        }
        return eval(_TOKEN.sub(translated, expression.strip("${} ")).strip(), functions)

    def filled(self, mapping):
        return {
            key: re.sub(r"\$\{\{.*?\}\}", lambda match: self.evaluate(match[0]), str(value))
            for key, value in mapping.items()
        }

    def is_due(self, part, after_failure):
        condition = part.get("if", "")
        if after_failure and not re.search(r"(always|cancelled)\(", condition):
            return False
        return not condition or self.evaluate(condition)

    def run(self):
        for step in self.definition["steps"]:
            if self.is_due(step, self.has_failed):
                (self._use if "uses" in step else self._run)(step)
        return self

    def _use(self, step):
        action, given = step["uses"].partition("@")[0], self.filled(step.get("with", {}))
        store, path = self.hub.artifacts, self.folder / given.get("path", "")
        if action == "actions/checkout" and "github.sha" in self.values:
            self._check_out(given.get("ref") or self.values["github.sha"], given)
        elif action == "actions/checkout":
            shutil.copytree(self.hub.project.path, path, dirs_exist_ok=True)
        elif action == "actions/upload-artifact":
            if path.is_file():
                (store / given["name"]).mkdir()
                shutil.copy(path, store / given["name"])
            elif path.exists():
                shutil.copytree(path, store / given["name"], ignore=shutil.ignore_patterns(".*"))
        elif action == "actions/download-artifact":
            found = list(store.glob(given.get("name") or given["pattern"]))
            self.codes += [1] if "name" in given and not found else []
            for each in found:
                shutil.copytree(each, path / each.name if len(found) > 1 else path)
        else:
            assert action == "astral-sh/setup-uv"

    def _can_write(self):
        granted = self.definition.get("permissions", self.workflow["permissions"])
        return granted.get("pull-requests") == "write" and self.values.get(_HEAD) == REPOSITORY

    def _check_out(self, commit, given):
        depth = f"--depth={given.get('fetch-depth', 1)}"
        fetch = ["fetch", depth, self.hub.project.path, commit]
        for arguments in (["init"], fetch, ["checkout", "--force", commit]):
            subprocess.run(["git", *arguments], cwd=self.folder, check=True, capture_output=True)

    def _run(self, step):
        frame, argv = _SHELLS[step.get("shell") or self.workflow["defaults"]["run"]["shell"]]
        if not shutil.which(argv[0]):
            absent(f"{argv[0]} is not installed")
        script, output = self.folder.with_suffix(".ps1"), self.folder.with_suffix(".out")
        script.write_text(frame.format(step["run"]))
        output.write_text("")
        variables = self.hub.variables | {
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "GITHUB_WORKFLOW": self.workflow["name"],
            "GITHUB_SHA": self.values.get("github.sha", ""),
            "CAN_WRITE": str(self._can_write()).lower(),
        }
        if self.hub.has_new_runners:
            variables |= {
                "HOME": str(self.home),
                "ORCHESTRATOR_CACHE_DIR": str(self.home / "cache"),
            }
        for part in (self.workflow, self.definition, step):
            variables |= self.filled(part.get("env", {}))
        ran = subprocess.run(
            [*argv, script], cwd=self.folder, env=variables, capture_output=True, text=True
        )
        self.codes.append(ran.returncode)
        self.log += ran.stdout + ran.stderr
        for line in output.read_text().splitlines():
            name, _, value = line.partition("=")
            self.values[f"steps.{step['id']}.outputs.{name}"] = value


class Hub:
    """`project` is the repository. A runner is called Windows if its labels hold `pwsh`."""

    def __init__(self, project, folder):
        self.project, self._folder, self._runs = project, folder, 0
        self.has_new_runners = False
        """Each job gets a home and a cache of its own."""
        self.review = ""
        """What a reviewer of the environment has answered."""
        self.comments = folder / "comments"
        self.comments.mkdir(parents=True)
        self.tool("gh", _GH)
        self.tool("uv", "#!/bin/sh\n")
        self.tool("orchestrate", f'#!/bin/sh\nexec "{sys.executable}" -m orchestrator "$@"\n')

    def tool(self, name, script):
        self.project.write(self._folder / "bin" / name, script, executable=True)

    @property
    def artifacts(self):
        return self._folder / "artifacts" / str(self._runs)

    @property
    def variables(self):
        return self.project.variables | {
            "PATH": f"{self._folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "ARTIFACTS": str(self.artifacts.parent),
            "GITHUB_RUN_ID": str(self._runs),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_SERVER_URL": "https://hub.invalid",
            "COMMENTS": str(self.comments),
            "REVIEW": self.review,
        }

    def pull_request(self, merge_commit, head=REPOSITORY, env=None):
        """`project` must be a git repository. `head` is the one that the change comes from."""
        event = OWN_BRANCH | {"github.sha": merge_commit, _HEAD: head}
        return self.run("pull-request.yml", env, event=event)

    def run(self, name, env=None, inputs=None, is_lost=lambda matrix: False, event=None):
        """The jobs that ran, by their key. A lost job is one that no runner took."""
        workflow = yaml.safe_load((WORKFLOWS / name).read_text())
        workflow["env"] |= env or {}
        self._runs += 1
        self.artifacts.mkdir(parents=True)
        values = {f"inputs.{key}": value for key, value in (inputs or {}).items()}
        values |= {"vars.ORCHESTRATOR_SOURCE": str(ROOT), "github.token": TOKEN}
        values |= {"github.repository": REPOSITORY, **(event or {})}
        ran = {}
        for key, definition in workflow["jobs"].items():
            folder = Path(self._folder, "work", str(self._runs), key)
            needs = definition.get("needs", [])
            needs = [needs] if isinstance(needs, str) else needs
            seen = {
                name: value
                for name, value in values.items()
                if not name.startswith("needs.") or name.split(".")[1] in needs
            }
            planner = Job(self, workflow, definition, seen, folder)
            has_failed = any(job.has_failed for jobs in ran.values() for job in jobs)
            if not planner.is_due(definition, has_failed):
                continue
            strategy = definition.get("strategy")
            entries = planner.evaluate(strategy["matrix"])["include"] if strategy else [{}]
            for number, entry in enumerate(each for each in entries if not is_lost(each)):
                own = seen | {f"matrix.{name}": value for name, value in entry.items()}
                job = Job(self, workflow, definition, own, folder / str(number))
                labels = definition["runs-on"]
                labels = job.evaluate(labels) if "${{" in labels else [labels]
                job.values["runner.os"] = "Windows" if "pwsh" in labels else "Linux"
                ran.setdefault(key, []).append(job.run())
                for output, value in job.filled(definition.get("outputs", {})).items():
                    values[f"needs.{key}.outputs.{output}"] = value
            has_failed = any(job.has_failed for job in ran.get(key, ()))
            values[f"needs.{key}.result"] = "failure" if has_failed else "success"
        return ran
