"""The only use of MLflow's own tables. It keeps absolute paths there, and cannot change them."""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

ARTIFACTS = "mlartifacts"

_PATHS = (
    ("experiments", "artifact_location", "TRUE"),
    ("runs", "artifact_uri", "TRUE"),
    ("trace_tags", "value", "key = 'mlflow.artifactLocation'"),
)


def relocate_artifacts(database: Path, runs_dir: Path) -> None:
    """Points a SQLite store at its artifacts, after the folder of runs was moved or copied."""
    here = runs_dir.absolute() / ARTIFACTS
    # A database that is kept elsewhere may serve the original folder as well as a copy.
    came_along = database.parent == here.parent
    with closing(sqlite3.connect(database, timeout=20)) as connection, connection:
        query = "SELECT DISTINCT artifact_location FROM experiments WHERE artifact_location GLOB ?"
        for (old,) in connection.execute(query, [f"file:*/{ARTIFACTS}"]).fetchall():
            there = Path(url2pathname(urlsplit(old).path))
            if there == here or (there.exists() and not came_along):
                continue
            runs = connection.execute(
                "SELECT run_uuid FROM runs WHERE instr(artifact_uri, ?)", [old]
            )
            if any((here / run_id).is_dir() for (run_id,) in runs.fetchall()):
                _replace_root(connection, old, here.as_uri())


def _replace_root(connection: sqlite3.Connection, old: str, new: str) -> None:
    for table, column, condition in _PATHS:
        connection.execute(
            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
            f"WHERE {condition} AND instr({column} || '/', :old || '/') = 1",
            {"old": old, "new": new},
        )
