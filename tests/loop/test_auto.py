"""`loop.agents=auto`: the failures choose the texts, and gepa combines what mended them."""

import json
import re

import pytest

from support.school import School, briefs, candidates, is_coaching, marked
from support.server import Call

TEAM = """
def refund() -> dict:
    "Does a thing."
    return {}
def cancel() -> dict:
    "Does another."
    return {}
def desk(name, **more):
    alone = {"disallow_transfer_to_parent": True, "disallow_transfer_to_peers": True}
    return Agent(name=name, model=MODEL, instruction=f"[{name}] Help.", **alone, **more)
billing = desk("billing", description="Helps.", tools=[refund, cancel])
desks = [billing, desk("tech", description="Helps too."), desk("legal")]
root_agent = Agent(name="root", model=MODEL, instruction="[root] Route.", sub_agents=desks)
"""
LOOPS = ["loop=gepa", "loop=workflow"]


def hand_off(agent):
    return {"name": "transfer_to_agent", "args": {"agent_name": agent}}


class Office(School):
    """A message ends in its topic, and goes to whichever agent and tool are described by that."""

    def __init__(self, evalkit, server):
        super().__init__(evalkit, server)
        self.agent(TEAM)

    def expect(self, copies=3, **calls):
        for split in ("train", "val", "test"):
            rows = [
                {"user": f"{split} {n} {topic}", "reference": "yes", "expected_tool_calls": due}
                for topic, due in calls.items()
                for n in range(copies * (2 if split == "test" else 1))
            ]
            (self.evalkit.folder / f"{split}.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def teach(self, lessons):
        """The coach adds to a text the lesson that goes with how it begins."""

        def rewrite(brief):
            text = brief["instruction"]
            lesson = next((new for old, new in lessons.items() if text.startswith(old)), "")
            return marked(text if lesson in text else f"{text} {lesson}")

        self.coach(rewrite)

    def answer(self, request):
        topic = request.contents[0]["parts"][0]["text"].split()[-1]
        if "[root]" in request.system:
            described = re.findall(r"Agent name: (\w+)\nAgent description: (.*)", request.system)
            found = (name for name, text in described if topic in text or topic == name)
            return Call("transfer_to_agent", {"agent_name": next(found, "billing")})
        if topic == "money" and not request.tool_result:
            declared = request.body["tools"][0]["functionDeclarations"]
            return Call(next((d["name"] for d in declared if topic in d["description"]), "cancel"))
        return "no" if topic in ("tech", "legal") and "Say yes" not in request.system else "yes"

    def run(self, *arguments):
        return self.evalkit(*self.arguments[:-1], "judge=auto", *arguments)


@pytest.fixture
def office(evalkit, server):
    return Office(evalkit, server)


def list_winners(ran):
    return {path.stem: path.read_text().strip() for path in ran.folder.glob("winner/*")}


@pytest.mark.parametrize("loop", LOOPS)
def test_wrong_hand_offs_rewrite_the_descriptions_that_were_confused(office, loop):
    office.expect(wifi=[hand_off("tech")], invoice=[hand_off("billing")])
    office.teach({"Helps too.": "Takes wifi."})

    ran = office.run(loop, "loop.agents=auto")

    assert ran.report["gate"]["decision"] == "ship", ran.out
    assert list_winners(ran) == {"tech.description": "Helps too. Takes wifi."}
    billing, tech = sorted(briefs(office.server), key=lambda each: each["agent"])
    assert (tech["rivals"], billing["rivals"]) == ({"billing": "Helps."}, {"tech": "Helps too."})
    assert sorted(tech["answers"]["yes"]) == [f"train {n} wifi" for n in range(3)]
    assert sorted(billing["answers"]["yes"]) == [f"train {n} invoice" for n in range(3)]
    shown = [each["conversation"][0] for each in tech["attempts"]]
    assert {(each["went_to"], each["belongs_to"]) for each in shown} == {("billing", "tech")}


@pytest.mark.parametrize("loop", LOOPS)
def test_each_proposal_goes_to_the_text_behind_most_failures(office, loop):
    office.expect(
        money=[hand_off("billing"), {"name": "refund", "args": {}}], tech=[hand_off("tech")]
    )
    office.teach({"Does a thing.": "Sends money.", "[tech]": "Say yes."})

    ran = office.run(loop, "loop.agents=auto")

    assert list_winners(ran) == {
        "billing.tools.refund": "Does a thing. Sends money.",
        "tech": "[tech] Help. Say yes.",
    }, ran.out
    asked = {each["instruction"]: each for each in briefs(office.server)}
    assert asked.keys() == {"Does a thing.", "Does another.", "[tech] Help."}
    assert asked["Does a thing."]["rivals"] == {"cancel": "Does another."}
    assert "train 0 tech" not in json.dumps(asked["Does a thing."])
    assert "money" not in json.dumps(asked["[tech] Help."])


def test_descriptions_that_do_not_help_give_way_to_the_instruction_that_hands_off(office):
    office.expect(wifi=[hand_off("tech")])
    office.coach(lambda brief: marked(f"{brief['instruction']} Try {len(office.server.requests)}."))

    office.run("loop=gepa", "loop.agents=auto", "loop.budget=24")

    asked = briefs(office.server)
    assert [each["agent"] for each in asked[:5]] == ["tech", "billing", "tech", "billing", "root"]
    assert "answers" not in asked[4]  # they are the specialists' to give
    assert asked[4]["rivals"].keys() == {"tech", "billing"}


def test_one_unusable_reply_spoils_no_other_and_a_description_can_be_named(office):
    office.expect(wifi=[hand_off("tech")])
    office.coach(
        lambda brief: marked("Helps too. Takes wifi.") if brief["agent"] == "tech" else "Hm"
    )

    for agents in ("auto", "tech.description"):
        ran = office.run("loop=workflow", f"loop.agents={agents}")
        assert list_winners(ran) == {"tech.description": "Helps too. Takes wifi."}, ran.out


def test_a_text_that_code_replaces_is_left_alone(office):
    own = "def own(llm_request, **_): llm_request.config.system_instruction = '[tech]'\n"
    office.agent(own + TEAM.replace('"Helps too."', '"Helps too.", before_model_callback=own'))
    office.expect(tech=[hand_off("tech")])

    ran = office.run("loop=workflow", "loop.agents=auto")

    assert ran.code == 0 and "code replaces the instruction of tech" in ran.out
    assert not any(map(is_coaching, office.server.requests))


@pytest.mark.parametrize(("budget", "merges"), [(37, 1), (36, 0)])
def test_gepa_merges_proposals_that_mended_separate_texts_within_its_budget(
    office, budget, merges, monkeypatch
):
    from gepa.strategies.candidate_selector import ParetoCandidateSelector

    # Every proposal is a child of the start, which scores 0. The two take 30 attempts.
    monkeypatch.setattr(ParetoCandidateSelector, "select_candidate_idx", lambda *_: 0)
    office.expect(tech=[hand_off("tech")], legal=[hand_off("legal")])
    office.teach({"[": "Say yes."})
    sizes = (f"loop.budget={budget}", "loop.minibatch=3", "loop.prune_budget=1")

    ran = office.evalkit(*office.arguments, "loop=gepa", "loop.agents=auto", *sizes)

    merged = [each for each in candidates(ran) if "Combines" in "".join(each.remarks)]
    assert [(each.fate, each.pass_rate) for each in merged] == [("kept", 1)] * merges
    assert len(list_winners(ran)) == 1 + merges
    assert ran.report["loop"]["metric_calls"] <= budget
