"""A command removes the earlier reports at its paths, or CI would read them after it has failed.

This is done before the work, so that it also holds for a command that is killed.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.options import absolute, flattened
from evalkit.config import groups
from evalkit.config.overrides import list_commands, parse, parseable
from evalkit.config.project.file import ProjectFile, find_path
from evalkit.config.project.paths import anchor
from evalkit.config.trees import Tree, escape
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
    """The report paths of every job of a command line, even one that does not compose."""
    overrides = []
    for argument in arguments:
        with suppress(BadInput):
            overrides.append(parseable(argument))
    in_file = _read_project_file(overrides)
    every_key = {parse(each).key_or_group for each in overrides}
    return [
        path
        for command in list_commands(overrides, config_dir, vary=every_key)
        for path in _select_paths(in_file | command)
    ]


def _read_project_file(overrides: list[str]) -> Tree:
    """By dotted key and unchecked, since a mistake in it may be why the command fails."""
    with suppress(BadInput):
        if path := find_path(overrides):
            flat = flattened(ProjectFile.read(path).data)
            for key in (*_KEYS, "runs_dir"):
                if isinstance(flat.get(key), str):
                    flat[key] = anchor(flat[key], path.parent)
            return {key: escape(value) for key, value in flat.items()}
    return {}


def _select_paths(values: Tree) -> Iterator[object]:
    # A task's own report is not another task's to remove, and a dry run writes no JUnit file.
    keys = [key for key in _KEYS if key.partition(".")[0] in ("report", values.get("task"))]
    if values.get("dry_run") is True:
        keys.remove("report.junit")
    for path in map(values.get, keys):
        yield _interpolate(path, values) if "${" in str(path) else path


def _interpolate(path: object, values: Tree) -> object:
    config = OmegaConf.load(groups.CONF / "config.yaml")
    for key, value in (values | {"_path": path}).items():
        with suppress(OmegaConfBaseException):
            is_choice = key in groups.ALL and key != "task"
            OmegaConf.update(config, f"{key}.kind" if is_choice else key, value)
    return OmegaConf.select(config, "_path", throw_on_resolution_failure=False)


def is_report(file: Path) -> bool:
    with file.open("rb") as opened:
        return bool(_REPORT.match(opened.read(4096)))


def _remove(path: Path) -> None:
    try:
        if path.is_file() and is_report(path):
            path.unlink(missing_ok=True)
    except OSError as error:
        terminal.warn(f"{path} is not of this command, and cannot be removed: {error.strerror}.")
