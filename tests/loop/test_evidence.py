"""What the coach is shown of the cases, the tools and the other agents."""

import json

import pytest

from support.school import briefs, is_coaching
from support.server import Call

TEAM = '''
def look_up(order: str) -> str:
    """Finds an order by its number."""
    return "late"

billing = Agent(name="billing", model=MODEL, instruction="Do billing.", tools=[look_up])
repairs = Agent(name="repairs", model=MODEL, instruction="Do repairs.")
root_agent = Agent(name="desk", model=MODEL, instruction="Route.", sub_agents=[billing, repairs])
'''


def test_the_coach_reads_the_right_answers_of_train_alone(school, loop):
    school.coach("Know alpha.", "Know everything.")
    school.run(loop, "loop.advice=Mind the tone.")
    first, second = briefs(school.server)[:2]
    assert sorted(first["answers"]["yes"]) == ["train alpha", "train beta", "train gamma"]
    assert {each["conversation"][0]["reference"] for each in first["attempts"]} == {"yes"}
    assert first["advice"] == "Mind the tone."
    assert '"advice"' in first["task"]
    assert not any(f"{split} alpha" in json.dumps([first, second]) for split in ("val", "test"))


def test_an_agent_is_sent_its_tools_and_no_failure_of_anothers(school, loop):
    def answer(request):
        if request.system.startswith("Route."):
            return Call("transfer_to_agent", {"agent_name": "billing"})
        return "yes" if "everything" in request.system else "no"

    school.agent(TEAM)
    school.answer = answer
    school.coach(lambda brief: f"{brief['instruction']} Know everything.")
    ran = school.run(loop, "loop.agents=[billing,repairs]")
    assert ran.report["loop"]["instructions"] == {
        "billing": "Do billing. Know everything.",
        "repairs": "Do repairs.",
    }
    [brief] = briefs(school.server)
    assert brief["tools"] == {"look_up": "Finds an order by its number."}
    [turn] = brief["attempts"][0]["conversation"]
    assert (turn["tool_calls"][0]["by"], turn["answered_by"]) == ("desk", "billing")


@pytest.mark.parametrize(
    ("references", "lesson"), [("aaabbb", "every right answer"), ("abcdef", "each kind of failure")]
)
def test_the_task_and_its_worked_example_follow_the_kind_of_answers(school, references, lesson):
    rows = [{"user": f"train {n}", "reference": each} for n, each in enumerate(references)]
    (school.evalkit.folder / "train.jsonl").write_text("\n".join(map(json.dumps, rows)))
    school.run("loop=workflow", "loop.max_rounds=2")
    [request] = filter(is_coaching, school.server.requests)
    example, reply, brief = (each["parts"][0]["text"] for each in request.contents)
    assert lesson in json.loads(brief)["task"]
    assert ("answers" in json.loads(example)) == (references == "aaabbb")
    assert reply.startswith("<new_instruction>")


@pytest.mark.parametrize(("answer", "is_bare"), [("billing", True), ("It is billing.", False)])
def test_explaining_is_forbidden_only_where_no_pass_explains(school, answer, is_bare):
    for split in ("train", "val", "test"):
        rows = [
            {"user": f"{split} {n}", "reference": label, "contains": label}
            for n, label in enumerate(["billing", "repairs"] * 3)
        ]
        (school.evalkit.folder / f"{split}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    school.answer = lambda request: answer
    school.run("loop=workflow", "loop.max_rounds=2", "judge=assertions")
    [brief] = briefs(school.server)
    assert ("never explain" in brief["task"]) == is_bare


def test_the_coach_is_reminded_of_what_did_not_help(school):
    school.coach("Try harder.", "Know everything.")
    school.run("loop=gepa")
    first, second = briefs(school.server)
    assert "tried" not in first
    assert second["tried"] == [
        {"added": "Try harder.", "outcome": "no better than its parent's 0.00"}
    ]
