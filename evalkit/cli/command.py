"""The command line."""

import argparse
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from evalkit._util import quiet, terminal
from evalkit._util.errors import BadInput
from evalkit._util.files import check_yaml
from evalkit.cli.guarded import guarded, run_job
from evalkit.cli.help import describe
from evalkit.config import compose, groups
from evalkit.parts.registry import installed
from evalkit.reports import stale
from evalkit.store.outcome import Outcome


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message[0].upper()}{message[1:]}. See --help.")


def command(arguments: Sequence[str]) -> int:
    """Runs a command line and returns its exit code."""
    quiet.stay_offline()
    return int(guarded(lambda: _dispatch(arguments)).code)


def _dispatch(arguments: Sequence[str]) -> Outcome:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("-cd", "--config-dir", type=Path)
    parser.add_argument("--version", action="store_true")
    try:
        flags = parser.parse_intermixed_args(arguments)
        for group in (*groups.ALL, "hydra") if flags.config_dir else ():
            check_yaml((flags.config_dir / group).rglob("*"))
    except BadInput:
        stale.remove_named(arguments)
        raise
    for line in installed().broken:
        terminal.warn(line)
    if flags.help:
        terminal.say(describe(flags.overrides))
    elif flags.version:
        terminal.say(f"evalkit {version('adk-evalkit')}")
    elif flags.cfg:
        terminal.say(compose.render(flags.overrides, flags.config_dir).rstrip())
    else:
        stale.remove_named(flags.overrides, flags.config_dir)
        if flags.multirun:
            from evalkit.cli.sweep import sweep

            return sweep(flags.overrides, flags.config_dir)
        settings = compose.load(flags.overrides, flags.config_dir)
        return run_job(lambda: settings)
    return Outcome()
