"""The models in a report: commands of PyTorch's benchmarks/dynamo, and tables of their results."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from orchestrator.intake.commands import commands_in
from orchestrator.intake.lines import Line
from orchestrator.model.facts import ReportedBenchmark

_PROGRAM = re.compile(r"(?:.*[/\\])?(huggingface|timm_models|torchbench)\.py")
_WRAPPER = "inductor_xpu_test.sh"
_MODEL = re.compile(r"\w[\w./-]{0,100}")
_SCENARIOS = ("--accuracy", "--performance")
_OUTPUTS = ("--output", "--output-directory")
_STATUS = re.compile(
    r"\b(?:(?:eager_|model_)?fail_(?:accuracy|to_run|to_load)|eager_two_runs_differ"
    r"|eager_(?:1st|2nd)_run_(?:fail|OOM)|infra_error)\b"
)
_RUN = re.compile(r"(?:\[[\d: -]+\] )?(?:xpu|cuda|cpu|mps) +(eval|train) +(\S+)")
_MODEL_IN_TITLE = re.compile(r"\b(?:for|model) `?([A-Z][a-z0-9]+[A-Z]\w+|[a-z]+\d\w*)")
_WORDS = {
    "program": r"huggingface|timm|torchbench",
    "dtype": r"amp[_ -]?(?:bf|fp)16|amp|b?float16|float32|bf16|fp16|fp32",
    "mode": r"inference|train(?:ing)?",
    "scenario": r"accuracy|perf(?:ormance)?",
}
_DTYPES = {
    "bf16": "bfloat16",
    "fp16": "float16",
    "fp32": "float32",
    "ampbf16": "amp --amp-dtype bfloat16",
    "ampfp16": "amp --amp-dtype float16",
}


def read_benchmarks(lines: Sequence[Line]) -> list[ReportedBenchmark]:
    """A command says more than a table does, unless it has a variable in the model's place."""
    own = [line for line in lines if not line.is_reply]
    found = [each for line in own for each in _of_commands(line)]
    listed = [] if any(each.model for each in found) else [*_of_tables(own)] or [*_of_logs(own)]
    return list(dict.fromkeys(listed or found))


def read_statuses(lines: Sequence[Line]) -> list[str]:
    said = (line.text for line in lines if "_" in line.text)
    return list(dict.fromkeys(status for text in said for status in _STATUS.findall(text)))


def _of_commands(line: Line) -> Iterator[ReportedBenchmark]:
    if ".py " not in line.failing and _WRAPPER not in line.failing:
        return
    # In a log, `#` is root's prompt.
    for words in commands_in(replace(line, failing=line.failing.removeprefix("# "))):
        for at, word in enumerate(words[:30]):
            rest = words[at + 1 :]
            if (program := _PROGRAM.fullmatch(word[:500])) and any(e in rest for e in _SCENARIOS):
                yield from _of_arguments(program[1], rest)
            elif word.endswith(_WRAPPER) and rest[9:]:
                shapes = ("--dynamic-shapes", "--dynamic-batch-only") * (rest[6] == "dynamic")
                yield from _of_words(" ".join(rest[:4]), rest[9], ("-d", rest[4], *shapes))


def _of_arguments(program: str, words: list[str]) -> Iterator[ReportedBenchmark]:
    model, arguments, remaining = "", [], iter(words)
    for word in remaining:
        option, has_value, value = word.partition("=")
        if re.match(r"\d?>", word):
            break
        if option in ("--only", *_OUTPUTS):
            value = value if has_value else next(remaining, "")
            model = value if option == "--only" else model
        else:
            arguments += ["-d", word[2:]] if re.fullmatch(r"-d[a-z]+", word) else [word]
    if not re.search(r"[$%<{]", "".join(arguments)) and (not model or _MODEL.fullmatch(model)):
        yield ReportedBenchmark(program, model, tuple(arguments))


def _of_tables(lines: Sequence[Line]) -> Iterator[ReportedBenchmark]:
    """What a row leaves out is often in the title."""
    column = None
    for line in lines:
        cells = [each.strip(" `*") for each in line.text.strip("|").split("|")]
        named = [at for at, each in enumerate(cells) if each.lower() in ("model", "name")]
        if len(cells) < 2 or named:
            column = named[0] if named and len(cells) > 1 else None
        elif column is not None and column < len(cells):
            others = " ".join(cells[:column] + cells[column + 1 :])
            yield from _of_words(f"{others[:500]} {lines[0].text[:300]}", cells[column], ())


def _of_logs(lines: Sequence[Line]) -> Iterator[ReportedBenchmark]:
    """The log names the model and the mode. The rest is in the title or near it."""
    start = " ".join(line.text[:300] for line in lines[:20])
    for title in (line.text[:300] for line in lines[:1]):
        for model in _MODEL_IN_TITLE.findall(title)[:1]:
            yield from _of_words(title, model, ())
    for line in lines:
        if run := _RUN.fullmatch(line.failing[:200]):
            mode = "inference" if run[1] == "eval" else "training"
            yield from _of_words(f"{mode} {start}", run[2], ())


def _of_words(text: str, model: str, more: tuple[str, ...]) -> Iterator[ReportedBenchmark]:
    """With the arguments that torch-xpu-ops gives for such words."""
    found = [re.search(rf"(?<![a-z])(?:{each})(?![a-z])", text.lower()) for each in _WORDS.values()]
    program, dtype, mode, scenario = (each[0] if each else "" for each in found)
    is_model = _MODEL.fullmatch(model) and not re.fullmatch(_WORDS["dtype"], model)
    if not (program and dtype and mode and is_model):
        return
    dtype = re.sub(r"[_ -]", "", dtype)
    arguments = (
        "--performance" if scenario.startswith("perf") else "--accuracy",
        *f"--{_DTYPES.get(dtype, dtype)}".split(),
        "--inference" if mode == "inference" else "--training",
        *("-n10", "--backend=inductor", "--cold-start-latency", "--disable-cudagraphs", *more),
    )
    yield ReportedBenchmark(program.replace("timm", "timm_models"), model, arguments)
