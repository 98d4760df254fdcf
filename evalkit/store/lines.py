"""The lines of `results.jsonl` as bytes, and the way back to an attempt that is only on disk."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic_core import from_json

from evalkit._util.errors import Halt
from evalkit._util.redaction import dumps
from evalkit.core.verdict import Attempt
from evalkit.store.attachments import FOLDER, Attachments
from evalkit.store.records import AttemptRecord, Record
from evalkit.store.shared_values import SharedValues

_RECORD: TypeAdapter[Record] = TypeAdapter(Record)


def encode(data: dict[str, Any]) -> bytes:
    return dumps(data, separators=(",", ":")).encode(errors="replace") + b"\n"


@dataclass(frozen=True)
class ResultsFile:
    """A `results.jsonl`, with the values that its lines refer to."""

    path: Path
    shared: SharedValues
    attachments: Attachments

    def decode(self, raw: bytes) -> Record:
        data = from_json(raw)
        if FOLDER in data:
            data = self.attachments.restore(data)
        if data["type"] == "result":
            self.shared.restore(data["attempt"])
        return _RECORD.validate_python(data)

    def decode_attempt(self, raw: bytes) -> Attempt:
        line = self.decode(raw)
        assert isinstance(line, AttemptRecord)
        return line.attempt


class Place(NamedTuple):
    """Where a line is. It stays there, since the file is only appended to."""

    file: ResultsFile
    start: int
    end: int

    def read(self) -> bytes:
        try:
            with self.file.path.open("rb", buffering=0) as file:
                file.seek(self.start)
                raw = file.read(self.end - self.start)
        except OSError as error:
            raise Halt(f"Cannot read {self.file.path} any more: {error.strerror}.") from None
        if not (raw.startswith(b"{") and raw.find(b"\n") + 1 == self.end - self.start):
            raise Halt(f"{self.file.path} was edited while it was in use. Try again.")
        return raw


class PackedAttempts:
    """A compressed copy of one file's attempts, which outlives their run folder."""

    def __init__(self, places: Iterable[Place]) -> None:
        self._file: ResultsFile | None = None
        packer, packed = zlib.compressobj(level=1), bytearray()
        for place in places:
            self._file = place.file
            packed += packer.compress(place.read())
        self._packed = packed + packer.flush()

    def unpack(self) -> list[Attempt]:
        lines = zlib.decompress(self._packed).split(b"\n")[:-1]
        return list(map(self._file.decode_attempt, lines)) if self._file else []
