"""The section `calibrate`."""

from typing import Annotated

from pydantic import Field

from evalkit._util.options import UserPath
from evalkit.parts.task import Task


class CalibrateOptions(Task.Options):
    labels: UserPath | None = None
    again: Annotated[int, Field(ge=0, le=100)] = 2
    teach: bool = False
    brief_chars: Annotated[int, Field(ge=1000)] = 12_000
