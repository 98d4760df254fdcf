"""Large values that many attempts have in common, kept once in a run folder and once in memory.

Each is a note in `results.jsonl`, and the results after it hold `{"shared": KEY}` in its place.
"""

from collections.abc import Iterator
from typing import Any

from evalkit._util.digest import digest
from evalkit.store.records import Note, Record

TOPIC = "shared_value"


class MissingValue(Exception):
    """A result refers to a value that no earlier line holds. The argument is its key."""


class SharedValues:
    """The values in the lines of one `results.jsonl` that have been read so far."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}

    def add(self, line: Record) -> None:
        if isinstance(line, Note) and line.topic == TOPIC:
            self._values[line.key] = line.data["value"]

    def extract(self, attempt: dict[str, Any]) -> list[Note]:
        """Puts references into an attempt's JSON. Returns the notes that must precede it."""
        new = {}
        for holder, field in _shareable(attempt):
            value = holder[field]
            key = digest(value)
            holder[field] = {"shared": key}
            if key not in self._values:
                new[key] = Note(topic=TOPIC, key=key, data={"value": value})
        return list(new.values())

    def restore(self, attempt: dict[str, Any]) -> None:
        """Puts the values back. Every attempt gets the same objects, not copies."""
        for holder, field in _shareable(attempt):
            if isinstance(holder[field], dict) and (key := holder[field].get("shared")):
                if key not in self._values:
                    raise MissingValue(key)
                holder[field] = self._values[key]


def _shareable(attempt: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """Each object in an attempt's JSON that has a field to share, with that field's name."""
    for turn in attempt["transcript"].get("turns", ()):
        for call in turn.get("model_calls", ()):
            yield from _filled(call, "instruction", "tools", "grounding")
    case = attempt["case"]
    for message in (*case["turns"], *(event.get("content") for event in case.get("events", ()))):
        for part in (message or {}).get("parts") or ():
            yield from _filled(part, "inline_data", "inlineData")


def _filled(holder: dict[str, Any], *fields: str) -> Iterator[tuple[dict[str, Any], str]]:
    return ((holder, field) for field in fields if holder.get(field))
