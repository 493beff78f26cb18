"""The public interface as data: commands and their flags, and the keys of users' files."""


def commands_of(group, prefix=""):
    """Each command with all that a script can rely on in each of its arguments."""
    found = {
        prefix: {
            each.opts[0] if each.opts[0].startswith("-") else f"argument {position}": {
                "spellings": [name for name in each.opts if name.startswith("-")],
                "takes_value": not getattr(each, "is_flag", False),
                "required": each.required,
                "repeatable": each.multiple or each.nargs == -1,
                "default": None if each.default is None else str(each.default),
            }
            for position, each in enumerate(group.params)
        }
    }
    for name, command in getattr(group, "commands", {}).items():
        found |= commands_of(command, f"{prefix} {name}".strip())
    return found


def keys_of(schema, node=None, path=""):
    """Each key of a JSON Schema by its dotted path, with its default and its choices."""
    node, found = schema if node is None else node, {}
    if not isinstance(node, dict):
        return found
    if "$ref" in node:
        found |= keys_of(schema, schema["$defs"][node["$ref"].rpartition("/")[2]], path)
    for inner in (*node.get("anyOf", ()), node.get("items", False)):
        found |= keys_of(schema, inner, path)
    found |= keys_of(schema, node.get("additionalProperties", False), f"{path}.*")
    for name, inner in node.get("properties", {}).items():
        shapes = [inner, *inner.get("anyOf", ())]
        default = inner.get("default")
        found[f"{path}.{name}".lstrip(".")] = {
            "default": None if isinstance(default, dict) else default,
            "choices": [each for shape in shapes for each in shape.get("enum", ()) if each],
        }
        found |= keys_of(schema, inner, f"{path}.{name}")
    return found
