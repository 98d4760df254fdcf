"""Every report groups an exam's failures by their first wrong step."""

from support import tracking
from support.own import case, examine, source, speaker
from support.server import Call
from support.tools import flat

SHOP = """
def refund(order: str) -> dict: return {"ok": True}
alone = {"disallow_transfer_to_parent": True, "disallow_transfer_to_peers": True}
root_agent = llm('root', sub_agents=[llm('billing', tools=[refund], **alone), llm('tech', **alone)])
"""
HAND_OFF = {"name": "transfer_to_agent", "args": {"agent_name": "billing"}}
REFUND = {"name": "refund", "args": {"order": "A1"}}


def think(request):
    """A message names the agent to hand it to, the order to refund, and the answer."""
    agent, order, answer = request.contents[0]["parts"][0]["text"].split()
    if speaker(request) == "root":
        return Call("transfer_to_agent", {"agent_name": agent})
    if speaker(request) == "billing" and not request.tool_result:
        return Call("refund", {"order": order})
    return answer


def test_every_report_has_the_groups(evalkit, server):
    server.brain = think
    cases = [
        case("right", "billing A1 done", "done", [HAND_OFF, REFUND]),
        case("stated", "tech A1 done", "done", [HAND_OFF, REFUND]),
        case("implied", "tech A2 done", "done", [REFUND]),
        case("order", "billing B2 done", "done", [HAND_OFF, REFUND]),
        case("words", "billing A1 never", "done", [HAND_OFF, REFUND]),
        case("untold", "tech A3 never", "done"),
    ]
    ran = examine(evalkit, {"bot/agent.py": source(SHOP)}, "mlflow.enabled=true", cases=cases)

    groups = ran.report["wrong_steps"]
    assert [list(each.values()) for each in groups] == [
        ["hand_off", "root", "billing", "tech", 2, ["stated", "implied"]],
        ["argument", "billing", None, "refund", 1, ["order"]],
        ["answer", "billing", None, None, 1, ["words"]],
        ["unknown", None, None, None, 1, ["untold"]],
    ]
    steps = [each.get("wrong_step", {}).get("step") for each in ran.report["cases"]]
    assert steps == [None, "hand_off", "hand_off", "argument", "answer", "unknown"]
    words = "Wrong hand-off: to tech, not billing"
    assert words in flat(ran.out)
    assert f"<td>2<td>{words}<td>root" in (ran.folder / "report.html").read_text("utf-8")
    rows = tracking.table(ran.mlflow(), ran.report["mlflow"]["run_id"], "wrong_steps.json")
    assert rows[0] == groups[0] | {"examples": "stated, implied"}
