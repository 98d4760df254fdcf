"""Rewording keeps names, ids and amounts, letter for letter."""

from random import Random

import pytest

from evalkit.tasks.probe.rewording import add_remark, add_typos, keeps_values

PLAIN = ["please", "cancel", "the", "order", "quickly", "bitte", "opérations", "and", "today"]
KEPT = [
    *("Walden", "McAllister", "O'Brien", "Zoë", "smith", "A1-77x", "#W2378156", "order_id"),
    *("FR76 3000 4000", "$1,250.40", "12,5 euros", "-3", "15%", "fifty", "thirteen"),
    *(
        "ann@example.org",
        "example.org",
        "2030-03-04",
        '"war and peace"',
        "docs/readme",
        "東京駅前通",
    ),
]
VALUES = {"smith"}


def test_typos_and_remarks_change_the_text_and_keep_its_values():
    for seed in range(300):
        rng = Random(seed)
        kept = rng.sample(KEPT, rng.randint(1, 5))
        pieces = [*kept, *rng.choices(PLAIN, k=rng.randint(0, 6)), "cancel"]
        rng.shuffle(pieces)
        text = "Now " + "".join(each + rng.choice([", ", ". ", "\n", "? "]) for each in pieces)
        typed, remarked = add_typos(text, VALUES, rng), add_remark(text, rng)

        assert typed != text and sorted(typed) == sorted(text), text
        assert all(typed.find(each) == text.find(each) for each in kept), typed
        assert remarked.startswith(f"{text}\n") and not any(map(str.isdigit, remarked[len(text) :]))


def test_a_paraphrase_that_alters_any_value_is_refused():
    for seed in range(300):
        one, other, third = Random(seed).sample(KEPT[:-1], 3)
        old = f"Please send {one} to {other} today."

        assert keeps_values(old, f"Could you get {one} over to {other}, today?", VALUES), old
        assert not keeps_values(old, f"Could you get {one} over to {third}?", VALUES), old
        assert not keeps_values(old, f"Could you get {one} over there?", VALUES), old


@pytest.mark.parametrize(
    "new", ["Move 20 to 10.", "Move 10 to 20, 3 times.", "Move 10 to 200.", ""]
)
def test_so_is_one_that_swaps_or_adds_a_number(new):
    assert not keeps_values("Send 10 to 20.", new, ())
