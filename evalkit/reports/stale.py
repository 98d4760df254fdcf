"""A command that fails takes away the earlier reports at its paths, or CI would read them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.options import absolute
from evalkit.config import compose
from evalkit.config.project.layer import find_report_paths
from evalkit.store.outcome import Interrupted

_KEYS = ("report.json", "report.junit", "compare.markdown", "compare.html")

# How each report begins. A mistyped path must not cost the user some other file.
_REPORT = re.compile(
    rb'\{\s*"format": \d|<\?xml[^>]*>\s*<testsuites|## .*\n\n.* against the baseline '
    rb'|<!doctype html>\n(.*\n){1,8}<meta name="generator" content="evalkit'
)


@contextmanager
def removed_on_failure(paths: Callable[[], Iterable[object]]) -> Iterator[None]:
    try:
        yield
    except Interrupted:
        raise  # it has a report of its own
    except BaseException:
        for path in paths():
            if path and isinstance(path, str | Path):
                _remove(absolute(path))
        raise


def paths_in(arguments: Sequence[str], config_dir: Path | None = None) -> list[object]:
    """The report paths of a command line that may not compose as a whole."""
    given: dict[str, str] = {}
    for argument in arguments:
        with suppress(BadInput):
            given[argument.partition("=")[0].lstrip("+")] = compose.parseable(argument)
    paths: list[object] = []
    for override in OverridesParser.create().parse_overrides(_among(given, *_KEYS)):
        paths += override.sweep_iterator() if override.is_sweep_override() else [override.value()]
    paths = [getattr(path, "text", path) for path in paths]  # Hydra wraps what was quoted
    if "experiment" in given or any("${" in str(path) for path in paths):
        with suppress(BadInput), compose.session():
            overrides = _among(given, "experiment", "task", "runs_dir", *_KEYS)
            config = hydra.compose("config", [*overrides, *compose.search_path(config_dir)])
            paths += [OmegaConf.select(config, key) for key in _KEYS]
    return [*paths, *find_report_paths(list(given.values()), _KEYS)]


def is_report(file: Path) -> bool:
    with file.open("rb") as opened:
        return bool(_REPORT.match(opened.read(4096)))


def _among(given: dict[str, str], *keys: str) -> list[str]:
    return [given[key] for key in keys if key in given]


def _remove(path: Path) -> None:
    try:
        if path.is_file() and is_report(path):
            path.unlink(missing_ok=True)
    except OSError as error:
        terminal.warn(f"{path} is not of this command, and cannot be removed: {error.strerror}.")
