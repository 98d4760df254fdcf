"""The `tools` section: what answers the agent's tool calls."""

from typing import Annotated

from pydantic import Field, field_validator

from evalkit._util.options import Names, Options, UserPath, absolute
from evalkit.config.live_tools import ALL
from evalkit.core.stubs import Confirm


class ToolOptions(Options):
    stubs: UserPath | None = None
    recorded: bool = False
    backend: str | None = None
    live: Names | None = None
    """Patterns. `None` is unset, as it is in the runs of releases where that let every tool run."""
    cache: bool = False
    keep_personal_data: bool = False
    confirm: Confirm | None = None
    backend_errors: Names = []  # noqa: RUF012
    # Strict, or `true` would be read as 1.
    threads: Annotated[int, Field(gt=0, strict=True)] | None = None
    """`None` runs plain functions on the event loop, as ADK does."""
    timeout: Annotated[float, Field(gt=0, strict=True)] = 600

    @field_validator("live", mode="before")
    @classmethod
    def _read_all(cls, value: object) -> object:
        if isinstance(value, bool):
            raise ValueError("Write all, or [] for none, or a list of names")
        return [ALL] if value == "all" else value

    @field_validator("backend")
    @classmethod
    def _make_absolute(cls, spec: str | None) -> str | None:
        if spec is None:
            return None
        source, _, name = spec.rpartition(":")
        if not (source and name):
            raise ValueError("Write it as file.py:Class or module:Class")
        return f"{absolute(source)}:{name}" if source.endswith(".py") else spec
