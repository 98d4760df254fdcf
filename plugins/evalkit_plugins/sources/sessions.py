"""Rows from ADK's session database, which is only ever read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from evalkit import BadInput, Broken, Row, Source
from evalkit.plugin import UserPath
from evalkit_plugins.sources.adk_private import EVAL_SESSIONS

_IN_AN_AGENT = ".adk/session.db"

# When each `user:` and `app:` key was last changed. They outlive the session that changes them.
_SHARED_WRITES = """
SELECT app_name, iif(key GLOB 'user:*', user_id, ''), key,
       max(json_extract(event_data, '$.timestamp'))
FROM events, json_each(iif(json_valid(event_data), event_data, '{}'), '$.actions.state_delta')
WHERE key GLOB 'user:*' OR key GLOB 'app:*' GROUP BY 1, 2, 3
"""
_EVENTS = """
SELECT id, event_data FROM events WHERE app_name = ? AND user_id = ? AND session_id = ?
ORDER BY timestamp, rowid
"""


class Sessions(Source):
    """The session database that `adk web` and `adk api_server` write."""

    name = "sessions"

    class Options(Source.Options):
        path: UserPath | None = None

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        if (path := options.path) is None:
            raise BadInput("Set source.path to a session database, or to an agent's folder.")
        self._path = path
        places = [path, path / "session.db", path / _IN_AN_AGENT, *path.glob(f"*/{_IN_AN_AGENT}")]
        self._files = sorted(filter(Path.is_file, places))
        if not self._files:
            raise BadInput(
                f"There is no session database at {path}. ADK keeps it in AGENT/{_IN_AN_AGENT}."
            )

    @property
    def origin(self) -> str:
        return self._path.name

    def rows(self) -> Iterator[Row | Broken]:
        for path in self._files:
            try:
                with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
                    yield from _Database(database, path).rows()
            except (sqlite3.Error, ValueError) as error:
                raise BadInput(
                    f"Cannot read {path} as ADK's session database ({error}). Check source.path, "
                    "or convert an old one with `adk migrate session`."
                ) from None


class _Database:
    """Each query is fetched whole, so that a running server never waits long for its lock."""

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._database, self._path = database, path
        self._written = {
            (app, user, key): at for app, user, key, at in self._select(_SHARED_WRITES)
        }

    def rows(self) -> Iterator[Row | Broken]:
        from google.adk.events import Event

        from evalkit_plugins.sources.session_events import as_rows

        for app, user, session in self._select("SELECT app_name, user_id, id FROM sessions"):
            if session.startswith(EVAL_SESSIONS):
                continue
            # The state before the events: a change between the two then shows in the events.
            state = self._state(
                "sessions WHERE app_name = ? AND user_id = ? AND id = ?", "", app, user, session
            )
            events = []
            for event_id, text in self._select(_EVENTS, app, user, session):
                try:
                    events.append(Event.model_validate_json(text))
                except ValueError:
                    yield Broken(f"{self._path}, event {event_id}", "it is not an event of ADK's")
            if not events:
                continue
            state |= self._state("app_states WHERE app_name = ?", "app:", app)
            state |= self._state(
                "user_states WHERE app_name = ? AND user_id = ?", "user:", app, user
            )
            changed = {key for key in state if self._changed(app, user, key) >= events[0].timestamp}
            for columns in as_rows(events, app, state, changed):
                place = f"{self._path}, event {columns['event_id']}"
                yield Row(place, columns | {"user_id": user, "session_id": session})

    def _changed(self, app: str, user: str, key: str) -> float:
        return self._written.get((app, user if key.startswith("user:") else "", key)) or 0.0

    def _state(self, rows: str, prefix: str, *parameters: str) -> dict[str, Any]:
        found = self._select(f"SELECT state FROM {rows}", *parameters)
        return {prefix + k: v for (text,) in found for k, v in from_json(text).items()}

    def _select(self, query: str, *parameters: str) -> list[Any]:
        return self._database.execute(query, parameters).fetchall()
