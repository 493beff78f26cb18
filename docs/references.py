"""Rewrites the generated parts of the manual: `python docs/references.py`.

Such a part lies between `<!-- generated: NAME -->` and `<!-- end -->`. NAME is a model, `commands`
or `ecosystem`.
"""

import json
import re
from pathlib import Path

from typer.main import get_command

from orchestrator.main import COMMAND_GROUPS, build_app
from orchestrator.matrix.schema import CHOICES, EnvironmentEntry, MatrixFile
from orchestrator.model.expectations import RulesFile
from orchestrator.reproduce import ecosystem
from orchestrator.system.validation import models_in

PART = re.compile(r"(?s)(<!-- generated: (\w+) -->\n).*?(<!-- end -->)")


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |\n" for row in lines)


def models_under(model):
    yield model
    for field in model.model_fields.values():
        for inner in models_in(field.annotation):
            yield from models_under(inner)


def keys_of(model):
    properties = model.model_json_schema()["properties"]

    def row(name, field):
        shapes = [properties[name], *properties[name].get("anyOf", ())]
        choices = [each for shape in shapes for each in shape.get("enum", ())]
        choices += CHOICES.get((model.__name__, name), ())
        words = ", ".join(f"`{each}`" for each in choices if isinstance(each, str))
        default = properties[name].get("default")
        shown = "required" if field.is_required() else ""
        if default not in (None, [], {}) and not isinstance(default, dict):
            shown = f"`{default if isinstance(default, str) else json.dumps(default)}`"
        meaning = properties[name]["description"]
        return [f"`{name}`", shown, f"{meaning} {words and f'One of {words}.'}".strip()]

    return table(["key", "default", "meaning"], [row(*each) for each in model.model_fields.items()])


def command_reference(name, command):
    text = ""
    if command.params or not hasattr(command, "commands"):
        rows = []
        for each in command.params:
            flag = each.opts[0] if each.opts[0].startswith("-") else ""
            is_unsaid = each.default and "Default:" not in each.help
            default = f" Default: `{each.default}`." if is_unsaid else ""
            written = " ".join(filter(None, [flag, each.metavar]))
            rows.append([f"`{written}`", f"{each.help}{default}"])
        text += f"### {name}\n\n{command.help}\n\n"
        text += f"```sh\n{command.epilog.removeprefix('Example: ')}\n```\n\n"
        text += table(["argument", "meaning"], rows) + "\n" if rows else ""
    for inner_name, inner in getattr(command, "commands", {}).items():
        text += command_reference(f"{name} {inner_name}", inner)
    return text


def commands():
    by_name = get_command(build_app()).commands
    return "".join(
        f"## {heading}\n\n" + "".join(command_reference(name, by_name[name]) for name in names)
        for heading, names in COMMAND_GROUPS.items()
    )


def allowed():
    lists = {
        "repositories": ecosystem.REPOSITORIES.values(),
        "commits on these branches (N is a number)": ecosystem.BRANCHES,
        "commits in these tags": ecosystem.TAGS,
        "indexes under this URL": [ecosystem.INDEX],
        "packages, with their dependencies": ecosystem.PACKAGES,
        "environment variables, if the value is not a path": ecosystem.VARIABLES,
    }
    rows = [[what, ", ".join(f"`{each}`" for each in names)] for what, names in lists.items()]
    return table(["kind", "allowed without consent"], rows)


def regenerated(page):
    models = {
        model.__name__: model
        for top in (MatrixFile, EnvironmentEntry, RulesFile)
        for model in models_under(top)
    }

    def part(match):
        writer = {"commands": commands, "ecosystem": allowed}.get(match[2])
        return f"{match[1]}\n{(writer() if writer else keys_of(models[match[2]])).strip()}\n\n{match[3]}"

    return PART.sub(part, page)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(regenerated(path.read_text("utf-8")), "utf-8")
