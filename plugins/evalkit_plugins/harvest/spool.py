"""Rows in any order become conversations in order, in bounded memory.

Events are written to a temporary file. DuckDB sorts an index of them, so that the size of a row
never matters to it.
"""

import asyncio
import hashlib
import pickle
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from evalkit._util.errors import BadInput
from evalkit.parts.source import Broken, Row, Source
from evalkit_plugins.harvest.events import LoggedEvent, NotARow, read_event

MOST_BROKEN = 100
"""So many broken rows are located. All are counted."""

# An AgentTool's agent has a session of its own, which belongs to that of its caller. Before ADK
# 2.15 no row names the caller, so it is taken to be the last to call that agent for that user.
_IN_ORDER = """
WITH RECURSIVE
  events AS (
    FROM read_csv($1, header = false, auto_detect = false, columns = {
      session: 'UBIGINT', parent: 'UBIGINT', calls: 'UBIGINT', opens: 'UBIGINT',
      moment: 'DOUBLE', start: 'BIGINT', size: 'BIGINT'})),
  inferred AS (
    SELECT callee.session, caller.session AS parent
    FROM (FROM events WHERE opens > 0) callee ASOF JOIN (FROM events WHERE calls > 0) caller
      ON callee.opens = caller.calls AND callee.moment >= caller.moment
    WHERE callee.moment - caller.moment < 60 AND callee.session <> caller.session),
  links AS (
    SELECT session, min(parent) AS parent
    FROM (SELECT session, parent FROM events WHERE parent > 0 UNION ALL FROM inferred)
    GROUP BY session),
  roots AS (
    SELECT session, parent AS root FROM links WHERE parent NOT IN (SELECT session FROM links)
    UNION
    SELECT links.session, root FROM links JOIN roots ON links.parent = roots.session)
SELECT coalesce(root, session) AS conversation, root IS NOT NULL AS nested, start, size
FROM events LEFT JOIN roots USING (session)
ORDER BY min(moment) OVER (PARTITION BY conversation), conversation, moment, start
"""


class EventSpool:
    """All that a source gave, kept in `folder`, which no one else may read or write."""

    def __init__(self, folder: Path) -> None:
        self._events, self._index = folder / "events", folder / "index.csv"
        self.rows = 0
        """Those that could be read, doubles included."""
        self.doubled = 0
        self.broken = 0
        self.first_broken: list[Broken] = []

    async def fill(self, source: Source) -> None:
        with self._events.open("wb", buffering=2**20) as events, self._index.open("w") as index:
            start = 0
            for number, row in enumerate(source.rows()):
                if event := self._read(row):
                    size = events.write(pickle.dumps(tuple(event)))
                    parent = _key(event.user, event.parent) if event.parent else 0
                    session = _key(event.user, event.session)
                    calls, opens = _agent_keys(event)
                    index.write(f"{session},{parent},{calls},{opens},{event.at},{start},{size}\n")
                    start += size
                if number % 4096 == 0:
                    await asyncio.sleep(0)  # lets Ctrl-C in
        if self.broken and not self.rows:
            place, why = self.first_broken[0]
            raise BadInput(
                f"No row of {source.origin} can be read ({place}: {why}). Expected rows of ADK's "
                "agent_events table: JSON, one object a line, or Parquet."
            )

    def conversations(self) -> Iterator[list[LoggedEvent]]:
        """Each one's events in order of time and without doubles, the oldest conversation first."""
        if not self.rows:
            return
        with self._events.open("rb", buffering=0) as file:
            for _, places in groupby(_in_order(self._index), itemgetter(0)):
                events: dict[object, LoggedEvent] = {}
                caller = ""
                for _, nested, start, size in places:
                    file.seek(start)
                    event = LoggedEvent(*pickle.loads(file.read(size)))
                    caller = caller or event.session
                    if nested and not event.parent:
                        event = event._replace(parent=caller)
                    identity = (event.session, event.type, event.id or repr(event))
                    self.doubled += identity in events
                    events.setdefault(identity, event)
                yield from _by_app(list(events.values()))

    def _read(self, row: Row | Broken) -> LoggedEvent | None:
        if isinstance(row, Row):
            try:
                event = read_event(row.columns)
            except NotARow as why:
                row = Broken(row.place, str(why))
            else:
                self.rows += 1
                return event
        self.broken += 1
        if len(self.first_broken) < MOST_BROKEN:
            self.first_broken.append(row)
        return None


@lru_cache(maxsize=2**14)
def _key(*names: str) -> int:
    return int.from_bytes(hashlib.blake2b(repr(names).encode(), digest_size=8).digest())


def _agent_keys(event: LoggedEvent) -> tuple[int, int]:
    """Of the agent that this event calls as a tool, and of the one whose turn it opens, or 0."""
    if event.type == "TOOL_STARTING" and event.data.get("tool_origin") == "SUB_AGENT":
        return _key(event.user, event.app, str(event.data.get("tool"))), 0
    if not event.parent and (agent := event.data.get("root_agent")):
        return 0, _key(event.user, event.app, agent)
    return 0, 0


def _by_app(events: list[LoggedEvent]) -> list[list[LoggedEvent]]:
    """Apps that share a table may give the same user the same session id."""
    apps = dict.fromkeys(event.app for event in events if event.app and not event.parent)
    if len(apps) < 2:
        return [events]
    return [[event for event in events if event.app == app] for app in apps]


def _in_order(index: Path) -> Iterator[tuple[Any, ...]]:
    import duckdb

    settings: dict[str, Any] = {
        "memory_limit": "256MB",  # past this it spills to disk
        "temp_directory": str(index.with_name("spill")),
        "threads": 1,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    with duckdb.connect(config=settings) as database:
        database.execute("SET enable_progress_bar = false")
        database.execute(_IN_ORDER, [str(index)])
        while batch := database.fetchmany(2048):
            yield from batch
