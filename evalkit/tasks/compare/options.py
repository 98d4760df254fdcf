"""The section `compare`."""

from evalkit._util.options import UserPath
from evalkit.parts.task import Task


class CompareOptions(Task.Options):
    markdown: UserPath | None = None
    html: UserPath | None = None
    fail_on_regression: bool = False
