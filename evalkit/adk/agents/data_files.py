"""Which of the data files that code names belong to a version.

A version must be the same in every checkout and after every run. So it holds no secret, nothing
that git ignores, no log or database, and no exam.
"""

import os.path
from fnmatch import fnmatch
from pathlib import Path

from evalkit._util.ignoring import IgnoreRules

MOST_IN_A_FOLDER = 1000
"""More are a store of data, which would take too long to read at every start."""

_STATE = ("*.log", "*.log.*", "*.db", "*.db-*", "*.sqlite*", "*.duckdb*", "*.lock", "*.pid")
_LOCAL = (".*", "*.env", "*.pem", "*.key", "*secret*", "*credential*", "token.*", "*.tmp", "*.pyc")
_EXAMS = (
    *("*.evalset.json", "*.test.json", "test_config.json", "*.evalset_result.json"),
    *(f"{'[0-9a-f]' * 64}.json", "*.version"),  # a recording
)


class DataFiles:
    def __init__(self) -> None:
        self._rules: dict[tuple[Path, Path], IgnoreRules | None] = {}

    def is_input(self, path: Path, code: Path) -> bool:
        """`code` is the folder of the code that names it."""
        if _matches(path, (*_LOCAL, *_EXAMS)) or is_state(path):
            return False
        rules = self._find_rules(path.parent, Path(os.path.commonpath([path, code])))
        return rules is not None and not rules.ignores(path)

    def _find_rules(self, folder: Path, top: Path) -> IgnoreRules | None:
        """`None` in a folder that is ignored whole."""
        if (folder, top) not in self._rules:
            at_top = folder == top
            above = IgnoreRules.above(top) if at_top else self._find_rules(folder.parent, top)
            self._rules[folder, top] = (
                above.inside(folder) if above and not above.ignores(folder) else None
            )
        return self._rules[folder, top]


def is_state(path: Path) -> bool:
    """Whether it is a log or a database, which may change whenever it is opened."""
    return _matches(path, _STATE) or is_database(path)


def is_database(path: Path) -> bool:
    return _read_start(path).startswith(b"SQLite format 3")


def is_text(path: Path) -> bool:
    return b"\0" not in _read_start(path)


def _read_start(path: Path) -> bytes:
    try:
        if path.is_file():  # to open a pipe would wait for ever
            with path.open("rb") as file:
                return file.read(1024)
    except OSError:
        pass
    return b""


def _matches(path: Path, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(path.name.lower(), pattern) for pattern in patterns)
