"""Reading files as people really save them, and writing files whole or not at all."""

import codecs
import json
import os
import uuid
from pathlib import Path
from typing import Any

import yaml

from evalkit.errors import BadInput

MAX_BYTES = 256 * 2**20

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_text(path: Path, what: str) -> str:
    """A user's text file with Unix line ends. `what` names it in errors, as in "the rubric"."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path} is over the limit of {MAX_BYTES // 2**20} MB. Split it up.")
        raw = path.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read {what} at {path}: {error.strerror}. Check the path.") from None
    try:
        text = _decode(raw)
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise BadInput(f"{path} is not text in a known encoding. Save {what} as UTF-8.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _decode(raw: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if raw.startswith(mark):
            return raw.decode(encoding)
    if b"\0" in raw[:2]:
        return raw.decode("utf-16-be" if raw[0] == 0 else "utf-16-le")
    try:
        return raw.decode("utf-8")
    except UnicodeDecodeError:
        return raw.decode("cp1252")  # what Excel and Notepad call ANSI


def read_data(path: Path, what: str) -> Any:
    """A user's JSON file, or YAML where its name ends so."""
    text = read_text(path, what)
    try:
        return yaml.safe_load(text) if path.suffix in (".yaml", ".yml") else json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise BadInput(f"{path}, {place}: not valid JSON ({error.msg}).") from None
    except yaml.YAMLError as error:
        raise BadInput(f"{path}: not valid YAML ({' '.join(str(error).split())}).") from None
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply to be {what}.") from None


def write_text(path: Path, text: str) -> None:
    """Replaces the file atomically, so that a reader or a crash never meets half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, data: object) -> None:
    write_text(path, json.dumps(data, indent=2, ensure_ascii=False) + "\n")


def check_writable(path: Path, key: str, *, folder: bool = False) -> None:
    """Refuses, before anything is spent, a place that could not be written afterwards."""
    if not folder and path.is_dir():
        raise BadInput(f"{path} is a folder. Set {key} to a file.")
    parent = path if folder else path.parent
    probe = parent / f".{os.getpid()}-{uuid.uuid4().hex}.tmp"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise BadInput(
            f"Cannot write in {parent}: {error.strerror}. Set {key} to a writable place."
        ) from None
