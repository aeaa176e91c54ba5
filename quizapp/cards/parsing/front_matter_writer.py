"""Set one value in a deck's front matter, keeping its other lines and its language, TOML or YAML."""

import json

lazy import tomlkit
lazy import yaml

from quizapp.cards.parsing.front_matter import find_front_matter
from quizapp.errors import QuizappError


def set_front_matter_value(header: str, key: str, value: str | list[str]) -> str:
    """Return `header`, a front matter with its `---` lines or else "", with `key` set to `value`.

    Raise QuizappError if the front matter is invalid.
    """
    front_matter = find_front_matter(header)
    source = front_matter.source.lstrip("\n") if front_matter else ""
    try:
        if front_matter and front_matter.is_yaml:
            new_source = _set_yaml_value(source, key, value)
        else:
            document = tomlkit.parse(source)
            document[key] = value
            new_source = document.as_string()
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise QuizappError("its front matter is invalid") from error
    opening = header[: -len(f"{source}---")] if front_matter else "---\n"
    return f"{opening}{new_source}---"


def _set_yaml_value(source: str, key: str, value: str | list[str]) -> str:
    serialized_value = json.dumps(value, ensure_ascii=False)  # JSON is valid YAML
    root = yaml.compose(source, yaml.SafeLoader)
    if not isinstance(root, yaml.MappingNode):
        raise yaml.YAMLError
    for key_node, node in reversed(root.value):
        if key_node.value == key:
            # A block sequence extends to the next key, past any comments.
            last_node = node.value[-1] if isinstance(node, yaml.SequenceNode) and not node.flow_style else node
            end = len(source[: last_node.end_mark.index].rstrip())
            return f"{source[: key_node.end_mark.index]}: {serialized_value}{source[end:]}"
    end = root.end_mark.index  # before a `...` line
    return f"{source[:end]}{' ' * root.start_mark.column}{key}: {serialized_value}\n{source[end:]}"
