"""A reply that is cut off or lacks its tags is asked for again, and never wins."""

import pytest

from support.school import START, TAUGHT, Bare, briefs, candidates, marked
from support.server import CutOff

CHATTY = Bare("Know everything.\n\n**Key changes:**\n- Added a rule.")
THOUGHTS = Bare("Hmm, a rule is better.\n</think>\n\nKnow everything.")


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        (CutOff("Know everything. Never refund above"), "cut off"),
        ("<new_instruction>Know everything. Never refund above", "no text between"),
        (CHATTY, "no text between"),
        (THOUGHTS, "no text between"),
    ],
)
def test_the_coach_is_told_what_was_wrong_and_asked_again(school, loop, reply, complaint):
    school.coach(reply, f"Sure! {marked('Know everything, always.')} Enjoy!")
    report = school.run(loop).report["loop"]
    assert (report["winner"], report["tried"]) == (f"{START}\nKnow everything, always.", 1)
    assert [complaint in brief["task"] for brief in briefs(school.server)] == [False, True]


@pytest.mark.parametrize(
    ("reply", "why"),
    [(CutOff("Know everything. Never refund above"), "max_tokens"), (THOUGHTS, "no text between")],
)
def test_a_reply_that_never_gets_better_is_refused_with_its_cause(school, loop, reply, why):
    school.coach(reply)
    ran = school.run(loop)
    assert ran.report["loop"]["winner"] == START
    assert {(each.fate, why in each.why) for each in candidates(ran)[1:]} == {("refused", True)}


def test_an_openai_reply_at_its_length_limit_is_cut_off_too(school):
    school.coach(CutOff("Know everything. Never refund above"), "Know everything.")
    coach = ("coach=openai", "coach.name=tiny", f"coach.base_url={school.server.url}/v1")
    assert school.run("loop=gepa", *coach).report["loop"]["winner"] == TAUGHT


def test_a_text_is_whole_once_its_closing_mark_is_there(school):
    school.coach(CutOff(marked("Know everything.") + " I chose this because"))
    assert school.run("loop=gepa").report["loop"]["winner"] == TAUGHT
    assert len(briefs(school.server)) == 1


def test_a_text_that_never_fits_the_token_limit_is_not_paid_for_again(school, loop):
    school.coach(CutOff("Know everything. Never refund above"))
    ran = school.run(loop)
    assert len(briefs(school.server)) == 3 < ran.report["loop"]["tried"] * 3
    assert "max_tokens" in ran.out
