"""The section `harvest`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from evalkit._util.options import UserPath
from evalkit.parts.task import Task


class HarvestOptions(Task.Options):
    out: UserPath = Field(Path("harvest.evalset.json"), validate_default=True)
    app: str | None = None
    replace_personal: bool = True
    limit: Annotated[int, Field(ge=0)] = 10_000
    passing: Annotated[int, Field(ge=0, le=10_000)] = 0
    passing_out: UserPath = Field(Path("regression.evalset.json"), validate_default=True)
