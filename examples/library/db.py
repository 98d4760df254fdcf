"""The library's database. The tools use `library.db`, unless `connection` holds another."""

import sqlite3
from contextvars import ContextVar
from functools import cache
from pathlib import Path

connection: ContextVar[sqlite3.Connection] = ContextVar("connection")


def connect(path: Path | str) -> sqlite3.Connection:
    """Opens a database, and fills it if it is new."""
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    db.row_factory = sqlite3.Row
    if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
        db.executescript((Path(__file__).parent / "seed.sql").read_text("utf-8"))
    return db


@cache
def _connect_to_file() -> sqlite3.Connection:
    return connect(Path(__file__).with_name("library.db"))


def query(sql: str, *values: object) -> list[dict]:
    db = connection.get(None) or _connect_to_file()
    return [dict(row) for row in db.execute(sql, values)]
