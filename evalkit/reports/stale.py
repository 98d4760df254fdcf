"""A command removes the earlier reports at its paths, or CI would read them after it has failed.

It does so before its work, so that none is left by a command that is killed either.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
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
from evalkit.parts.registry import installed

# How each report begins. A mistyped path must not cost the user some other file.
_REPORT = re.compile(
    rb'\{\s*"format": \d|<\?xml[^>]*>\s*<testsuites|## .*\n\n.* against the baseline '
    rb'|<!doctype html>\n(.*\n){1,8}<meta name="generator" content="evalkit'
)


def is_report(file: Path) -> bool:
    with file.open("rb") as opened:
        return bool(_REPORT.match(opened.read(4096)))


def remove(paths: Iterable[object]) -> None:
    for path in (absolute(each) for each in paths if each and isinstance(each, str | Path)):
        try:
            if path.is_file() and is_report(path):
                path.unlink(missing_ok=True)
        except OSError as error:
            terminal.warn(
                f"{path} is not of this command, and cannot be removed: {error.strerror}."
            )


def remove_named(arguments: Sequence[str], config_dir: Path | None = None) -> None:
    """Those of every job of a command line. Nothing is checked, since it may be about to fail."""
    overrides = []
    for argument in arguments:
        with suppress(BadInput):
            overrides.append(parseable(argument))
    in_file, folder = {}, Path()
    with suppress(BadInput):
        if path := find_path(overrides):
            in_file, folder = flattened(ProjectFile.read(path).data), path.parent
    every_key = {parse(each).key_or_group for each in overrides}
    for command in list_commands(overrides, config_dir, vary=every_key):
        keys = list(_list_report_keys(in_file | command))
        paths = (key for key in (*keys, "runs_dir") if isinstance(in_file.get(key), str))
        anchored = {key: anchor(in_file[key], folder) for key in paths}
        values = escape(in_file | anchored) | command
        remove(_resolve(values.get(key), values) for key in keys)


def _list_report_keys(values: Tree) -> Iterator[str]:
    yield "report.json"
    if values.get("dry_run") is not True:  # which writes no JUnit file
        yield "report.junit"
    if offer := installed().offers["task"].get(task := str(values.get("task"))):
        yield from (f"{task}.{option}" for option in offer.part.outputs)


def _resolve(path: object, values: Tree) -> object:
    if "${" not in str(path):
        return path
    config = OmegaConf.load(groups.CONF / "config.yaml")
    for key, value in (values | {"_path": path}).items():
        with suppress(OmegaConfBaseException):
            is_choice = key in groups.ALL and key != "task"
            OmegaConf.update(config, f"{key}.kind" if is_choice else key, value)
    return OmegaConf.select(config, "_path", throw_on_resolution_failure=False)
