"""The `tools` section: what answers the agent's tool calls."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import Field, field_validator

from evalkit._util.options import Names, Options, UserPath, absolute
from evalkit.core.stubs import Confirm

ALL = "*"
"""In `tools.live`, which is `all` or a list of names, it stands for any text."""


def read_patterns(value: object) -> list[str] | None:
    """From a config that is not yet checked. `None` is unset."""
    if value is None:
        return None
    if value == "all":
        return [ALL]
    return list(map(str, value if isinstance(value, list) else [value]))


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(re.fullmatch(".*".join(map(re.escape, each.split(ALL))), name) for each in patterns)


def allowed_by_both(one: list[str], other: list[str] | None) -> list[str]:
    """Of two patterns that overlap, such as `find_*` and `*_order`, neither is kept."""
    if other is None:
        return one
    # With `*` the only wildcard, a pattern that matches another's text matches all that it does.
    narrower = [each for each in one if matches(each, other)]
    narrower += [each for each in other if matches(each, one)]
    return list(dict.fromkeys(narrower))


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
