"""Composes overrides into settings with Hydra, and puts Hydra's errors in the user's words."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evalkit._util.errors import BadInput, suggest, unknown
from evalkit.config import groups, hydra_private
from evalkit.config.inherit import inherited
from evalkit.config.project.file import is_file_choice
from evalkit.config.project.layer import Layer
from evalkit.config.settings import Settings, read

_ALWAYS_CHOSEN = ("world", "agent", "model", "judge", "loop", "task")
_NAMES = ("cases", "tags", "name", "loop.cases", "run", "resume", "baseline")
_NOT_TEXT = re.compile(r"(?<![^\[,])([-+.\d][-+.\d_eE]*|true|false|inf|nan)(?![^\],])", re.I)


def load(overrides: Sequence[str], config_dir: Path | None = None) -> Settings:
    """The settings for one job."""
    overrides = [parseable(each) for each in overrides]
    layer = Layer.find(overrides, config_dir)
    with session():
        config = hydra_private.compose([*layer.for_hydra(overrides), *search_path(config_dir)])
    return settings_of(config, overrides, layer).model_copy(update={"config_dir": config_dir})


def settings_of(config: DictConfig, overrides: list[str], layer: Layer) -> Settings:
    inherit = partial(inherited, overrides=overrides, layer=layer)
    if layer.file is None:
        tree, notes = inherit(_resolve(config)), list(layer.notes)
    else:
        composed = cast(dict[str, Any], OmegaConf.to_container(config))
        tree, notes = layer.apply(composed, _resolve, inherit)
    with layer.located():
        return read(tree | {"project": layer.describe(notes)}, record(overrides, layer))


def record(overrides: Sequence[str], layer: Layer) -> list[str]:
    """The overrides as a run keeps them, which name the project file that it used."""
    if layer.file is None:
        return list(overrides)
    typed = (each for each in overrides if not is_file_choice(each))
    return [f"config={quoted(str(layer.file.path))}", *typed]


def render(overrides: Sequence[str], config_dir: Path | None) -> str:
    """Every key of the composed config, as YAML."""
    overrides = [parseable(each) for each in overrides]
    layer = Layer.find(overrides, config_dir)
    with session():
        config = hydra.compose("config", [*layer.for_hydra(overrides), *search_path(config_dir)])
    if layer.file is None:
        return OmegaConf.to_yaml(config)
    tree = layer.lay_over(cast(dict[str, Any], OmegaConf.to_container(config)))
    head = "".join(f"# {line}\n" for line in (f"With {layer.file.path}", *layer.notes))
    return head + yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)


def _resolve(config: DictConfig | dict[str, Any]) -> dict[str, Any]:
    with explained():
        node = config if isinstance(config, DictConfig) else OmegaConf.create(config)
        tree = OmegaConf.to_container(node, resolve=True, throw_on_missing=True)
    return cast(dict[str, Any], tree)


@contextmanager
def session() -> Iterator[None]:
    """Hydra, set up on our configs. A calling program's own Hydra is put back afterwards."""
    groups.register()
    callers = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with explained(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", message="provider=hydra.searchpath")
            with hydra.initialize_config_dir(str(groups.CONF), version_base="1.3"):
                yield
    finally:
        GlobalHydra.instance().hydra = callers


def search_path(config_dir: Path | None) -> list[str]:
    if config_dir is None:
        return []
    if not config_dir.is_dir():
        raise BadInput(f"There is no folder {config_dir}. Check --config-dir.")
    return [f"hydra.searchpath=[{quoted(f'file://{config_dir.absolute()}')}]"]


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def as_text(text: str) -> str:
    """A value that stays text. OmegaConf would call a function for `${...}`, even within quotes."""
    return quoted(re.sub(r"(\\*)\$\{", r"\1\1\\${", text))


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
        try:
            hydra_private.parse(spelling)
        except (OverrideParseException, HydraException):
            continue
        return spelling
    raise BadInput(f"Cannot read {override!r}. Put the value in inner quotes: \"{key}='...'\".")


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        raise unknown(group, name, error.options or groups.choices(group)) from None
    except (HydraException, OmegaConfBaseException) as error:
        raise BadInput(_explain(str(error))) from None


def _explain(message: str) -> str:
    if found := re.match(r"Could not override '(.+?)'", message):
        return _no_such_key(found[1])
    if found := re.match(r"Ambiguous value for argument '(.+?)=(.*)'", message):
        key, value = found.groups()
        return (
            f"The commas in {key}={value} are ambiguous. Add -m to sweep, write '{key}=[{value}]' "
            f"for a list, or \"{key}='{value}'\" for one text."
        )
    return "The config cannot be composed: " + " ".join(message.strip().splitlines()[:2])


def _no_such_key(key: str) -> str:
    owners = groups.owners()
    if key in owners:
        return f"{key} is an option of {' or '.join(owners[key])}. Choose that too."
    section = key.rpartition(".")[0]
    siblings = [each for each in owners if section and each.startswith(f"{section}.")]
    hint = suggest(key, sorted(siblings or owners))
    # The whole list of keys is no help; the nearest one is.
    return (
        f"Unknown key {key!r}. {hint if siblings else hint.partition('Choose')[0] + 'See --help.'}"
    )
