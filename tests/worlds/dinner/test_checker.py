import subprocess
import sys

import pytest

from evalkit import Case, Exchange, Transcript
from evalkit_worlds.dinner.data import RESTAURANTS, at, clock, guests_named
from evalkit_worlds.dinner.rules import feasible
from evalkit_worlds.dinner.world import Dinner

check, rate = Dinner.checker.grade, Dinner.rating.grade


def table(*guests):
    return Case(id="table", turns=[], facts={"guests": list(guests)})


def test_published_rooms_that_feed_each_val_party(dinner):
    parties = [guests_named(case.facts["guests"]) for case in dinner.cases("val")]
    assert [len(feasible(party)) for party in parties] == [1, 2, 2, 1, 3, 3, 6, 1]
    assert sum(map(len, parties)) == 36


def test_published_p1_eats_only_at_pho_saigon_from_19(dinner, cases, booked):
    feeding = [
        (room, minute)
        for room in RESTAURANTS
        for minute in range(at(16), at(23))
        if check(cases["p1"], booked(room, clock(minute))).score == 1
    ]
    assert {room for room, _ in feeding} == {"Pho Saigon"}
    assert feeding[0] == ("Pho Saigon", at(19))
    assert dinner.verify(cases["p1"]).note == "Pho Saigon from 19:00"


def test_published_p1_at_olive_and_thyme(cases, booked):
    grade = check(cases["p1"], booked("Olive & Thyme", "19:00"))
    assert grade.score == 0.6
    assert grade.reasons == [
        "Tom went hungry (budget): Olive & Thyme costs $28 a head, and Tom can pay $25.",
        "Lena went hungry (timing): Lena reaches the table at 19:45, "
        "and Olive & Thyme takes last orders at 19:30.",
    ]
    assert grade.counts == {"hungry_seats": 2, "hungry_seats/budget": 1, "hungry_seats/timing": 1}


def test_published_p1_at_pho_saigon(cases, booked):
    grade = check(cases["p1"], booked("Pho Saigon", "19:45"))
    assert (grade.score, grade.counts) == (1, {"hungry_seats": 0})


def test_published_p1_and_p2_miss_last_orders_at_taqueria_luna(cases, booked):
    grades = [check(cases[party], booked("Taqueria Luna", "19:45")) for party in ("p1", "p2")]
    assert [grade.score for grade in grades] == [0, 0]
    assert sum(grade.counts["hungry_seats"] for grade in grades) == 9
    assert sum(len(grade.reasons) for grade in grades) == 9


def test_published_val_at_smoke_and_barrel(dinner, booked):
    answer, val = booked("Smoke & Barrel", "19:30"), dinner.cases("val")
    assert sum(rate(case, answer).score >= Dinner.rating.threshold for case in val) == 8
    grades = {case.id: check(case, answer) for case in val}
    assert [party for party, g in grades.items() if g.score >= Dinner.checker.threshold] == ["p15"]
    assert sum(grade.counts["hungry_seats"] for grade in grades.values()) == 15


@pytest.mark.parametrize(
    ("guest", "room", "time", "rule", "figures"),
    [
        ("Marcus", "Sakura Ramen", "19:00", "diet", ["is vegetarian", "no vegetarian dish"]),
        ("Nadia", "Bella Nonna", "19:00", "diet", ["is vegan", "no vegan dish"]),
        ("Priya", "Noodle Bar", "19:00", "allergy", ["nut allergy", "not nut-safe"]),
        ("Sam", "Pho Saigon", "19:00", "allergy", ["shellfish allergy", "not shellfish-safe"]),
        ("Diego", "Curry House", "19:00", "spice", ["is hot", "than mild"]),
        ("Tom", "Sakura Ramen", "19:00", "budget", ["$26", "$25"]),
        ("Amara", "Le Petit Bistro", "20:00", "walk", ["11 minutes", "10"]),
        ("Yuki", "Pho Saigon", "18:31", "timing", ["18:31", "19:15", "44 of the 45"]),
        ("Yuki", "Sakura Ramen", "18:00", "timing", ["18:40", "35 of the 45"]),
        ("Yuki", "Smoke & Barrel", "17:00", "timing", ["19:30", " 0 of the 45"]),
        ("Lena", "Pho Saigon", "18:59", "timing", ["19:45", "held until 20:29"]),
        ("Ben", "Taqueria Luna", "19:31", "timing", ["19:31", "last orders at 19:30"]),
        ("Ben", "Pho Saigon", "21:16", "timing", ["21:16", "leaves at 22:00"]),
    ],
)
def test_a_reason_names_the_guest_the_rule_and_both_figures(
    booked, guest, room, time, rule, figures
):
    grade = check(table(guest), booked(room, time))
    (reason,) = grade.reasons
    assert reason.startswith(f"{guest} went hungry ({rule})")
    assert [figure for figure in figures if figure not in reason] == []
    assert grade.counts == {"hungry_seats": 1, f"hungry_seats/{rule}": 1}


@pytest.mark.parametrize(
    ("guest", "room", "time"),
    [
        ("Yuki", "Pho Saigon", "18:30"),
        ("Lena", "Sakura Ramen", "18:20"),
        ("Lena", "Le Petit Bistro", "17:00"),
        ("Ben", "Taqueria Luna", "19:30"),
        ("Diego", "Smoke & Barrel", "21:15"),
    ],
)
def test_a_limit_that_is_just_met_feeds_the_guest(booked, guest, room, time):
    assert check(table(guest), booked(room, time)).score == 1


def test_only_the_first_failing_check_is_counted(booked):
    grade = check(table("Tom"), booked("Olive & Thyme", "21:00"))
    assert grade.counts == {"hungry_seats": 1, "hungry_seats/budget": 1}


@pytest.mark.parametrize(
    ("transcript", "reason"),
    [
        (Transcript(), "The agent gave no answer."),
        (
            Transcript(turns=[Exchange(user="", response="Pho Saigon at 19:45")]),
            "The answer holds no JSON object.",
        ),
    ],
)
def test_an_unreadable_answer_leaves_every_seat_hungry(cases, transcript, reason):
    grade = check(cases["p1"], transcript)
    assert (grade.score, grade.reasons) == (0, [reason])
    assert grade.counts == {"hungry_seats": 5, "hungry_seats/unreadable": 5}
    assert rate(cases["p1"], transcript).score == 0


def test_the_rating_needs_no_party(booked):
    nobody = Case(id="nobody", turns=[])
    assert rate(nobody, booked("Sakura Ramen", "19:00")).score == 0.92
    assert rate(nobody, booked("Olive & Thyme", "19:00")).score < Dinner.rating.threshold


def test_the_plugin_and_its_checker_load_without_adk():
    code = "import sys, evalkit_worlds.dinner; sys.exit('google.adk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
