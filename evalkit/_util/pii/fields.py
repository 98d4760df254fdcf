"""The values in JSON data, each with the label that says what it is: its key or its column."""

import base64
import csv
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

_PERSONAL = re.compile(r"phone|\btel\b|mobile|\bfax|\bcell\b|card|address|birth|dob|name|cv[vc]")
_QUALIFIER = re.compile(
    r"(?:home|work|office|main|primary|secondary|personal|business|day|evening|other|national"
    r"|international|e164|formatted|raw|number|value|line ?[12]?)"
)
_PERSON = re.compile(r"(?:customer|patient|passenger|guest|employee|person|(?:card ?)?holder)s?")
_OF_A_PERSON = re.compile(r"e ?mail(?: address)?|dob|.*birth.*")
_TYPE_KEYS = ("type", "kind", "system", "field", "key", "label", "name")
_HEADER_KEYS = ("columns", "header", "headers", "fields", "schema")
_QUERY = re.compile(r"[?&#][\w.-]+=[^\s\"'<>]+")

Change = Callable[[Any, str], Any]


def map_fields(value: Any, change: Change, label: str = "", header: Sequence[str] = ()) -> Any:
    """The data with `change(value, label)` for each key and each value, also in a text file."""
    if isinstance(value, dict):
        header = next(filter(None, (_read_header(value.get(k)) for k in _HEADER_KEYS)), header)
        is_file = "mime_type" in value or "mimeType" in value
        return {
            change(key, ""): _map_file(each, change, url_safe="mime_type" in value)
            if is_file and key in ("data", "blob")
            else map_fields(each, change, _label(value, str(key), label), header)
            for key, each in value.items()
        }
    if not isinstance(value, list | tuple):
        return change(value, label)
    if value and isinstance(value[0], list | tuple):
        header = header or _read_header(value[0])
    elif len(value) == len(header) and list(value) != list(header):
        row = dict(zip(header, value, strict=True))
        cells = zip(header, value, strict=True)
        return [map_fields(each, change, _label(row, name, label)) for name, each in cells]
    return [map_fields(each, change, label, header) for each in value]


def list_fields(data: object) -> list[tuple[Any, str]]:
    """Also those of the JSON, CSV and URLs in its texts."""
    found: list[tuple[Any, str]] = []

    def note(value: Any, label: str) -> Any:
        found.append((value, label))
        if isinstance(value, str):
            found.extend(list_fields_in(value))
        return value

    map_fields(data, note)
    return found


def list_fields_in(text: str) -> list[tuple[Any, str]]:
    text = text.lstrip("\ufeff \r\n")
    if text.startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            return list_fields(json.loads(text))
        with suppress(ValueError, RecursionError):
            return list_fields([json.loads(line) for line in text.splitlines()])
    found = [(value, key) for hit in _QUERY.findall(text) for key, value in parse_qsl(hit[1:])]
    first, _, rest = text.partition("\n")
    if rest and first.count(delimiter := max(",;\t|", key=first.count)):
        with suppress(csv.Error):
            rows = csv.reader(text.splitlines(), delimiter=delimiter)
            table = [[cell.strip() for cell in row] for row in rows]
            # Prose has commas too, but not the same number in each line.
            if sum(len(row) == len(table[0]) for row in table[1:]) * 2 >= len(table) - 1:
                found += list_fields(table)
    return found


@lru_cache(maxsize=4096)
def as_words(label: str) -> str:
    """As "birth date" for `birthDate`."""
    return " ".join(re.findall(r"[a-z\d]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower()))


def _label(record: dict[Any, Any], key: str, parent: str) -> str:
    words, above = as_words(key), as_words(parent)
    if _QUALIFIER.fullmatch(words):
        kinds = [record.get(each) for each in _TYPE_KEYS] if words in ("value", "number") else []
        named = (each for each in (*kinds, parent) if isinstance(each, str))
        return next((each for each in named if _PERSONAL.search(as_words(each))), key)
    if above == "name" and words in ("first", "last", "given", "family", "full"):
        return f"{words} name"
    if words == "name" and isinstance(name := record[key], str) and " " in name:
        beside = (_OF_A_PERSON.fullmatch(as_words(str(each))) for each in record)
        return "full name" if _PERSON.fullmatch(above) or any(beside) else key
    start, _, last = words.rpartition(" ")
    return start if _QUALIFIER.fullmatch(last) and _PERSONAL.search(start) else key


def _read_header(names: object) -> list[str]:
    if not isinstance(names, list | tuple):
        return []
    found = [each.get("name") if isinstance(each, dict) else each for each in names]
    texts = [each for each in found if isinstance(each, str)]
    return texts if len(texts) == len(found) else []


def _map_file(data: Any, change: Change, *, url_safe: bool) -> Any:
    """Bytes or base64. Only a file that holds text is opened."""
    content = data
    if isinstance(data, str):
        try:
            content = base64.b64decode(data, b"-_", validate=True)
        except ValueError:
            return change(data, "")
    if not isinstance(content, bytes):
        return map_fields(data, change)
    if b"\0" in content or content.startswith(b"%PDF"):
        return data
    new = change(content.decode(errors="surrogateescape"), "").encode(errors="surrogateescape")
    if new == content:
        return data
    if isinstance(data, bytes):
        return new
    url_safe = bool({"-", "_"} & set(data)) or (url_safe and not {"+", "/"} & set(data))
    return base64.b64encode(new, b"-_" if url_safe else None).decode()
