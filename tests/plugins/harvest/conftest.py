import functools
import json
from pathlib import Path

import pytest
from google.adk.agents import LlmAgent

from evalkit_worlds.dinner.answer import Booking, write_booking
from evalkit_worlds.dinner.brief import write_brief
from evalkit_worlds.dinner.data import at, guests_named
from support.analytics import Scripted, record, write_rows


@functools.cache
def _dinner(session, guests, restaurant, remark):
    answer = write_booking(Booking(restaurant, at(19)), "It suits us.")
    host = LlmAgent(name="host", model=Scripted(script=[answer]))
    brief = write_brief("tonight", guests_named(guests)) + remark
    return json.dumps(record(host, brief, session_id=session))


@pytest.fixture
def dinner():
    """Genuine rows of one booking. By default, a vegan is taken to the barbecue pit."""

    def rows(session, guests=("Nadia", "Ben"), restaurant="Smoke & Barrel", remark=""):
        return json.loads(_dinner(session, guests, restaurant, remark))

    return rows


@pytest.fixture
def evening(dinner):
    """Two failures and a pass."""
    return [*dinner("a"), *dinner("b", ("Marcus", "Ben")), *dinner("c", ("Ben",), "Noodle Bar")]


@pytest.fixture
def harvest(evalkit):
    """Harvests rows, or whatever the arguments name, into new.evalset.json."""

    def run(rows, *arguments, **options):
        source = [] if rows is None else [f"source.path={write_rows(Path('rows.jsonl'), rows)}"]
        ran = evalkit(
            "task=harvest", "harvest.out=new.evalset.json", *source, *arguments, **options
        )
        out = Path("new.evalset.json")
        ran.tally = (ran.report or {}).get("harvest")
        if ran.tally:
            assert sum(ran.tally["counts"].values()) == ran.tally["conversations"]
            assert sum(ran.tally["cases"].values()) == ran.tally["counts"]["failed"]
            ran.cases = json.loads(out.read_text("utf-8")).get("eval_cases")
        return ran

    return run
