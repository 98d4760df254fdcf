"""The only use of Hydra's internals: it has no public way to run a sweep and get its results."""

from collections.abc import Callable
from typing import Any

import hydra
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig


def check_sweep(overrides: list[str]) -> None:
    """Composes every job of a grid, so that a misspelt choice is refused before anything starts."""
    loader = GlobalHydra.instance().config_loader()
    parsed = OverridesParser.create(loader).parse_overrides(overrides)
    if all(each.is_discrete_sweep() or not each.is_sweep_override() for each in parsed):
        for job in BasicSweeper.split_arguments(parsed, None)[0]:
            hydra.compose("config", list(job))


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
