"""The section `compare`."""

from evalkit._util.options import Options, UserPath


class CompareOptions(Options):
    markdown: UserPath | None = None
    html: UserPath | None = None
    fail_on_regression: bool = False
