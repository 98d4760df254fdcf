"""The section `probe`."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from evalkit._util.options import UserPath
from evalkit.core.probe import KINDS, Kind
from evalkit.parts.task import Task

Kinds = Annotated[
    list[Kind], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


class ProbeOptions(Task.Options):
    kinds: Kinds = Field(default=list(KINDS), min_length=1)
    per_case: int = Field(default=6, ge=1)
    controls: int = Field(default=3, ge=1, le=100)
    templates: UserPath | None = None
    save: UserPath | None = None
