"""Spells overrides in Hydra's grammar, and reads which keys a command line sets."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, Quote, QuotedString
from hydra.errors import HydraException

from evalkit._util.errors import BadInput, unknown
from evalkit._util.options import flattened
from evalkit.config import groups
from evalkit.config.trees import escape_text

_ALWAYS_CHOSEN = ("world", "agent", "model", "judge", "loop", "task")
_NAMES = ("cases", "tags", "name", "loop.cases", "run", "resume", "baseline")
_NOT_TEXT = re.compile(r"(?<![^\[,])([-+.\d][-+.\d_eE]*|true|false|inf|nan)(?![^\],])", re.I)


@cache
def parse(override: str) -> Override:
    return OverridesParser.create().parse_overrides([override])[0]


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def as_text(text: str) -> str:
    """A value that stays text. OmegaConf would call a function for `${...}`, even within quotes."""
    return quoted(escape_text(text))


def parseable(override: str) -> str:
    """An override as the user typed it, spelt so that Hydra reads what they meant."""
    key, equals, value = override.partition("=")
    if not equals and not key.startswith("~"):
        meant = [f"{group}={key}" for group in groups.GROUPS if key in groups.choices(group)]
        hint = f"Did you mean {' or '.join(meant)}?" if meant else "See --help."
        raise BadInput(f"{override!r} is not of the form key=value. {hint}")
    if key.lstrip("~") in _ALWAYS_CHOSEN and (value == "null" or key.startswith("~")):
        raise unknown(key.lstrip("~"), "null", groups.choices(key.lstrip("~")))
    if key.startswith("gate.tolerance."):  # judges name their counts, so no config lists them
        return _grammatical(f"++{override}")
    if key in _NAMES and not re.search("['\"(]", value):
        # Hydra would read the case 1.10 as the number 1.1.
        return _grammatical(f"{key}={_NOT_TEXT.sub(lambda found: quoted(found[0]), value)}")
    return _grammatical(override)


def _grammatical(override: str) -> str:
    """Quotes a plain value that Hydra's grammar refuses, such as a path with an accent."""
    key, _, value = override.partition("=")
    spellings = [override]
    if value.startswith("[") and value.endswith("]"):
        items = (quoted(item.strip()) for item in value[1:-1].split(","))
        spellings += [] if re.search("['\"]", value) else [f"{key}=[{','.join(items)}]"]
    elif not value.startswith(("'", '"', "[", "{")):
        spellings.append(f"{key}={quoted(value)}")
    for spelling in spellings:
        with suppress(HydraException):
            parse(spelling)
            return spelling
    raise BadInput(f"Cannot read {override!r}. Put the value in inner quotes: \"{key}='...'\".")


def list_commands(
    overrides: Sequence[str], config_dir: Path | None = None, vary: Collection[str] = ()
) -> Iterator[dict[str, Any]]:
    """What a command line and its experiment set, by dotted key.

    A sweep gives this once for each combination of the keys in `vary`. Its other keys are `None`.
    """
    typed: dict[str, Any] = {}
    swept: dict[str, list[Any]] = {}
    for each in map(parse, overrides):
        key = each.key_or_group
        if not each.is_sweep_override():
            typed |= flattened({key: each.value()})  # Hydra merges `tools={confirm:reject}`
        elif isinstance(pattern := each.value(), Glob) and key in vary:
            swept[key] = pattern.filter(groups.choices(key))
        elif each.is_discrete_sweep() and key in vary:
            swept[key] = [getattr(value, "text", value) for value in each.sweep_iterator()]
        else:
            typed[key] = None
    typed = {key: value for key, value in typed.items() if value != {}}
    for values in product(*swept.values()):
        command = typed | dict(zip(swept, values, strict=True))
        yield _read_experiments(command.get("experiment"), config_dir, set()) | command


def _read_experiments(names: object, config_dir: Path | None, seen: set[str]) -> dict[str, Any]:
    """Hydra does not tell which of a composed config's keys came from the experiment."""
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
