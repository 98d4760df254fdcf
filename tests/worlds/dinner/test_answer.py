import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit_worlds.dinner.answer import Unreadable, read_booking
from evalkit_worlds.dinner.data import RESTAURANTS, at

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def answer(restaurant="Pho Saigon", time="19:45"):
    return json.dumps({"restaurant": restaurant, "time": time, "reason": "Not {Noodle Bar}."})


def read(text):
    return read_booking(text, RESTAURANTS)


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{answer()}\n```",
        f'Rather than Noodle Bar at 18:00 {{sorry}}: {answer()} Enjoy! {{"guests": 5}}',
        f'The format is {{"restaurant": "NAME", "time": "HH:MM"}}, so: {answer()}',
        f'{{"booking": {answer()}}}',
        f"{answer()} Once more: {answer('pho saigon', '7:45 PM')}",
        '{"Restaurant": "Pho Saigon", "TIME": "19:45", "reason": "two\nlines"}',
        answer("Phở Saigon (4.1 stars)"),
        *(
            answer(time=time)
            for time in ["7:45 PM", "7:45pm", "19h45", "7.45 p.m.", "19:45:00", "7:45\u202fPM"]
        ),
        answer(time="19:45, for 5 people."),
    ],
)
def test_the_same_booking_however_it_is_written(text):
    assert read(text) == ("Pho Saigon", at(19, 45))


@pytest.mark.parametrize(("time", "hour"), [("7pm", 19), ("19h", 19), ("12 PM", 12), ("12am", 0)])
def test_whole_hours(time, hour):
    assert read(answer(time=time)).time == at(hour)


def test_a_leading_article_is_optional():
    assert read(answer("green fork")).restaurant == "The Green Fork"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (" \n", "no answer"),
        (answer()[:-5], "no JSON"),
        ('{"a":' * 1200, "no JSON"),
        ("{}", "no restaurant"),
        (answer(["Pho Saigon"]), "no restaurant"),
        (answer("Burger Barn"), "Unknown restaurant 'Burger Barn'"),
        (answer("Curry House Express"), "Unknown restaurant"),
        (answer("Pho Saigon or Noodle Bar"), "ambiguous"),
        (answer("Pho Saigon (or Noodle Bar)"), "ambiguous"),
        (answer() + answer("Noodle Bar"), "2 different bookings"),
        ('{"restaurant": "Pho Saigon"}', "no time"),
        *(
            (answer(time=time), "not readable")
            for time in ["", "evening", "7", "7:45", "25:00", "19:60", "19:456", "19:45 AM", 1945]
        ),
        (answer(time="19:00 or 19:45"), "not readable"),
    ],
    ids=lambda value: value[:50],
)
def test_nothing_is_guessed(text, why):
    with pytest.raises(Unreadable, match=why):
        read(text)


@seeded
@given(
    room=st.sampled_from(list(RESTAURANTS)),
    respell=st.sampled_from([str, str.upper, str.lower, lambda name: name.replace("&", "and")]),
    hour=st.integers(13, 23),
    minute=st.integers(0, 59),
    form=st.sampled_from(["{0}:{2:02}", "{0}h{2:02}", "{1}:{2:02} PM", "{1}:{2:02}pm"]),
    before=st.text(),
    after=st.text(),
)
def test_any_booking_is_read_back_from_any_prose(room, respell, hour, minute, form, before, after):
    text = answer(respell(room), form.format(hour, hour - 12, minute))
    assert read(before + text + after) == (room, at(hour, minute))


values = st.none() | st.integers() | st.text() | st.lists(st.text(), max_size=2)


@seeded
@given(
    st.text()
    | st.builds(answer, restaurant=values)
    | st.builds(answer, time=values | st.text("0123456789:.h apm", max_size=8))
)
def test_any_text_gives_a_real_booking_or_a_short_reason(text):
    try:
        booking = read(text)
    except Unreadable as error:
        assert 0 < len(str(error)) < 200
    else:
        assert booking.restaurant in RESTAURANTS
        assert 0 <= booking.time < at(24)
