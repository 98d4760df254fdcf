"""Spares Hydra merging the same files for thousands of commands, which was half of a short test."""

from contextlib import suppress
from copy import deepcopy
from functools import cache
from pathlib import Path

import hydra
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from evalkit.config import groups
from evalkit.parts.registry import installed
from support.command import ROOT

_compose = hydra.compose
_merged = {}


def compose_from_memory(config_name=None, overrides=(), **options):
    """`hydra.compose`. Hydra itself is left whatever fails, or reads a file that a test wrote."""
    if config_name == "config" and not options and _reads_only_our_files():
        with suppress(HydraException):
            parsed = list(map(_parse, overrides))
            if all(map(_is_plain, parsed)):
                return _compose_plain(parsed)
    return _compose(config_name, list(overrides), **options)


def _compose_plain(overrides):
    choices = [each.input_line for each in overrides if each.key_or_group in groups.ALL]
    parts = (each.part for offers in installed().offers.values() for each in offers.values())
    key = (*parts, *installed().config_dirs, *choices)
    if key not in _merged:
        _merged[key] = _compose("config", choices)
    config = deepcopy(_merged[key])
    values = [each for each in overrides if each.key_or_group not in groups.ALL]
    ConfigLoaderImpl._apply_overrides_to_config(values, config)
    return config


def _reads_only_our_files():
    sources = GlobalHydra.instance().config_loader().get_sources()
    folders = [Path(each.path) for each in sources if each.scheme() == "file"]
    return groups.CONF in folders and all(each.is_relative_to(ROOT) for each in folders)


def _is_plain(override):
    key = override.key_or_group
    if override.is_sweep_override() or override.package or key.startswith("hydra") or "/" in key:
        return False
    return key not in groups.ALL or "{" not in override.input_line


@cache
def _parse(override):
    return OverridesParser.create().parse_overrides([override])[0]
