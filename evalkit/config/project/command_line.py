"""What a command line sets, by itself and through its experiment, and so takes from the file."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import yaml
from hydra.core.override_parser.types import Glob

from evalkit._util.options import flattened
from evalkit.config import groups, hydra_private

_DECISIVE = ("world", "experiment")
"""The keys whose value, and not only their presence, decides what is left of the file."""


def list_commands(overrides: Sequence[str], config_dir: Path | None) -> Iterator[dict[str, Any]]:
    """The values by dotted key, once for each world and experiment that a sweep goes through."""
    typed: dict[str, Any] = {}
    swept: dict[str, list[Any]] = {}
    for each in map(hydra_private.parse, overrides):
        key = each.key_or_group
        if not each.is_sweep_override():
            typed |= flattened({key: each.value()})  # Hydra merges `tools={confirm:reject}`
        elif isinstance(pattern := each.value(), Glob) and key in _DECISIVE:
            swept[key] = pattern.filter(groups.choices(key))
        elif each.is_discrete_sweep() and key in _DECISIVE:
            swept[key] = [getattr(value, "text", value) for value in each.sweep_iterator()]
        else:
            typed[key] = None
    typed = {key: value for key, value in typed.items() if value != {}}
    for values in product(*swept.values()):
        command = typed | dict(zip(swept, values, strict=True))
        yield _read_experiments(command.get("experiment"), config_dir, set()) | command


def _read_experiments(names: object, config_dir: Path | None, seen: set[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in map(str, names if isinstance(names, list) else [names] if names else []):
        path = groups.files("experiment").get(name)
        path = path or (config_dir and config_dir / "experiment" / f"{name}.yaml")
        tree = None
        if path and name not in seen:
            with suppress(OSError, ValueError, yaml.YAMLError):  # Hydra will say what is wrong
                tree = yaml.safe_load(path.read_text(encoding="utf-8"))
        if not isinstance(tree, dict):
            continue
        for entry in tree.pop("defaults", None) or ():
            if isinstance(entry, dict):  # as in `override /world: dinner`
                found |= {str(key).rpartition("/")[2]: value for key, value in entry.items()}
            else:
                base = str(entry).removeprefix("/experiment/")
                found |= _read_experiments(base, config_dir, {*seen, name})
        found |= flattened(tree)
    return found
