"""Each key's default and meaning, for `--help` and the manual.

The meaning is the comment beside the key in its config file, or else its field's description.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from evalkit.config import groups
from evalkit.config.models import DEFAULT_MODEL
from evalkit.parts.registry import installed


@dataclass(frozen=True)
class Key:
    name: str
    """With dots, as on a command line."""
    default: str
    """As YAML."""
    meaning: str


def list_root_keys(*sections: str) -> list[Key]:
    """Those of conf/config.yaml: all, or only the ones named and those under them."""
    keys = _read(groups.CONF / "config.yaml")
    wanted = tuple(f"{each}." for each in sections)
    return [key for key in keys if not wanted or f"{key.name}.".startswith(wanted)]


def list_options(group: str, choice: str) -> list[Key]:
    """The keys that a choice brings, such as `harvest.out` for `task=harvest`."""
    section = {"task": choice, "judge": f"judge.{choice}"}.get(group, group)
    if path := groups.files(group).get(choice):
        keys = _read(path, "" if groups.is_global(path) else f"{group}.")
        return [k for k in keys if k.name.startswith(f"{section}.") and k.name != f"{group}.kind"]
    schema = installed().part(group, choice).Options
    defaults = groups.defaults_of(schema)
    return [
        Key(f"{section}.{name}", _spell(defaults[name]), field.description or "")
        for name, field in schema.model_fields.items()
    ]


def _read(path: Path, prefix: str = "") -> list[Key]:
    text = path.read_text(encoding="utf-8")
    for interpolation in ("${evalkit.default_model:}", "${default_model}"):
        text = text.replace(interpolation, DEFAULT_MODEL)
    return list(_walk(yaml.compose(text), text, prefix))


def _walk(node: yaml.Node | None, text: str, prefix: str) -> Iterator[Key]:
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.value in ("defaults", "hydra"):
            continue
        if isinstance(value, yaml.MappingNode) and value.value:
            yield from _walk(value, text, f"{prefix}{key.value}.")
        else:
            start, end = value.start_mark.index, value.end_mark.index
            comment = text[end:].partition("\n")[0].partition("#")[2]
            yield Key(prefix + key.value, " ".join(text[start:end].split()), comment.strip())


def _spell(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True).strip()[1:-1]
