"""Finds a project file that a command did not read, since it is not in the working folder.

An editor, for one, starts pytest from the test's own folder.
"""

import os.path
from pathlib import Path

from evalkit._util.options import absolute
from evalkit.config.project.file import NAME
from evalkit.config.settings import Settings


def find_unread_file(settings: Settings) -> Path | None:
    """The first at or above the working folder, the agent or the cases."""
    if settings.project.path or "config" in settings.given:
        return None
    cases = (getattr(settings.world.options, key, None) for key in ("path", "train", "val", "test"))
    named = (each for each in (settings.agent.path, *cases) if isinstance(each, str | Path))
    starts = [Path(os.path.normpath(absolute(each))) for each in (".", *named)]
    paths = (folder / NAME for start in starts for folder in (start, *start.parents))
    # `Path.is_file` raises on a folder that may not be entered, and on a name that is too long.
    return next(filter(os.path.isfile, paths), None)
