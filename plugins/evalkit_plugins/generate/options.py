"""The section `generate`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from evalkit._util.options import UserPath
from evalkit.parts.task import Task


class GenerateOptions(Task.Options):
    out: UserPath = Field(Path("drafts.csv"), validate_default=True)
    count: Annotated[int, Field(ge=1, le=1000)] = 20
    batch: Annotated[int, Field(ge=1, le=50)] = 5
    brief_chars: PositiveInt = 12_000
    record_chars: NonNegativeInt = 3_000
    goals: bool | None = None
