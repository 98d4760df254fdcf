"""The rows of a Parquet file, as the objects that a JSONL file would hold."""

import glob
import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from evalkit._util.errors import BadInput
from evalkit._util.files import MAX_BYTES

SUFFIXES = (".parquet", ".pq")

_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": ""}
_ROWS = "SELECT to_json(_row) FROM read_parquet($1, hive_partitioning = false) AS _row"


def read_rows(path: Path) -> Iterator[tuple[str, Any]]:
    """Each with its place."""
    size = 0
    for number, text in enumerate(_read_json(path), start=1):
        if (size := size + len(text)) > MAX_BYTES:
            raise BadInput(
                f"{path} unpacks to over the limit of {MAX_BYTES // 2**20} MB. Split it up."
            )
        # A column of objects has the keys of all its rows, with nulls for those that one lacks.
        row = json.loads(text, object_hook=lambda d: {k: v for k, v in d.items() if v is not None})
        yield f"row {number}", row


def _read_json(path: Path) -> Iterator[str]:
    import duckdb

    try:
        with closing(duckdb.connect(config=_OFFLINE)) as database:
            database.execute("SET enable_progress_bar = false")
            database.execute(_ROWS, [glob.escape(str(path.absolute()))])
            while row := database.fetchone():
                yield row[0]
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise BadInput(
            f"{path} cannot be read as Parquet ({cause}). Save it again, or as CSV."
        ) from None
