"""Rows straight from the analytics table, through Google's own client."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from pydantic import PositiveFloat, PositiveInt

from evalkit import BadInput, Halt, Row, Source

if TYPE_CHECKING:
    from google.cloud.bigquery import Client

# A name cannot be a query parameter, so only one that is sure to stay a name is let through.
_TABLE = re.compile(r"((?:[a-z0-9.-]+:)?[a-z][a-z0-9-]*)[.:](\w+)\.([\w-]+)", re.ASCII)
_AGE = re.compile(r"(\d{1,5})([mhd])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days"}

# BigQuery bills by the column. Older tables, and those with a deny list, lack some of these.
_NEEDED = ("timestamp", "event_type", "session_id")
_COLUMNS = (
    *_NEEDED,
    *("event_id", "agent", "user_id", "invocation_id", "span_id", "error_message"),
    *("content", "content_parts", "attributes", "is_truncated"),
)


class BigQuery(Source):
    """The analytics table in BigQuery. Needs the `bigquery` extra."""

    name = "bigquery"

    class Options(Source.Options):
        table: str | None = None
        since: str = "7d"
        until: str | None = None
        project: str | None = None
        max_gb: PositiveFloat | None = None
        page_size: PositiveInt = 5000
        timeout: PositiveFloat = 300
        emulator: str | None = None

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        if not (name := _TABLE.fullmatch(options.table or "")):
            raise BadInput(
                "Set source.table to PROJECT.DATASET.TABLE, in letters, digits, _ and -, "
                "as in my-project.analytics.agent_events."
            )
        self._table, self._project = ".".join(name.groups()), options.project or name[1]
        now = datetime.now(UTC)
        self._window = {
            "since": _moment(options.since, "since", now),
            "until": _moment(options.until, "until", now) if options.until else now,
        }
        if self._window["since"] >= self._window["until"]:
            raise BadInput("The time window is empty. Set source.since earlier than source.until.")
        try:
            import google.cloud.bigquery  # noqa: F401
        except ImportError:
            raise BadInput(
                "source=bigquery needs Google's client: pip install google-cloud-bigquery"
            ) from None

    @property
    def origin(self) -> str:
        return self._table

    def rows(self) -> Iterator[Row]:
        from google.api_core.exceptions import ClientError, GoogleAPIError, TooManyRequests
        from google.auth.exceptions import GoogleAuthError

        try:
            with closing(self._client()) as client:
                yield from self._query(client)
        except GoogleAuthError as error:
            raise BadInput(
                f"No Google Cloud credentials work for BigQuery ({_said(error)}). "
                "Run: gcloud auth application-default login"
            ) from None
        except (GoogleAPIError, OSError) as error:
            if isinstance(error, ClientError) and not isinstance(error, TooManyRequests):
                raise BadInput(
                    f"BigQuery refused to read {self._table} ({_said(error)}). "
                    "Check source.table, source.project, source.max_gb and your permissions."
                ) from None
            raise Halt(f"BigQuery failed ({_said(error)}). Nothing was harvested.") from None

    def _client(self) -> Client:
        from google.api_core.client_options import ClientOptions
        from google.auth.credentials import AnonymousCredentials
        from google.cloud.bigquery import Client

        if not self.options.emulator:
            return Client(self._project)
        return Client(
            self._project,
            AnonymousCredentials(),  # type: ignore[no-untyped-call]
            client_options=ClientOptions(api_endpoint=self.options.emulator.rstrip("/")),
        )

    def _query(self, client: Client) -> Iterator[Row]:
        from google.cloud import bigquery

        options = self.options
        retry = bigquery.DEFAULT_RETRY.with_timeout(options.timeout)
        table = client.get_table(self._table, retry=retry, timeout=options.timeout)
        present = {field.name for field in table.schema}
        if lacking := [name for name in _NEEDED if name not in present]:
            raise BadInput(
                f"{self._table} has no column {lacking[0]!r}. "
                "Set source.table to the table that ADK's analytics plugin writes."
            )
        columns = ", ".join(f"`{name}`" for name in _COLUMNS if name in present)
        config = bigquery.QueryJobConfig(
            query_parameters=[
                bigquery.ScalarQueryParameter(name, "TIMESTAMP", moment)
                for name, moment in self._window.items()
            ]
        )
        if options.max_gb:
            config.maximum_bytes_billed = int(options.max_gb * 10**9)
        found = client.query_and_wait(
            f"SELECT {columns} FROM `{self._table}` "
            "WHERE `timestamp` >= @since AND `timestamp` < @until",
            job_config=config,
            location=table.location,
            page_size=options.page_size,
            api_timeout=options.timeout,
            retry=retry,
            job_retry=bigquery.retry.DEFAULT_JOB_RETRY.with_timeout(options.timeout),
        )
        for number, row in enumerate(found, 1):
            yield Row(f"{self._table}, row {number} of the result", dict(row.items()))


def _moment(text: str, key: str, now: datetime) -> datetime:
    if age := _AGE.fullmatch(text):
        return now - timedelta(**{_UNITS[age[2]]: int(age[1])})
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise BadInput(
            f"source.{key} cannot be {text!r}. Give a time such as 2026-10-01T08:00, "
            "or an age such as 24h or 7d."
        ) from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _said(error: Exception) -> str:
    return " ".join(str(error).split())[:400]
