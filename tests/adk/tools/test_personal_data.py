"""A recording holds none of the personal data that live tools gave, and still replays."""

import base64
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit._util.pii.stand_ins import StandIns
from support.priced import Till, recording_without_version
from support.server import Call

RECORD = ("cache=true", "tools.cache=true", "cache_dir=recording")
REPLAY = ("cache=replay", *RECORD[1:])
CARD, EMAIL = "4539 1488 0343 6467", "jane.doe@corp.example"
CUSTOMER = {
    "card": CARD,
    "email": EMAIL,
    "phone": "+1 415-555-2671",
    "iban": "DE89 3704 0044 0532 0130 00",
}
TRACES = ("1488", "jane.doe", "555-2671", "0532")


@pytest.fixture
def till(evalkit, server, monkeypatch):
    till = Till(evalkit.folder, server, monkeypatch)
    till.write("till_stock.py", f"def look_up(item):\n    return {CUSTOMER} | {{'euros': 40}}\n")
    till.write("till/cases.csv", "id,question,must mention\na,kettle,40\n")
    yield till
    till.forget()


def list_leaks():
    text = "".join(path.read_text() for path in Path("recording").rglob("*.json"))
    assert text
    return [each for each in TRACES if each in text]


def replay_elsewhere(evalkit, *arguments):
    shutil.rmtree("runs")
    ran = evalkit(*(arguments or REPLAY))
    assert ran.code == 0, ran.out
    return ran.report["cases"][0]["response"]


def test_the_agent_gets_the_real_values_and_the_recording_none(evalkit, till):
    assert CARD in evalkit(*RECORD).report["cases"][0]["response"]
    assert list_leaks() == []
    assert json.loads(replay_elsewhere(evalkit))["card"].endswith(" 6467")
    assert till.count_calls() == 1


def test_replies_hold_none_where_only_they_are_recorded(evalkit, till):
    evalkit("cache=true", "cache_dir=recording")
    assert list_leaks() == []
    assert CARD in replay_elsewhere(evalkit, "cache=replay", "cache_dir=recording")


@pytest.mark.parametrize(
    "edit",
    [
        ("till/cases.csv", ",40", f",{EMAIL}"),
        ("till/cases.csv", ",40", ",415-555-2671"),
        ("till/texts/system.md", "the customer", EMAIL),
        ("till/tools/price.py", "look_up(item)", "look_up(item) | {'id': 4539148803436467}"),
    ],
)
def test_the_replay_matches_where_a_value_is_also_elsewhere(evalkit, till, edit):
    till.edit(*edit)
    assert evalkit(*RECORD).code == 0
    assert list_leaks() == []
    replay_elsewhere(evalkit)


def test_the_replay_matches_where_the_user_gave_the_value(evalkit, server, till):
    till.edit("till/cases.csv", "kettle", EMAIL)
    both = [{"functionCall": {"name": "price", "args": {"item": each}}} for each in ("a", EMAIL)]
    server.brain = lambda asked: till.answer(asked) if asked.tool_result else both
    till.edit("till/tools/price.py", "def price", "import asyncio\nasync def price")
    till.edit("till/tools/price.py", "    return", "    await asyncio.sleep(0.01)\n    return")
    assert evalkit(*RECORD).code == 0
    assert EMAIL in replay_elsewhere(evalkit)


def test_the_replay_matches_where_a_callback_shows_only_a_cards_ending(evalkit, till):
    mask = "lambda tool_response, **_: tool_response | {'card': tool_response['card'][-4:]}"
    till.edit("till/agent.py", "tools=[price]", f"tools=[price], after_tool_callback={mask}")
    evalkit(*RECORD)
    assert json.loads(replay_elsewhere(evalkit))["card"] == "6467"


@pytest.mark.parametrize("same_machine", [True, False])
def test_a_live_tool_is_never_given_a_pseudonym(evalkit, server, till, same_machine):
    evalkit(*RECORD)
    if not same_machine:
        shutil.rmtree("runs")

    def pass_it_on(asked):
        if len(asked.contents) == 3:
            return Call("price", {"item": asked.tool_result["response"]["card"].replace(" ", "")})
        return till.answer(asked)

    server.brain = pass_it_on
    Path("new.txt").write_text("Charge the card.")
    assert evalkit(*RECORD, "instruction=new.txt").code == 0
    first = ["kettle"] * (1 if same_machine else 2)
    assert Path("calls.txt").read_text().split() == [*first, CARD.replace(" ", "")]
    assert list_leaks() == []
    replay_elsewhere(evalkit, *REPLAY, "instruction=new.txt")


def test_an_exception_is_recorded_without_it(evalkit, till):
    till.write("till_stock.py", f"def look_up(item):\n    raise ValueError('Declined: {CARD}')\n")
    assert evalkit(*RECORD).code == evalkit(*REPLAY).code == 1
    assert list_leaks() == []


def test_replies_that_were_recorded_with_it_still_replay(evalkit, till):
    evalkit("cache=true", "cache_dir=recording", "tools.keep_personal_data=true")
    assert CARD in replay_elsewhere(evalkit, "cache=replay", "cache_dir=recording")
    evalkit(*RECORD)
    replay_elsewhere(evalkit)


def test_recording_over_entries_that_hold_it_says_so_and_keeps_them(evalkit, till):
    with recording_without_version():
        evalkit(*RECORD, "tools.keep_personal_data=true")
    earlier = set(Path("recording").rglob("*.json"))
    assert " ".join(evalkit(*RECORD).out.split()).count("delete the folder") == 1
    assert earlier < set(Path("recording").rglob("*.json"))
    shutil.rmtree("recording")
    assert "older entries" not in evalkit(*RECORD).out


@pytest.mark.parametrize(
    ("data", "trace"),
    [
        ("https://crm.example/u?email=url.mail%40corp.example&a=1", "url.mail"),
        ("https://crm.example/u?next=a%3Db.mail%40corp.example", "b.mail"),
        ("https://crm.example/u?phone=%2B16175552680", "5552680"),
        ({"phone": {"home": "6175552680"}}, "5552680"),
        ({"phoneWork": 6175552680}, "5552680"),
        ({"type": "phone", "value": "6175552680"}, "5552680"),
        ({"columns": ["id", "phone"], "rows": [[1, "6175552680"]]}, "5552680"),
        ([["id", "phone"], [1, 6175552680]], "5552680"),
        ("id;phone;age\r\n1;6175552680;40\r\n", "5552680"),
        ("| id | phone |\n|---|---|\n| 1 | 6175552680 |", "5552680"),
        ({"card": {"number": CARD, "cvv": "737"}}, "737"),
        ({"securityCode": 737}, "737"),
        ({"date_of_birth": "1985-03-27T00:00:00Z"}, "03-27"),
        ({"dob": "27 March 1985"}, "27"),
        ({"shipping_address": "12 Elm Road,\nLeeds"}, "Elm"),
        ({"address": {"line1": "12 Elm Road"}}, "Elm"),
        ({"fullName": "Jürgen O'Müller"}, "rgen"),
        ({"name": "Anna Berg", "email": "a@corp.example"}, "Berg"),
        ({"name": {"last": "Berg"}}, "Berg"),
        ({"note": "Anna\nanna.berg@corp.example\tjürgen@büro.example"}, "erg@"),
        ({"note": "Call\n415-555-2671"}, "2671"),
    ],
)
@pytest.mark.parametrize("as_text", [False, True])
def test_it_is_hidden_in_any_shape_and_json_stays_json(data, trace, as_text):
    stand_ins, given = StandIns(), json.dumps(data) if as_text else data
    stand_ins.learn({"result": given})
    hidden = stand_ins.hide(given)
    restored = stand_ins.restore(hidden)
    assert trace not in str(hidden) and stand_ins.list_in(given)
    assert (json.loads(restored) if as_text else restored) == data
    assert not as_text or type(json.loads(hidden)) is type(data)


def test_what_only_looks_personal_stays():
    data = {
        "items": [{"name": "Steel Kettle", "price": 737, "full_name": "acme/kettle"}],
        "ip_address": "10.0.0.1",
        "order": {"number": "6175552680"},
        "text": "A brown one costs 737.",
    }
    stand_ins = StandIns()
    stand_ins.learn([data, {"cvv": 737, "last_name": "Brown"}])
    assert stand_ins.hide(data) == data


def test_a_text_artifact_holds_none(evalkit, till):
    body = f"""\
from google.genai import types
async def price(item: str, tool_context):
    table = b"email,phone\\n{EMAIL},6175552680"
    await tool_context.save_artifact("a", types.Part.from_bytes(data=table, mime_type="text/csv"))
    return 40
"""
    till.write("till/tools/price.py", body)
    assert evalkit(*RECORD).code == 0
    [entry] = Path("recording/tools").rglob("*.json")
    kept = json.loads(entry.read_text())["artifacts"]["a"]["inline_data"]["data"]
    table = base64.urlsafe_b64decode(kept).decode()
    assert table.startswith("email,phone\nperson.") and "5552680" not in table
    replay_elsewhere(evalkit)


@pytest.mark.parametrize(
    ("edit", "code", "kept"),
    [
        (("till/cases.csv", ",40", ",Anna"), 0, ["Anna"]),
        (
            ("till/cases.csv", "must mention\na,kettle,40", "must not mention\na,kettle,Berg"),
            1,
            ["Berg"],
        ),
        (("till/texts/system.md", "the customer", "those at 12 Elm Road"), 0, []),
    ],
)
def test_names_and_addresses_replay_to_the_same_verdict(evalkit, till, edit, code, kept):
    person = {"full_name": "Anna Berg", "street": "12 Elm Road", "dob": "1985-03-27", "cvv": "737"}
    till.write("till_stock.py", f"def look_up(item):\n    return {person} | {{'euros': 40}}\n")
    till.edit(*edit)
    assert evalkit(*RECORD).code == code
    text = "".join(path.read_text() for path in Path("recording").rglob("*.json"))
    assert [each for each in ("Anna", "Berg", "Elm", "03-27", '"737') if each in text] == kept
    shutil.rmtree("runs")
    assert evalkit(*REPLAY).code == code


def test_made_up_data_can_be_kept(evalkit, till):
    evalkit(*RECORD, "tools.keep_personal_data=true")
    assert list_leaks() == list(TRACES)


@given(st.lists(st.sampled_from([*CUSTOMER.values(), "order 12", "40 euros", "a@b.example"])))
def test_what_is_hidden_is_restored(pieces):
    stand_ins, data = StandIns(), {"said": ", ".join(pieces), "each": pieces}
    stand_ins.learn(CUSTOMER)
    hidden = stand_ins.hide(data)
    assert not any(each in str(hidden) for each in CUSTOMER.values())
    assert stand_ins.restore(hidden) == data
