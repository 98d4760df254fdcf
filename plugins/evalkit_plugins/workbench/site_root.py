"""The secret first part of every address, which is what admits a request.

It is not a cookie, because a browser sends those to every port of a host. The routes never see it.
"""

from contextvars import ContextVar

ROOT: ContextVar[str] = ContextVar("workbench root")
"""`/TOKEN`, while a request is served."""


def get_root() -> str:
    """What a page must put before a route's path."""
    return ROOT.get()
