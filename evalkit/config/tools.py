"""The `tools` section: what answers the agent's tool calls."""

from evalkit._util.options import Names, Options, UserPath
from evalkit.core.stubs import Confirm


class ToolOptions(Options):
    stubs: UserPath | None = None
    recorded: bool = False
    live: Names | None = None
    """`None` lets every tool run."""
    cache: bool = False
    confirm: Confirm | None = None
    backend_errors: Names = []  # noqa: RUF012
