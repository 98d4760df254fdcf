"""A reply that is cut off or chatty is asked for again, and never wins."""

import pytest

from support.school import START, briefs, candidates, marked
from support.server import CutOff

CHATTY = "Sure! Here is the improved instruction:\n\nKnow everything.\n\nLet me know if it helps!"
REMARK = marked("Know everything.\n(Note: I added this rule.)\nBe brief.")


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        (CutOff("Know everything. Never refund above"), "cut off"),
        ("<new_instruction>Know everything. Never refund above", "cut off"),
        (CHATTY, "remarks"),
        (REMARK, "remarks"),
    ],
)
def test_the_coach_is_told_what_was_wrong_and_asked_again(school, loop, reply, complaint):
    school.coach(reply, f"Sure! {marked('Know everything, always.')} Enjoy!")
    report = school.run(loop).report["loop"]
    assert (report["winner"], report["tried"]) == ("Know everything, always.", 1)
    assert [complaint in brief["task"] for brief in briefs(school.server)] == [False, True]


@pytest.mark.parametrize(
    ("reply", "why"),
    [(CutOff("Know everything. Never refund above"), "max_tokens"), (REMARK, "held remarks")],
)
def test_a_reply_that_never_gets_better_is_refused_with_its_cause(school, loop, reply, why):
    school.coach(reply)
    ran = school.run(loop)
    assert ran.report["loop"]["winner"] == START
    assert {(each.fate, why in each.why) for each in candidates(ran)[1:]} == {("refused", True)}


def test_an_openai_reply_at_its_length_limit_is_cut_off_too(school):
    school.coach(CutOff("Know everything. Never refund above"), "Know everything.")
    coach = ("coach=openai", "coach.name=tiny", f"coach.base_url={school.server.url}/v1")
    assert school.run("loop=gepa", *coach).report["loop"]["winner"] == "Know everything."


def test_a_coach_that_always_greets_loses_its_greeting(school):
    school.coach(CHATTY)
    assert school.run("loop=gepa").report["loop"]["winner"] == "Know everything."


def test_a_text_is_whole_once_its_closing_mark_is_there(school):
    school.coach(CutOff(marked("Know everything.") + " I chose this because"))
    assert school.run("loop=gepa").report["loop"]["winner"] == "Know everything."
    assert len(briefs(school.server)) == 1
