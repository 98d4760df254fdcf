"""The `tools` section: what answers the agent's tool calls."""

from typing import Annotated

from pydantic import Field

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
    # Strict, or `true` would be read as 1.
    threads: Annotated[int, Field(gt=0, strict=True)] | None = None
    """`None` runs plain functions on the event loop, as ADK does."""
    timeout: Annotated[float, Field(gt=0, strict=True)] = 600
