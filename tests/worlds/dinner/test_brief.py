import pytest

from evalkit import Case, Skip, Turn
from evalkit_worlds.dinner.brief import write_brief
from evalkit_worlds.dinner.data import RESTAURANTS, guests_named
from evalkit_worlds.dinner.notes import take_notes


def said(*messages):
    return Case(id="row", turns=[Turn(user=message) for message in messages])


def test_every_fact_that_the_checker_uses_can_be_read_back_from_the_brief(cases):
    for case in cases.values():
        notes = take_notes(case.turns[0].user)
        assert notes.rooms == RESTAURANTS
        assert notes.guests == guests_named(case.facts["guests"])
        assert (notes.held, notes.meal) == (90, 45)


def test_the_listing_is_sorted_by_stars_and_shared_by_all_briefs(cases):
    (shared,) = {case.turns[0].user.partition(f"({case.id})")[0] for case in cases.values()}
    stars = [room.stars for room in take_notes(shared).rooms.values()]
    assert len(stars) == 10
    assert stars == sorted(stars, reverse=True)


def test_a_brief_names_its_party(cases):
    assert all(f"({case.id})" in case.turns[0].user for case in cases.values())


def test_the_party_is_recognised_from_the_chat_alone(dinner, cases):
    for case in cases.values():
        assert dinner.recognise(said(case.turns[0].user)).facts == case.facts


def test_only_those_who_speak_are_coming(dinner):
    brief = write_brief("new", guests_named(["Priya"]))
    later = "[18:02] tom: Me too. A message from Lena: she can't come.\r\nPS: thanks\nPriya: Yay"
    assert dinner.recognise(said(brief, later)).facts == {"guests": ["Priya", "Tom"]}


def test_the_checker_reads_the_chat_of_a_case_without_facts(dinner, cases, booked):
    answer = booked("Olive & Thyme", "19:00")
    exported = said(cases["p1"].turns[0].user)
    assert dinner.checker.grade(exported, answer) == dinner.checker.grade(cases["p1"], answer)


@pytest.mark.parametrize(
    ("message", "why"),
    [
        ("Tom: What is my balance?", "lacks the listing"),
        (write_brief("empty", []), "none of the ten guests"),
        (write_brief("clash", guests_named(["Ben", "Yuki", "Lena"])), "suits Yuki and Lena"),
    ],
    ids=["no listing", "no guests", "unsolvable"],
)
def test_a_conversation_that_cannot_be_graded_fairly_is_skipped(dinner, message, why):
    with pytest.raises(Skip, match=why):
        dinner.recognise(said(message))
