"""Google's real client, against a loopback server that speaks BigQuery's REST API."""

import json
import sys
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import google.auth
import pytest

from evalkit_plugins.harvest.events import seconds
from support.analytics import schema

TABLE = "source.table=my-shop.analytics.agent_events"
JOB = {"projectId": "my-shop", "jobId": "job1", "location": "EU"}


def cell(value, field):
    if field.get("mode") == "REPEATED":
        return {"v": [cell(each, field | {"mode": "NULLABLE"}) for each in value or []]}
    if value is None:
        return {"v": None}
    if field["type"] == "RECORD":
        return {"v": {"f": [cell(value.get(each["name"]), each) for each in field["fields"]]}}
    if field["type"] == "TIMESTAMP":
        return {"v": str(round(seconds(value) * 10**6))}
    return {"v": value if field["type"] == "STRING" else json.dumps(value)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path.endswith("/projects/my-shop/datasets/analytics/tables/agent_events"):
            table = {"projectId": "my-shop", "datasetId": "analytics", "tableId": "agent_events"}
            fields = {"fields": self.server.fields}
            self.answer(200, {"tableReference": table, "location": "EU", "schema": fields})
        elif url.path.endswith("/jobs/job1"):
            job = {"configuration": {"query": {}}, "status": {"state": "DONE"}}
            self.answer(200, job | {"jobReference": JOB})
        elif url.path.endswith("/queries/job1") and self.server.failing:
            self.answer(503, {"error": {"message": "Backend error"}})
        elif url.path.endswith("/queries/job1"):
            asked = parse_qs(url.query)
            self.page(int(asked["pageToken"][0]), int(asked["maxResults"][0]))
        else:
            self.answer(404, {"error": {"message": "Not found: Table"}})

    def do_POST(self):
        self.server.query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.page(0, self.server.query["maxResults"])

    def page(self, start, size):
        query = self.server.query
        since, until = (
            datetime.fromisoformat(each["parameterValue"]["value"]).timestamp()
            for each in query["queryParameters"]
        )
        rows = [row for row in self.server.rows if since <= seconds(row["timestamp"]) < until]
        fields = [each for each in self.server.fields if f"`{each['name']}`" in query["query"]]
        self.server.pages += 1
        page = {
            "jobComplete": True,
            "jobReference": JOB,
            "schema": {"fields": fields},
            "totalRows": str(len(rows)),
            "rows": [
                {"f": [cell(row[each["name"]], each) for each in fields]}
                for row in rows[start : start + size]
            ],
        }
        self.answer(200, page | ({"pageToken": str(start + size)} if rows[start + size :] else {}))

    def answer(self, status, body):
        assert "Authorization" not in self.headers
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def bigquery(evening):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.rows, server.pages, server.failing = evening, 0, False
        server.fields = [field.to_api_repr() for field in schema()]
        server.chosen = (
            "source=bigquery",
            f"source.emulator=http://127.0.0.1:{server.server_port}",
            "source.timeout=20",
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_window_of_the_table_is_read_page_by_page(harvest, bigquery, evening):
    for row in evening:
        if row["session_id"] == "b":
            row["timestamp"] = "2020-01-01 00:00:00 UTC"
    ran = harvest(None, *bigquery.chosen, TABLE, "source.page_size=7", "source.max_gb=2")
    assert ran.tally["counts"] == {"passed": 1, "failed": 1, "error": 0, "skipped": 0}
    assert bigquery.pages == -(-ran.tally["rows"]["read"] // 7) > 1
    assert ran.cases[0]["harvest"]["source"] == "my-shop.analytics.agent_events"
    assert bigquery.query["query"].endswith("`timestamp` >= @since AND `timestamp` < @until")
    assert (bigquery.query["location"], bigquery.query["maximumBytesBilled"]) == (
        "EU",
        "2000000000",
    )

    window = ("source.since=2019-12-31T23:00", "source.until=2020-01-02")
    ran = harvest(None, *bigquery.chosen, TABLE, *window)
    assert [case["harvest"]["session_id"] for case in ran.cases] == ["a", "b"]


def test_an_older_table_with_fewer_columns(harvest, bigquery):
    bigquery.fields = [each for each in bigquery.fields if each["name"] != "event_id"]
    assert harvest(None, *bigquery.chosen, TABLE).tally["counts"]["failed"] == 2
    assert "event_id" not in bigquery.query["query"]


def test_a_page_that_fails_is_no_shorter_harvest(harvest, bigquery):
    bigquery.failing = True
    ran = harvest(None, *bigquery.chosen, TABLE, "source.page_size=7", "source.timeout=1")
    assert (ran.code, "Nothing was harvested" in ran.out) == (3, True)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["source.table=agent_events"], "PROJECT.DATASET.TABLE"),
        (["source.table='a.b.c` WHERE 1=1 --'"], "PROJECT.DATASET.TABLE"),
        (["source.table=my-shop.analytics.other"], "Not found"),
        ([TABLE, "source.since=yesterday"], "an age such as"),
        ([TABLE, "source.since=1h", "source.until=2h"], "window is empty"),
    ],
)
def test_bad_input_runs_no_query(harvest, bigquery, arguments, said):
    ran = harvest(None, *bigquery.chosen, *arguments)
    assert (ran.code, said in ran.out, bigquery.pages) == (2, True, 0)


def test_without_the_extra(harvest, bigquery, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.cloud.bigquery", None)
    ran = harvest(None, *bigquery.chosen, TABLE)
    assert (ran.code, "pip install google-cloud-bigquery" in ran.out) == (2, True)


def test_without_credentials(harvest, monkeypatch):
    def none(**_):
        raise google.auth.exceptions.DefaultCredentialsError("none were found")

    monkeypatch.setattr(google.auth, "default", none)
    ran = harvest(None, "source=bigquery", TABLE)
    assert (ran.code, "gcloud auth" in ran.out) == (2, True)
