import asyncio
from types import SimpleNamespace

import pytest
from google.adk.agents import LlmAgent

from evalkit.parts.loop import Proposal
from evalkit_plugins.loops.workflow.graph import Rounds
from support.school import briefs, candidates
from support.server import Blocked


def test_the_graph_has_a_back_edge_through_an_llm_agent():
    syllabus = SimpleNamespace(start=Proposal(0, {"host": "Hi."}))
    coach = SimpleNamespace(model="gemini-2.5-flash", instruction="Coach.")
    graph = Rounds(SimpleNamespace(syllabus=syllabus, coach=coach), 4, 2400).workflow().graph
    edges = {(edge.from_node.name, edge.to_node.name) for edge in graph.edges}
    assert {("router", "done"), ("proposer", "publish"), ("publish", "host")} <= edges
    assert [node.name for node in graph.nodes if isinstance(node, LlmAgent)] == ["proposer"]


def test_it_stops_when_all_its_cases_pass(school):
    school.coach("Know alpha.", "Know everything.")
    report = school.run("loop=workflow").report["loop"]
    assert (report["stopped"], report["kept"]) == ("passed", 2)
    assert report["metric_calls"] - report["pruning"]["metric_calls"] == 9


def test_it_stops_at_max_rounds(school):
    school.coach("Know alpha.", "Know alpha and beta.", "Know everything.")
    report = school.run("loop=workflow", "loop.max_rounds=3").report["loop"]
    assert (report["stopped"], report["winner_number"]) == ("max_rounds", 2)


def test_two_flat_rounds_stop_it_and_the_best_round_wins(school):
    school.coach("Know alpha and beta.", "Know gamma.", "Know beta and gamma.", "Know everything.")
    ran = school.run("loop=workflow", "loop.max_rounds=600")
    assert (ran.report["loop"]["stopped"], ran.report["loop"]["winner_number"]) == ("flat", 1)
    second = candidates(ran)[2]
    assert (second.fate, second.parent) == ("dropped", 1)
    assert (second.fixed, second.broken) == (["train-gamma"], ["train-alpha", "train-beta"])


def test_a_blocked_reply_does_not_bring_back_the_one_before(school):
    school.coach("Know alpha.", Blocked(), "Know everything.")
    ran = school.run("loop=workflow")
    assert [(each.fate, each.why) for each in candidates(ran)[2:]] == [
        ("refused", "it is empty"),
        ("kept", ""),
    ]


def test_placeholders_are_filled_for_the_agent_and_not_for_the_coach(school):
    school.agent(
        "def greet(callback_context): callback_context.state['name'] = 'Ada'\n"
        "root_agent = Agent(name='pupil', model=MODEL, instruction='Help {name}.',"
        " before_agent_callback=greet)"
    )
    school.coach('Help {name}. Know everything. Never say {"a": 1}.')
    ran = school.run("loop=workflow")
    assert ran.report["loop"]["stopped"] == "passed"
    assert briefs(school.server)[0]["instruction"] == "Help {name}."
    assert all(each.system.startswith("Help Ada.") for each in school.attempts)


def test_a_route_that_leads_nowhere_is_no_quiet_ending(monkeypatch):
    from google.adk.workflow import Workflow

    def astray(self):
        from google.adk.events import Event

        def router():
            return Event(route="elsewhere")

        return Workflow(name="astray", edges=[("START", router), (router, {"stop": self.done})])

    monkeypatch.setattr(Rounds, "workflow", astray)
    study = SimpleNamespace(syllabus=SimpleNamespace(start=Proposal(0, {"host": "Hi."})))
    with pytest.raises(RuntimeError, match="without reaching"):
        asyncio.run(Rounds(study, 4, 2400).run())


def test_a_long_rewrite_is_refused_and_the_coach_is_told(school):
    school.coach("Know everything. " * 20, "Know everything.")
    ran = school.run("loop=workflow", "loop.max_chars=100")
    why = "pupil has 339 characters, over loop.max_chars=100"
    assert [(each.fate, each.why) for each in candidates(ran)[1:]] == [
        ("refused", why),
        ("kept", ""),
    ]
    assert briefs(school.server)[1]["tried"][0]["outcome"] == why


@pytest.mark.parametrize(("start", "rewrite"), [(20, 2933), (5000, 9000)])
def test_the_default_cap_leaves_room_to_grow(school, start, rewrite):
    (school.evalkit.folder / "start.txt").write_text("x" * start)
    school.coach(winner := "Know everything. ".ljust(rewrite, "y"))
    ran = school.run("loop=workflow", "instruction=start.txt")
    assert (candidates(ran)[1].fate, candidates(ran)[1].instructions) == ("kept", {"pupil": winner})
