"""The files that a Dockerfile reads. They alone name its image, and go to the engine."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from orchestrator.errors import SetupError
from orchestrator.model.base import digest
from orchestrator.system.cache import cache_dir
from orchestrator.system.files import read_text, sha256_of
from orchestrator.system.secrets import with_variables

_COPY = re.compile(r"(?im)^\s*(?:COPY|ADD)\s+((?:--\S+\s+)*)(.+)$")


def _patterns(text: str) -> Iterator[str]:
    for flags, rest in _COPY.findall(re.sub(r"\\[ \t]*\n", " ", text)):
        try:
            words = json.loads(rest) if rest.startswith("[") else rest.split()
        except ValueError:
            words = rest.split()
        for word in [] if "--from" in flags else words[:-1]:
            if "://" not in word:
                yield re.sub(r"\$\{[^}]*\}|\$\w+", "*", word).strip("/").removeprefix("./") or "."


def _walk(path: Path) -> Iterator[Path]:
    if path.is_symlink() or not path.is_dir():
        yield path
    elif path.name != ".git" and path != cache_dir() and not (path / "run.json").exists():
        for child in sorted(path.iterdir()):
            is_our_lock = child.suffix == ".lock" and child.with_suffix(".yaml").exists()
            yield from () if is_our_lock else _walk(child)


def context_files(dockerfile: Path) -> list[str]:
    if not dockerfile.is_file():
        raise SetupError(f"there is no Dockerfile at {dockerfile}")
    folder = dockerfile.parent
    files = {
        file.relative_to(folder).as_posix()
        for pattern in _patterns(read_text(dockerfile))
        for match in ([folder] if pattern == "." else folder.glob(pattern))
        for file in _walk(match)
    }
    if (ignore := folder / ".dockerignore").exists():
        from docker.utils.build import PatternMatcher

        rules = [line.strip() for line in read_text(ignore).splitlines()]
        matcher = PatternMatcher([rule for rule in rules if rule and not rule.startswith("#")])
        files = {file for file in files if not matcher.matches(cast(Any, file))}
    return sorted(files | {dockerfile.name})


def image_tag(dockerfile: Path, build_args: Mapping[str, str]) -> str:
    paths = {file: dockerfile.parent / file for file in context_files(dockerfile)}
    content = {file: sha256_of(path) for file, path in paths.items() if path.is_file()}
    arguments = {name: with_variables(value) for name, value in build_args.items()}
    return f"orchestrate-build:{digest([content, arguments])}"
