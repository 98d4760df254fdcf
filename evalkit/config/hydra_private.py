"""The only use of Hydra's internals.

Its public entry points read and merge every file afresh for each job, and throw a sweep's results
away.
"""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any, cast

import hydra
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository, IConfigRepository
from hydra._internal.defaults_list import Overrides, create_defaults_list
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

_merged: dict[tuple[str | None, ...], tuple[DictConfig, dict[str, object]]] = {}
"""For each choice of groups: the merged config, and the contents that it was merged from."""


@cache
def parse(override: str) -> Override:
    return OverridesParser.create().parse_overrides([override])[0]


def compose(overrides: list[str]) -> DictConfig:
    """`hydra.compose`, which merges a choice of groups again only if one of its configs changed.

    The merge leaves out Hydra's own configs. A job that sets those, or fails, is left to Hydra.
    """
    parsed = list(map(parse, overrides))
    loader = cast(ConfigLoaderImpl, GlobalHydra.instance().config_loader())
    loader.validate_sweep_overrides_legal(parsed, RunMode.RUN, from_shell=False)
    config = None
    if not any(each.key_or_group.startswith("hydra") for each in parsed):
        values = Overrides(loader.repository, parsed).config_overrides
        with suppress(HydraException, OmegaConfBaseException):
            config = deepcopy(_merge(loader, [each for each in parsed if each not in values]))
    if config is None or "hydra" in config:
        return hydra.compose("config", overrides)
    loader._apply_overrides_to_config(values, config)
    return config


def _merge(loader: ConfigLoaderImpl, choices: list[Override]) -> DictConfig:
    key = tuple(each.input_line for each in choices)
    config, read = _merged.get(key, (None, {}))
    if config is None or any(_content(loader.repository, path) != read[path] for path in read):
        configs = _Configs(loader)
        listed = create_defaults_list(
            configs, "config", choices, prepend_hydra=False, skip_missing=False
        )
        config = loader._compose_config_from_defaults_list(listed.defaults, configs)
        OmegaConf.set_struct(config, True)
        # A choice such as ${oc.env:MODEL} depends on more than the configs.
        nested = [each.defaults_list for each in configs.cache.values() if each]
        if "${" not in repr([key, nested]):
            _merged[key] = config, configs.contents
    return config


class _Configs(CachingConfigRepository):
    """Notes the content of every config that Hydra asks for, and the absence of any."""

    def __init__(self, loader: ConfigLoaderImpl) -> None:
        self.delegate, self.cache = loader.repository, {}
        self.contents: dict[str, object] = {}
        root = self.load_config("config")
        assert root and root.defaults_list
        del root.config["hydra"]
        root.defaults_list = [each for each in root.defaults_list if "hydra/" not in repr(each)]

    def load_config(self, config_path: str) -> ConfigResult | None:
        if config_path not in self.contents:
            self.contents[config_path] = _content(self, config_path)
        return super().load_config(config_path)


def _content(configs: IConfigRepository, path: str) -> object:
    source = next((each for each in configs.get_sources() if each.is_config(path)), None)
    if source and source.scheme() == "file":
        return Path(source.path, source._normalize_file_name(path)).read_bytes()
    return source and repr(source.load_config(path))


def check_sweep(overrides: list[str]) -> None:
    """Composes every job of a grid, so that a misspelt choice is refused before anything starts."""
    from hydra._internal.core_plugins.basic_sweeper import BasicSweeper

    loader = GlobalHydra.instance().config_loader()
    parsed = OverridesParser.create(loader).parse_overrides(overrides)
    if all(each.is_discrete_sweep() or not each.is_sweep_override() for each in parsed):
        for job in BasicSweeper.split_arguments(parsed, None)[0]:
            compose(list(job))


def multirun(overrides: list[str], job: Callable[[DictConfig], Any]) -> list[Any]:
    """Runs a sweep in the current Hydra session, and returns what each job returned."""
    session = GlobalHydra.instance().hydra
    assert session is not None
    batches = session.multirun(
        config_name="config",
        task_function=job,
        overrides=[*overrides, "hydra.mode=MULTIRUN"],
        with_log_configuration=False,
    )
    return [each.return_value for batch in batches or [] for each in batch]
