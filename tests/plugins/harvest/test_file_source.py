import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest

from evalkit_plugins.harvest.events import NotARow, seconds
from evalkit_plugins.sources import file
from support.analytics import write_rows

EVENING = {"passed": 1, "failed": 2, "error": 0, "skipped": 0}


def lines(rows, end="\n"):
    return "".join(json.dumps(row, ensure_ascii=False) + end for row in rows)


def as_text(row):
    """As `bq query --format=json` gives it: every scalar and every JSON column is text."""
    columns = ("content", "attributes", "is_truncated")
    return row | {name: json.dumps(row[name]) for name in columns}


def parquet(rows, path):
    source = write_rows(path.with_suffix(".tmp"), map(as_text, rows))
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        query = f"SELECT * REPLACE (timestamp::TIMESTAMPTZ AS timestamp) FROM read_json('{source}')"
        database.sql(query).write_parquet(str(path))


FORMS = {
    "gzip": lambda rows, path: path.write_bytes(gzip.compress(lines(rows).encode())),
    "parquet": parquet,
    "text columns": lambda rows, path: write_rows(path, map(as_text, rows)),
    "one list": lambda rows, path: path.write_text(json.dumps(list(map(as_text, rows)), indent=1)),
    "notepad": lambda rows, path: path.write_bytes(lines(rows, "\r\n\r\n").encode("utf-8-sig")),
    "powershell": lambda rows, path: path.write_bytes(lines(rows, "\r\n").encode("utf-16")),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.oldest_adk
def test_every_form_of_export_reads_alike(harvest, evening, form):
    harvest(evening)
    FORMS[form](evening, Path("export"))
    ran = harvest(None, "source.path=export")
    assert (ran.tally["counts"], ran.tally["cases"]["known"]) == (EVENING, 2)
    assert ran.tally["rows"] == {"read": len(evening), "doubled": 0, "broken": 0}


@pytest.mark.parametrize("path", ["export", "'export/rows-*.json'"])
def test_an_export_in_shards_that_overlap(harvest, evening, path):
    Path("export").mkdir()
    write_rows(Path("export/rows-0.json"), evening[1::2])
    write_rows(Path("export/rows-1.json"), [*evening[::2], evening[1]])
    ran = harvest(None, f"source.path={path}")
    assert (ran.tally["counts"], ran.tally["rows"]["doubled"]) == (EVENING, 1)


@pytest.mark.parametrize("small", [0, 2**24])
def test_broken_lines_are_counted_and_located(harvest, evening, monkeypatch, small):
    monkeypatch.setattr(file, "_SMALL", small)
    bad = [
        b'{"user_id": "zoe@orange.fr", "cut',
        b'"zoe@orange.fr"',
        b'{"event_type": "\xc3\xa9\xff"}',
        b'{"event_type": "LLM_ERROR"}',
        b'{"event_type": "LLM_ERROR", "session_id": "a", "timestamp": "zoe@orange.fr"}',
        b"[" * 5000,
    ]
    Path("rows").write_bytes(b"\n".join([lines(evening).encode(), *bad]))
    ran = harvest(None, "source.path=rows")
    assert (ran.code, ran.tally["counts"], ran.tally["rows"]["broken"]) == (0, EVENING, len(bad))
    places = [f"rows, line {len(evening) + 2 + n}" for n in range(len(bad))]
    assert [each["where"] for each in ran.tally["broken"]] == places
    assert places[0] in ran.out
    assert "orange" not in ran.out + json.dumps(ran.report)


def test_an_archive_that_was_cut_short(harvest, evening):
    Path("rows.gz").write_bytes(gzip.compress(lines(evening).encode())[:-20])
    ran = harvest(None, "source.path=rows.gz")
    assert (ran.code, ran.tally["counts"]["failed"], ran.tally["rows"]["broken"]) == (0, 2, 1)


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf\r\n", b"[]", gzip.compress(b"", mtime=0)])
def test_an_empty_export_is_refused(harvest, content):
    Path("rows").write_bytes(content)
    ran = harvest(None, "source.path=rows")
    assert (ran.code, "rows holds no rows" in ran.out) == (2, True)
    assert not Path("new.evalset.json").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_line_cut_in_mid_character_garbles_no_other(tmp_path, encoding):
    good = '{"said": "Où ça ?"}\n'.encode(encoding)
    (tmp_path / "rows").write_bytes(good + b'{"said": "O\xc3\n' + good)
    first, cut, last = file.File(file.File.Options(path=tmp_path / "rows")).rows()
    assert first.columns == last.columns == {"said": "Où ça ?"}
    assert "not valid JSON" in cut.why


def test_an_empty_shard_is_named(harvest, evening):
    write_rows(Path("rows-0.json"), [])
    write_rows(Path("rows-1.json"), evening)
    ran = harvest(None, "source.path='rows-*.json'")
    assert (ran.code, ran.tally["counts"], "No rows in rows-0.json" in ran.out) == (
        0,
        EVENING,
        True,
    )


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((), "Set source.path"),
        (("source.path=nowhere.jsonl",), "no file of rows"),
        (("source.path=rows.csv",), "one object a line"),
        (("source.path=cut.parquet",), "cannot be read as Parquet"),
    ],
)
def test_what_holds_no_rows(harvest, arguments, said):
    Path("rows.csv").write_text("timestamp,event_type\n1,2\n")
    Path("cut.parquet").write_bytes(b"PAR1 and no more")
    ran = harvest(None, *arguments)
    assert (ran.code, said in ran.out, Path("runs").exists()) == (2, True, False)


MOMENT = datetime(2026, 10, 1, 8, 0, 0, 500000, UTC)


@pytest.mark.parametrize(
    "stamp",
    [
        "2026-10-01 08:00:00.5 UTC",
        "2026-10-01T08:00:00.500000000Z",
        "2026-10-01 10:00:00.5+02",
        "2026-10-01 08:00:00.500",
        "1.7908416005E9",
        "1790841600500000",
        1790841600500,
        1790841600.5,
        MOMENT,
    ],
)
def test_timestamps(stamp):
    assert seconds(stamp) == MOMENT.timestamp()


@pytest.mark.parametrize("stamp", [None, "", "01/10/2026", "nan", -1, 1e300, {}])
def test_what_is_no_timestamp(stamp):
    with pytest.raises(NotARow):
        seconds(stamp)
