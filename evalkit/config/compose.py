"""Composes a command's settings, and puts Hydra's errors in the user's words.

Later wins: the defaults, the project file, the earlier run, the command line. Hydra composes the
first and the last, OmegaConf merges the other two in, and pydantic checks the result.
"""

import os.path
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import cast

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException, MissingConfigException
from hydra.version import VersionBase
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evalkit._util.errors import BadInput, suggest, unknown
from evalkit._util.options import absolute
from evalkit.config import groups
from evalkit.config.inherit import EarlierRun
from evalkit.config.overrides import parseable, quoted
from evalkit.config.project.file import NAME, is_file_choice
from evalkit.config.project.layer import Layer
from evalkit.config.settings import Settings, read
from evalkit.config.trees import Tree, escape

_GLOBALS = (ConfigStore, GlobalHydra, HydraConfig, JobRuntime, VersionBase)
_composing = threading.Lock()


def load(overrides: Sequence[str], config_dir: Path | None = None) -> Settings:
    """The settings for one job."""
    overrides = [parseable(each) for each in overrides]
    layer = Layer.find(overrides, config_dir)
    config = _compose(layer.for_hydra(overrides), config_dir)
    return settings_of(config, overrides, layer).model_copy(update={"config_dir": config_dir})


def settings_of(composed: DictConfig, overrides: list[str], layer: Layer) -> Settings:
    """`composed` is Hydra's: the defaults of every choice, with the command line over them."""
    with explained():
        config, layer = _add_file(composed, layer)
        if earlier := EarlierRun.find(config, layer):
            tree = _resolve(_merge(*earlier.lay_over(_to_tree(config), layer)))
            default = _resolve(composed.tools)["live"]
            tree["tools"]["live"] = earlier.limit_live(tree, default, layer)
            layer = earlier.explain(tree, layer)
        else:
            tree = _resolve(config)
    with layer.located():
        settings = read(tree, record(overrides, layer))
    project = layer.describe(settings.tools.live)
    if not project.path and "config" not in settings.given:
        project = replace(project, unread=_find_nearby_file(settings))
    return settings.model_copy(update={"project": project})


def _find_nearby_file(settings: Settings) -> Path | None:
    """The first project file at or above the working folder, the agent or the cases.

    An editor, for one, starts pytest from the test's own folder.
    """
    cases = (getattr(settings.world.options, key, None) for key in ("path", "train", "val", "test"))
    named = (each for each in (settings.agent.path, *cases) if isinstance(each, str | Path))
    starts = [Path(os.path.normpath(absolute(each))) for each in (".", *named)]
    paths = (folder / NAME for start in starts for folder in (start, *start.parents))
    # `Path.is_file` raises on a folder that may not be entered, and on a name that is too long.
    return next(filter(os.path.isfile, paths), None)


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
    with explained():
        config, layer = _add_file(_compose(layer.for_hydra(overrides), config_dir), layer)
    head = (f"With {layer.file.path}", *layer.notes) if layer.file else ()
    return "".join(f"# {line}\n" for line in head) + OmegaConf.to_yaml(config)


def _compose(overrides: list[str], config_dir: Path | None) -> DictConfig:
    with _composing, session():
        return hydra.compose("config", [*overrides, *search_path(config_dir)])


def _add_file(composed: DictConfig, layer: Layer) -> tuple[DictConfig, Layer]:
    tree = _to_tree(composed)
    layer = layer.fit_to(tree)
    return _merge(tree, escape(layer.kept.values)), layer


def _merge(*layers: Tree) -> DictConfig:
    return cast(DictConfig, OmegaConf.merge(*layers))


def _to_tree(config: DictConfig) -> Tree:
    return cast(Tree, OmegaConf.to_container(config))


def _resolve(config: DictConfig) -> Tree:
    return cast(Tree, OmegaConf.to_container(config, resolve=True, throw_on_missing=True))


@contextmanager
def session() -> Iterator[None]:
    """Hydra, set up on our configs. Its globals are put back for a caller that uses it too."""
    groups.install_search_path()
    callers = {kind: dict(vars(kind())) for kind in _GLOBALS}
    try:
        GlobalHydra().clear()
        JobRuntime().conf = deepcopy(JobRuntime().conf)
        ConfigStore().repo = ConfigStore().repo | {each: {} for each in groups.ALL}
        groups.store_choices()
        with explained(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", message="provider=hydra.searchpath")
            with hydra.initialize_config_dir(str(groups.CONF), version_base="1.3"):
                yield
    finally:
        for kind, state in callers.items():
            vars(kind()).update(state)


def search_path(config_dir: Path | None) -> list[str]:
    if config_dir is None:
        return []
    if not config_dir.is_dir():
        raise BadInput(f"There is no folder {config_dir}. Check --config-dir.")
    return [f"hydra.searchpath=[{quoted(f'file://{config_dir.absolute()}')}]"]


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
