"""Rows from an export of the analytics table."""

import codecs
import glob
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from evalkit import BadInput, Broken, Row, Source
from evalkit.plugin import UserPath, detect_encoding, listed, read_text, unfenced, warn

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".gz", ".parquet")
_SMALL = 16 * 2**20
_A_LIST = re.compile(rb"\s*\[\s*[{\]]")
# Small and offline. A plain scan has nothing to spill to disk.
_DUCKDB: dict[str, Any] = {
    "memory_limit": "256MB",
    "threads": 1,
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


class File(Source):
    """An export of the analytics table: JSONL, gzipped or not, or Parquet."""

    name = "file"

    class Options(Source.Options):
        path: UserPath | None = None

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        if options.path is None:
            raise BadInput("Set source.path to the rows, as in source.path=rows.jsonl.")
        self._path = options.path
        self._files = _files(options.path)
        if not self._files:
            raise BadInput(f"There is no file of rows at {options.path}. Check source.path.")

    @property
    def origin(self) -> str:
        return self._path.name

    def rows(self) -> Iterator[Row | Broken]:
        empty = []
        for path in self._files:
            try:
                rows = _read(path)
                if (first := next(rows, None)) is None:
                    empty.append(path.name)
                else:
                    yield first
                    yield from rows
            except OSError as error:
                raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
        if len(empty) == len(self._files):
            raise BadInput(f"{self._path} holds no rows. Export them again, or check source.path.")
        if empty:
            warn(f"No rows in {listed(empty, 10)}.")


def _files(path: Path) -> list[Path]:
    """BigQuery exports a large table as many files."""
    if path.is_dir():
        found = (each for each in path.iterdir() if each.suffix.lower() in _SUFFIXES)
        return sorted(each for each in found if each.is_file() and _may_hold_rows(each.name))
    if path.is_file():
        return [path]
    return sorted(filter(Path.is_file, map(Path, glob.glob(str(path)))))  # noqa: PTH207


def _may_hold_rows(name: str) -> bool:
    return not name.startswith(".") and not name.endswith(".evalset.json")


def _read(path: Path) -> Iterator[Row | Broken]:
    """By what the file holds, since an export's name is whatever someone typed."""
    with path.open("rb") as file:
        head = file.read(64)
    if head.startswith(b"PAR1"):
        return _parquet(path)
    if head.startswith(b"\x1f\x8b"):
        return _gzipped(path)
    wide = b"\0" in head[:4]
    small = path.stat().st_size <= _SMALL
    if small and not wide and head.removeprefix(codecs.BOM_UTF8).startswith(b"{"):
        # Line by line, or one that was cut in mid-character would garble the accents of all.
        return _lines(path.read_bytes().splitlines(), path.name)
    if wide or _A_LIST.match(head) or small:
        # One that is not text as a whole may still have good lines.
        with suppress(BadInput):
            return _text(unfenced(read_text(path, "the rows")).encode(), path.name)
    return _plain(path)


def _text(text: bytes, name: str) -> Iterator[Row | Broken]:
    if _A_LIST.match(text):  # as `bq query --format=json` and the console save rows
        with suppress(ValueError):
            items = enumerate(from_json(text), 1)
            return (_row(item, f"{name}, item {number}") for number, item in items)
    return _lines(text.split(b"\n"), name)


def _plain(path: Path) -> Iterator[Row | Broken]:
    with path.open("rb", buffering=2**20) as file:
        yield from _lines(file, path.name)


def _gzipped(path: Path) -> Iterator[Row | Broken]:
    last = "the start"
    try:
        with gzip.open(path) as file:
            for row in _lines(file, path.name):
                last = row.place.rpartition(", ")[2]
                yield row
    except (EOFError, zlib.error, gzip.BadGzipFile):
        yield Broken(f"{path.name}, after {last}", "the rest of the archive is missing or damaged")


def _parquet(path: Path) -> Iterator[Row | Broken]:
    import duckdb

    query = "SELECT to_json(rows) FROM read_parquet($1, hive_partitioning = false) AS rows"
    try:
        with closing(duckdb.connect(config=_DUCKDB)) as database:
            database.execute("SET enable_progress_bar = false")
            database.execute(query, [glob.escape(str(path))])
            texts = (text.encode() for (text,) in iter(database.fetchone, None))
            yield from _lines(texts, path.name, "row")
    except duckdb.Error as error:
        yield Broken(path.name, f"it cannot be read as Parquet ({type(error).__name__})")


def _lines(lines: Iterable[bytes], name: str, unit: str = "line") -> Iterator[Row | Broken]:
    for number, line in enumerate(lines, 1):
        if line and not line.isspace():
            place = f"{name}, {unit} {number}"
            try:
                yield _row(_parse(line), place)
            except ValueError as error:
                cause = str(error).partition(" at line ")[0]
                yield Broken(place, f"it is not valid JSON ({cause})")


def _parse(line: bytes) -> object:
    try:
        return from_json(line)  # nearly always, and far quicker than asking for its encoding
    except ValueError:
        return from_json(line.decode(detect_encoding(line)))


def _row(value: object, place: str) -> Row | Broken:
    return Row(place, value) if isinstance(value, dict) else Broken(place, "it is not an object")
