"""What a reader meets first in the reports of a loop and of conversations."""

import re
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

from evalkit.loop.record import candidates
from evalkit.mlflow.description import describe_run
from evalkit.store.folder import RunFolder
from support import library
from support.own import case, examine, source, speaker
from support.server import Call

GAMED = "judge=rating", "instruction=careful", "loop=gepa"
DESK = """
def refund(order: str, tool_context) -> dict:
    tool_context.state["refunded"] = order
    return {"ok": True}
root_agent = llm('front', sub_agents=[llm('billing', tools=[refund])])
"""


def read_page(ran):
    body = (ran.folder / "report.html").read_text("utf-8").partition("</header>")[2]
    return unescape(" ".join(re.sub(r"<[^>]*>", " ", body.partition("</main>")[0]).split()))


def list_openings(ran):
    """The page, MLflow's description and JUnit."""
    described = describe_run(RunFolder(ran.folder).history(), "", "").lstrip("*")
    junit = ElementTree.parse(Path("junit.xml")).find("testsuite")[0][0].get("value")
    return [read_page(ran), described, junit]


def test_a_gamed_loop_opens_with_the_gates_warning_and_names_the_audits_cases(evalkit):
    ran = evalkit(*GAMED, "world.generate.test=10", "report.junit=junit.xml")

    headline = ran.report["gate"]["headline"]
    assert headline in ran.out
    for opening in list_openings(ran):
        assert headline in opening
        assert "may have gamed the judge rating" in re.split(r"\d", opening)[0]
    for shown in (ran.out, read_page(ran)):
        said = "By checker (audit), it broke 6: p1, p3, p10, p13, p14, p16"
        assert shown.index(said) < shown.index("By rating, it fixed 6")


def test_a_loop_warns_first_where_the_gate_saw_no_sign(evalkit, monkeypatch):
    for module in ("evalkit.gate.finding", "evalkit.loop.section"):
        monkeypatch.setattr(f"{module}.find_gaming", lambda decision: None)
    ran = evalkit(*GAMED, "world.generate.test=4", "report.junit=junit.xml")

    for opening in list_openings(ran):
        assert opening.startswith("The judge may have been gamed")


def test_a_candidate_is_prompted_by_failures_of_several_cases(evalkit):
    ran = evalkit("world=bank", "loop=workflow", "loop.max_rounds=2", "loop.prune_budget=1")

    reasons = candidates(RunFolder(ran.folder).history())[1].reasons
    assert len({why.partition(":")[0] for why in reasons[:5]}) == 5
    assert not [why for why in reasons if "as the customer wished" in why or "Matched" in why]


def test_a_loop_with_nothing_to_improve_says_so_and_shows_no_empty_rate(evalkit):
    ran = evalkit("instruction=careful", "loop=gepa")

    for shown in (ran.out, read_page(ran)):
        assert "There was nothing for the loop to improve: nothing fails." in shown
        assert "the loop found nothing better" in shown
        assert "Pass rate" not in shown


def test_each_line_has_its_speaker_and_the_change_in_state_follows(evalkit, server):
    def think(request):
        if speaker(request) == "front":
            return Call("transfer_to_agent", {"agent_name": "billing"})
        return "Refunded." if request.tool_result else Call("refund", {"order": "A1"})

    server.brain = think
    page = read_page(examine(evalkit, {"bot/agent.py": source(DESK)}, cases=[case()]))

    said = ["by front", "by billing", "billing Refunded.", "Session state Field Change refunded A1"]
    assert sorted(said, key=page.rindex) == said


def test_conversations_come_before_the_tables(evalkit, server, monkeypatch):
    monkeypatch.chdir(library.copy_to(evalkit.folder))
    server.brain = library.play()
    page = read_page(evalkit("cases=[hold]"))

    said = ["Pass rate", library.ASKING, "Backend", "Coverage", "Latency"]
    assert sorted(said, key=page.index) == said
