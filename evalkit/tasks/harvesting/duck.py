"""DuckDB, kept small and offline."""

from collections.abc import Iterator
from contextlib import closing
from tempfile import TemporaryDirectory
from typing import Any

_SETTINGS: dict[str, Any] = {
    "memory_limit": "256MB",  # past this it spills to disk
    "threads": 1,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


def stream(query: str, *parameters: object) -> Iterator[tuple[Any, ...]]:
    """The rows of a query, without holding them all."""
    import duckdb

    with (
        TemporaryDirectory(prefix="evalkit-") as spill,
        closing(duckdb.connect(config=_SETTINGS | {"temp_directory": spill})) as database,
    ):
        database.execute("SET enable_progress_bar = false")
        database.execute(query, parameters)
        while batch := database.fetchmany(2048):
            yield from batch
