"""Refuses to run real tools beside a project file that would have stopped them.

Only the working folder's file is read, and an editor starts pytest from the test's own folder.
"""

import os.path
from collections.abc import Iterator
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.options import absolute
from evalkit.config.project.file import NAME, ProjectFile
from evalkit.config.settings import Settings


def check_unread_files(settings: Settings) -> None:
    """For a command that is about to talk to the user's own agent."""
    if settings.tools.live is not None or settings.given & {"config", "tools.live"}:
        return
    for path in _find_nearby(settings):
        tools = ProjectFile.read(path).data.get("tools")
        if isinstance(tools, dict) and tools.get("live") is not None:
            raise BadInput(
                f"{path} sets tools.live, but it is not in the working folder, so it is not read "
                f"and every tool would really run. Give config={path} to read it, or set "
                "tools.live yourself: [] lets no tool run, and null all."
            )


def _find_nearby(settings: Settings) -> Iterator[Path]:
    """Those at or above the working folder, the agent and the cases."""
    cases = (getattr(settings.world.options, key, None) for key in ("path", "train", "val", "test"))
    named = (each for each in (settings.agent.path, *cases) if isinstance(each, str | Path))
    starts = [Path(os.path.normpath(absolute(each))) for each in (".", *named)]
    folders = dict.fromkeys(folder for start in starts for folder in (start, *start.parents))
    # `Path.is_file` raises on a folder that may not be entered, and on a name that is too long.
    return (folder / NAME for folder in folders if os.path.isfile(folder / NAME))  # noqa: PTH113
