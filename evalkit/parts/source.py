"""A source: a place that production rows come from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from evalkit.parts.part import Part


class Row(NamedTuple):
    """A row in the shape of the table that ADK's BigQuery Agent Analytics plugin writes."""

    place: str
    """Where a person would find it, as in "rows.jsonl, line 7"."""
    columns: Mapping[str, Any]
    """`timestamp`, `event_type` and `session_id` at least. JSON columns may be data or text."""


class Broken(NamedTuple):
    """What should have been a row. It is counted, and stops nothing."""

    place: str
    why: str
    """Quotes nothing of the row, which may hold personal data."""


class Source(Part, ABC):
    def __init__(self, options: Any) -> None:
        self.options = options

    @property
    def origin(self) -> str:
        """The file or table that is read. Each harvested case records it."""
        return self.name

    @abstractmethod
    def rows(self) -> Iterator[Row | Broken]:
        """Every row, in any order, a few at a time. Raises `BadInput` if none can be reached."""
