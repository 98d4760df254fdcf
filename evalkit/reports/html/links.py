"""Addresses within and between pages. They are relative, to survive a move of the runs folder."""

from pathlib import PurePath
from urllib.parse import quote


def link_case(case: str, repeat: int = 0, *, kind: str = "case") -> str:
    """As in `case=p1&repeat=2`, which is an element's id and follows a `#`."""
    return f"{kind}={quote(case, safe='')}" + (f"&repeat={repeat + 1}" if repeat else "")


def link_report(run_dir: str) -> str:
    return f"../{quote(PurePath(run_dir).name)}/report.html"
