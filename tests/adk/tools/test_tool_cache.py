"""`tools.cache`: an exam, once recorded, replays with no key and no tool."""

import pytest

from support.priced import recording_without_version
from support.tools import MCP_TOOLSET, by_case, marks, results, sit, step, tool_case

BANK = """
import datetime, os, pydantic
from google.genai import types

class Receipt(pydantic.BaseModel):
    day: datetime.date

class Declined(Exception):
    def __init__(self, code, why):
        super().__init__(f"{code}: {why}")

async def spend(amount: int, tool_context: ToolContext):
    mark(f"spend {amount}")
    if amount > 50:
        raise Declined(402, "too much")
    if amount == 13 and not tool_context.tool_confirmation:
        tool_context.request_confirmation(hint="Sure?")
        tool_context.actions.skip_summarization = True
        return {"asked": True}
    tool_context.state["spent"] = tool_context.state.get("spent", 0) + amount
    receipt = types.Part.from_bytes(data=b"\\xff", mime_type="a/b")
    await tool_context.save_artifact("receipt", receipt)
    return Receipt(day=datetime.date(2026, 1, 31))

def total(tool_context: ToolContext):
    mark("total")
    return {"spent": tool_context.state.get("spent", 0), "at": datetime.datetime.now()}

def leak():
    mark("leak")
    return os.environ["GOOGLE_API_KEY"]

def cope(tool, args, tool_context, error):
    return {"sorry": str(error)} if isinstance(error, Declined) else None

async def look(callback_context):
    if part := await callback_context.load_artifact("receipt"):
        callback_context.state["receipt"] = part.inline_data.data.hex()

root_agent = llm("root", tools=[spend, total, leak, bank], on_tool_error_callback=cope,
                 after_agent_callback=look)
"""


@pytest.mark.oldest_adk
def test_a_replay_repeats_all_that_the_tools_did_and_runs_none(evalkit, server, monkeypatch):
    cases = [
        tool_case("state", step("total"), step("spend", amount=5), step("total")),
        tool_case("parallel", f"{step('spend', amount=1)} & {step('total')} & {step('total')}"),
        tool_case("raises", step("spend", amount=99)),
        tool_case("asks", step("spend", amount=13)),
        tool_case("mcp", step("bank_balance"), step("bank_pay", order="big")),
        tool_case("secret", step("leak")),
    ]
    keys = ("tools.cache=true", "tools.confirm=approve")
    first = sit(evalkit, server, MCP_TOOLSET + BANK, cases, *keys, "cache=true")
    assert first.code == 0, first.out
    assert {"pay big", "started", "spend 13"} < set(marks(evalkit))
    kept = (evalkit.folder / "runs/cache").rglob("*.json")
    assert not any(server.key in path.read_text() for path in kept)

    monkeypatch.delenv("GOOGLE_API_KEY")
    asked = len(server.requests)
    again = evalkit(f"run={first.folder}", "cache=replay")
    assert (marks(evalkit), len(server.requests)) == ([], asked)
    assert "No tool may really run." in again.out
    old, new = by_case(first), by_case(again)
    assert "holds no result of it" in new.pop("secret").error
    for name, told in new.items():
        assert (told.response, told.state, told.error) == (
            old[name].response,
            old[name].state,
            None,
        )
        assert results(told) == [(result, "cache") for result, _ in results(old[name])]
    assert new["state"].state == {"spent": 5, "receipt": "ff"}
    assert [result["spent"] for result, _ in results(new["state"])[::2]] == [0, 5]


def test_results_are_kept_only_when_asked_and_a_replay_without_them_says_what_runs(evalkit, server):
    shop, cases = (
        "root_agent = llm('root', tools=[find])",
        [tool_case("a", step("find", order="A"))],
    )
    sit(evalkit, server, shop, cases, "cache=true")
    ran = sit(evalkit, server, shop, cases, "cache=replay")
    assert "may really run: find" in ran.out
    assert marks(evalkit) == ["find A"] * 2
    for _ in range(2):
        sit(evalkit, server, shop, cases, "cache=true", "tools.cache=true")
    assert marks(evalkit) == ["find A"]


def test_a_row_recorded_without_its_stubs_in_the_key_replays(evalkit, server):
    body = 'def total():\n    mark("total")\n    return 7\nroot_agent = llm("root", tools=[total])'
    keys = ("tools.cache=true", "tools.live=[total]")
    with recording_without_version():
        sit(evalkit, server, body, [tool_case("a", step("total"))], *keys, "cache=true")
    assert marks(evalkit) == ["total"]
    row = tool_case("a", step("total"), confirm="approve")
    again = sit(evalkit, server, body, [row], *keys, "cache=replay")
    assert (again.statuses, marks(evalkit)) == ({"a": "passed"}, [])
