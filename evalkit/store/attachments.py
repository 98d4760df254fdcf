"""Files that travel in JSON as base64, such as images, kept once each under their hash.

A stored object has `attachment:ENCODING:NAME` in place of each, and lists these under
"attachments". The file is `attachments/NAME`, and gives back the very text that it replaced.
"""

import base64
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalkit._util.files import write_bytes
from evalkit._util.redaction import redact

FOLDER = "attachments"
SHORTEST = 4096
"""In characters. A file of its own would take as much of the disk."""

_BASE64 = re.compile(r"(data:[^,]{0,200};base64,)?([\w+/-]{60}[\w+/=\r\n-]*+)", re.ASCII)
_REFERENCE = re.compile(r"(.*)attachment:(base64|base64url|text):([0-9a-f]{32}(?:\.\w+)?)", re.S)
_ALPHABETS = {"base64": b"+/", "base64url": b"-_"}
_SUFFIXES = {b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg", b"GIF8": ".gif", b"%PDF": ".pdf"}


class LostAttachment(LookupError):
    """Its file is gone or has changed. The argument is that file."""


class Attachments:
    """Those in one folder. Each that has been read or written is in memory once."""

    def __init__(self, parent: Path) -> None:
        self._folder = parent / FOLDER
        self._texts: dict[str, str] = {}
        """By their references."""

    def extract(self, data: dict[str, Any]) -> dict[str, Any]:
        """Writes the files in JSON data, and returns it with references to them."""
        references: dict[str, None] = {}

        def keep(text: str, reference: str, content: bytes) -> str:
            if reference not in self._texts:
                write_bytes(self._folder / reference.rpartition(":")[2], content)
                self._texts[reference] = text
            references[reference] = None
            return reference

        stored: dict[str, Any] = _replace_files(data, keep)
        return stored | {FOLDER: list(references)} if references else stored

    def restore(self, data: dict[str, Any]) -> dict[str, Any]:
        """Undoes `extract`. Raises `LostAttachment`."""
        texts = {reference: self._read(reference) for reference in data.pop(FOLDER, ())}
        restored: dict[str, Any] = _map_texts(data, lambda text: texts.get(text, text))
        return restored

    def _read(self, reference: str) -> str:
        if reference not in self._texts:
            if not (parts := _REFERENCE.fullmatch(reference)):
                raise ValueError(f"{reference!r} names no attachment")
            prefix, encoding, name = parts.groups()
            try:
                content = (self._folder / name).read_bytes()
            except OSError:
                raise LostAttachment(self._folder / name) from None
            if _name(content) != name:
                raise LostAttachment(self._folder / name)
            self._texts[reference] = prefix + _encode(content, encoding)
        return self._texts[reference]


def name_attachments(data: Any) -> Any:
    """JSON data for people to read, with each file's place in the run folder instead of it."""

    def name(text: str, reference: str, content: bytes) -> str:
        return f"[{FOLDER}/{reference.rpartition(':')[2]}, {len(content):,} bytes]"

    return _replace_files(data, name)


def _replace_files(data: Any, replace: Callable[[str, str, bytes], str]) -> Any:
    """`replace` is given the text that holds a file, the reference to it and its content."""

    def visit(text: str) -> str:
        parts = _match_file(text)
        if not parts or redact(text) != text:  # a secret must stay where it will be masked
            return text
        encoding, content = _decode(parts[2])
        return replace(text, f"{parts[1] or ''}attachment:{encoding}:{_name(content)}", content)

    return _map_texts(data, visit)


def _match_file(text: str) -> re.Match[str] | None:
    return _BASE64.fullmatch(text) if len(text) >= SHORTEST else None


def _map_texts(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {key: _map_texts(each, change) for key, each in data.items()}
    if isinstance(data, list):
        return [_map_texts(each, change) for each in data]
    return change(data) if isinstance(data, str) else data


def _decode(text: str) -> tuple[str, bytes]:
    """Base64 in lines or without its padding stays text, since fingerprints depend on its form."""
    encoding = "base64url" if "-" in text or "_" in text else "base64"
    with suppress(ValueError):
        if _encode(content := base64.b64decode(text, _ALPHABETS[encoding]), encoding) == text:
            return encoding, content
    return "text", text.encode()


def _encode(content: bytes, encoding: str) -> str:
    raw = content if encoding == "text" else base64.b64encode(content, _ALPHABETS[encoding])
    return raw.decode()


def _name(content: bytes) -> str:
    """With a suffix where it is known, so that MLflow and a desktop open the file."""
    suffix = next((each for start, each in _SUFFIXES.items() if content.startswith(start)), "")
    return hashlib.sha256(content).hexdigest()[:32] + suffix
