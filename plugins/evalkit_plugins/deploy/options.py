"""The sections `bundle` and `traffic`."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from evalkit._util.options import Names, UserPath
from evalkit.parts.task import Task

CloudName = Annotated[str, Field(pattern=r"^\w[\w.:-]*$")]


class BundleOptions(Task.Options):
    out: UserPath | None = None
    project: CloudName | None = None
    region: CloudName = "us-central1"
    model_location: CloudName | None = None
    dataset: Annotated[str, Field(pattern=r"^\w+$")] = "agent_analytics"
    location: CloudName = "US"
    include: Names = Field(default_factory=list)


class TrafficOptions(Task.Options):
    url: str | None = None
    app: str | None = None
    resource: str | None = None
    rate: PositiveFloat = 1.0
