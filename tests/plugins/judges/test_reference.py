import json

import pytest

from support.own import case, examine, source, speaker
from support.server import CutOff


def play(server, answer, met=True):
    """Gives the list of what the grader is asked."""
    briefs = []

    def brain(request):
        if speaker(request) in ("root", "first"):
            return answer(request) if callable(answer) else answer
        briefs.append(brief := json.loads(request.text))
        marks = [{"id": name, "reason": "As I read it.", "met": met} for name in brief["criteria"]]
        return json.dumps({"marks": marks})

    server.brain = brain
    return briefs


@pytest.mark.parametrize(
    ("reference", "answer", "status"),
    [
        ("Your order ships on Friday.", "your order ships on **Friday**", "passed"),
        ("card_arrival", "`Card_Arrival`.", "passed"),
        ("1403.9", "1,403.90", "passed"),
        ("card_arrival", "card_arrival_late", "failed"),
        ("valid", "Invalid.", "failed"),
        ("45", "145", "failed"),
        ("45", "-45", "failed"),
        ("01730", "1730", "failed"),
        ("Your order ships on Friday.", " ", "failed"),
    ],
)
def test_what_code_can_decide_costs_no_grader_call(evalkit, server, reference, answer, status):
    briefs = play(server, answer, met=status != "passed")
    assert examine(evalkit, cases=[case(reference=reference)]).statuses == {"a": status}
    assert briefs == []


@pytest.mark.parametrize("met", [True, False])
@pytest.mark.parametrize(
    ("reference", "answer"),
    [
        ("It was refunded.", "It was not refunded."),
        ("billing", "It is billing."),
        ("Pay [here](https://shop.example/pay).", "Pay [here](https://shop.example/close)."),
        ("It is not refundable.", "It is ~~not~~ refundable."),
        ("[1,200]", "[1200]"),
        ("已退款", "退款了"),
    ],
)
def test_the_grader_decides_the_rest_and_says_why(evalkit, server, reference, answer, met):
    briefs = play(server, answer, met)
    ran = examine(evalkit, cases=[case(reference=reference)])
    assert ran.code == (0 if met else 1)
    assert "As I read it." in ran.report["cases"][0]["verdicts"]["reference"]["reasons"][0]
    [[turn]] = [brief["conversation"] for brief in briefs]
    assert turn == {"user": "Hi", "answer": answer, "reference": reference}
    assert server.requests[-1].body["generationConfig"]["responseMimeType"] == "application/json"


def test_a_right_last_answer_does_not_hide_what_was_said_before_it(evalkit, server):
    briefs = play(server, lambda r: "It is 9." if speaker(r) == "first" else "It is 4.", met=False)
    body = "root_agent = SequentialAgent(name='shop', sub_agents=[llm('first'), llm('root')])"
    ran = examine(evalkit, {"bot/agent.py": source(body)}, cases=[case(reference="It is 4.")])
    assert ran.code == 1
    assert briefs[0]["conversation"][0]["answer"] == "It is 9.\n\nIt is 4."


def test_every_turn_must_agree_and_one_call_grades_them_all(evalkit, server):
    briefs = play(server, "It is late.", met=False)
    references = ["It is late.", None, "It came.", "It is lost."]
    turns = [case(say=str(n), reference=r)["conversation"][0] for n, r in enumerate(references)]
    ran = examine(evalkit, cases=[{"eval_id": "a", "conversation": turns}])
    assert ran.report["cases"][0]["verdicts"]["reference"]["score"] == pytest.approx(1 / 3)
    assert [list(brief["criteria"]) for brief in briefs] == [["reference@3", "reference@4"]]


def test_a_grader_that_cannot_be_read_is_an_error_and_no_pass(evalkit, server):
    server.brain = lambda request: "Sure."
    assert examine(evalkit, cases=[case(reference="It is late.")]).statuses == {"a": "error"}


def test_only_an_exam_that_needs_a_grader_needs_its_key(evalkit, server):
    play(server, "billing")
    keyless = ("grader=litellm", "grader.name=anthropic/claude-haiku-4-5")
    refused = examine(evalkit, None, *keyless, cases=[case(reference="It is billing.")])
    assert (refused.code, server.requests) == (2, [])
    assert examine(evalkit, None, *keyless, cases=[case(reference="billing")]).code == 0


def test_the_simulator_is_no_grader_of_references(evalkit):
    ran = evalkit("world=dinner", "model=simulated", "judge=reference")
    assert ran.code == 2
    assert "grader=gemini" in ran.out


@pytest.mark.parametrize(("model", "sent"), [("gemini-2.5-flash", 0), ("gemini-3.8-flash", None)])
def test_the_grader_is_steady_where_it_can_be(evalkit, server, model, sent):
    play(server, "It came late.")
    grader = ("grader=gemini", f"grader.name={model}")
    ran = examine(evalkit, None, *grader, cases=[case(reference="It is late.")])
    assert server.requests[-1].body["generationConfig"].get("temperature") == sent
    assert "temperature" not in ran.out


def test_a_reply_that_was_cut_off_after_a_draft_is_no_verdict(evalkit, server):
    draft = json.dumps({"marks": [{"id": "reference", "reason": "Alike.", "met": True}]})
    cut = CutOff(f"Perhaps {draft} But 90 is not")
    server.brain = lambda request: "It is 90." if speaker(request) == "root" else cut
    ran = examine(evalkit, cases=[case(reference="It is 45.")])
    assert (ran.statuses, "max_tokens" in ran.out) == ({"a": "error"}, True)
