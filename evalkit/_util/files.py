"""Reading files as people really save them, and writing files whole or not at all."""

import json
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import yaml

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.yaml_loader import Loader

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 100

_YAML = (".yaml", ".yml")
_VALUE_BYTES = 32
"""About the least that one value takes in memory, apart from its text."""

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_FENCED = re.compile(r"(\s*)```\w*[ \t]*(\n.*\n)```\s*", re.DOTALL)

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_text(path: Path, what: str) -> str:
    """A user's text file with Unix line ends. `what` names it in errors, as in "the rubric"."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path} is over the limit of {MAX_BYTES // 2**20} MB. Split it up.")
        raw = path.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read {what} at {path}: {error.strerror}. Check the path.") from None
    encoding = detect_encoding(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise BadInput(f"{path} is not text in a known encoding. Save {what} as UTF-8.")
    if encoding == "Windows-1252" and not text.isascii():
        # Nearly any bytes are valid in it, those of other code pages and damaged UTF-8 too.
        terminal.warn(f"{path} is read as Windows-1252. If its text looks wrong, save it as UTF-8.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def detect_encoding(raw: bytes) -> str:
    import chardet  # late, since many commands read no file of a user's

    found = chardet.detect(raw, include_encodings=_ENCODINGS, max_bytes=MAX_BYTES)
    return found["encoding"] or "utf-8"


def unfenced(text: str) -> str:
    """Data without the Markdown fence that it was pasted in. Every line keeps its number."""
    fenced = _FENCED.fullmatch(text)
    return fenced[1] + fenced[2] if fenced else text


def read_data(path: Path, what: str) -> Any:
    """A user's JSON file, or YAML where its name ends so."""
    text = unfenced(read_text(path, what))
    if path.suffix.lower() not in _YAML:
        if not text or text.isspace():
            raise BadInput(f"{path} is empty. Expected {what} as JSON.")
        return parse_json(text, str(path))
    return parse_yaml(text, path)


def parse_yaml(text: str, path: Path) -> Any:
    try:
        _check_aliases(text, path)
        return _shallow(yaml.load(text, Loader), str(path))
    except (yaml.YAMLError, ValueError) as error:
        raise BadInput(f"{path}: not valid YAML ({' '.join(str(error).split())}).") from None
    except RecursionError:
        raise _too_deep(str(path)) from None


def check_yaml(paths: Iterable[Path]) -> None:
    """Holds to the size limit the YAML files among these, which Hydra or ADK is about to read."""
    for path in paths:
        if path.suffix.lower() in _YAML and path.is_file():
            # Any other fault is for that library to report, if it does read the file.
            with suppress(OSError, yaml.YAMLError):
                _check_aliases(path.read_text("utf-8", errors="replace"), path)


def _check_aliases(text: str, path: Path) -> None:
    """Adds up what the aliases stand for without building it, which could take for ever."""
    if "*" not in text:
        return
    written = aliased = 0
    sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.AliasEvent):
            aliased += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = _VALUE_BYTES + len(event.value)
            written += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, written + aliased))
            sizes[event.anchor] = MAX_BYTES + 1  # an alias inside its own anchor never ends
            written += _VALUE_BYTES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unclosed.pop()
            sizes[anchor] = written + aliased - start
        if len(unclosed) > MAX_DEPTH:
            raise _too_deep(str(path))
        if aliased > MAX_BYTES:
            raise BadInput(
                f"{path}: its aliases (*name) expand past the limit of {MAX_BYTES // 2**20} MB. "
                "Use fewer, and none inside the value that it names."
            )


def parse_json(text: str, file: str, line: int | None = None) -> Any:
    """JSON from a user's file: all of it, or the piece that starts on `line`."""
    where = file if line is None else f"{file}, line {line}"
    try:
        data = _shallow(json.loads(text, object_pairs_hook=_without_repeats), where)
        if _SURROGATE.search(text):
            json.dumps(data, ensure_ascii=False).encode()  # fails unless they are all in pairs
    except json.JSONDecodeError as error:
        place = f"line {(line or 1) + error.lineno - 1}, column {error.colno}"
        raise BadInput(f"{file}, {place}: not valid JSON ({error.msg}).") from None
    except UnicodeEncodeError as error:
        near = error.object[max(error.start - 30, 0) : error.end]
        raise BadInput(f"{where}: half a character at the end of {near!r}. Remove it.") from None
    except ValueError as error:
        raise BadInput(f"{where}: {error}.") from None
    except RecursionError:
        raise _too_deep(where) from None
    return data


def is_comment(key: str) -> bool:
    """JSON has no comments, so people write keys such as "_comment" and "//"."""
    return key.startswith(("_", "//", "#", "$")) or key == "comment"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        for key, value in pairs:
            if value != data[key] and not is_comment(key):
                raise ValueError(
                    f"one object gives {key!r} twice, first as {value!r:.60}. Keep one"
                )
    return data


def _shallow(data: Any, where: str) -> Any:
    """Refuses data so deep that code which recurses over it later could fail."""
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MAX_DEPTH):
        # By identity, because a YAML alias puts one object in many places.
        below = {
            id(item): item
            for each in level
            for item in (each.values() if isinstance(each, dict) else each)
            if isinstance(item, (dict, list))
        }
        if not below:
            return data
        level = list(below.values())
    raise _too_deep(where)


def _too_deep(where: str) -> BadInput:
    return BadInput(f"{where} is nested over the limit of {MAX_DEPTH} levels. Flatten it.")


def write_text(path: Path, text: str) -> None:
    write_pieces(path, [text])


def write_pieces(path: Path, pieces: Iterable[str]) -> None:
    with _replacing(path) as file:
        file.writelines(each.encode(errors="backslashreplace") for each in pieces)


def write_bytes(path: Path, content: bytes, *, keep_mode: bool = False) -> None:
    with _replacing(path) as file:
        if keep_mode and path.exists():
            shutil.copymode(path, file.name)
        file.write(content)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """Replaces the file atomically, so that a reader or a crash never meets half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: Path, key: str, *, folder: bool = False) -> None:
    """Refuses, before anything is spent, a place that could not be written afterwards."""
    if not folder and path.is_dir():
        raise BadInput(f"{path} is a folder. Set {key} to a file.")
    parent = path if folder else path.parent
    try:
        parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=parent).close()
    except OSError as error:
        raise BadInput(
            f"Cannot write in {parent}: {error.strerror}. Set {key} to a writable place."
        ) from None
