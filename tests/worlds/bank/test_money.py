import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit_worlds.bank.money import amounts, ibans, to_cents, to_euros, written

RENT = "FR76 1111 2222 3333 4444 5555 066"
seeded = settings(derandomize=True, deadline=None, max_examples=100)
sums = st.integers(0, 10**11)


@pytest.mark.parametrize(
    ("text", "cents"),
    [
        ("1 250,40 €", [1250_40]),
        ("€1,250.40.", [1250_40]),
        ("**1\u202f250,40**\u00a0€", [1250_40]),
        ("EUR 1,250 or 1.250 euros", [1250_00, 1250_00]),
        ("The balance is 1250.40", [1250_40]),
        ("1250.4 EUR", [1250_40]),
        ("12€50", [12_50]),
        ("-54,90 € 12 octobre", [54_90]),
        ("12 October 2026 €54.90", [54_90]),
        ("2026-10-12 650,00 €", [650_00]),
        ("le 12/10 650 €", [650_00]),
        (f"{RENT} 650 €", [650_00]),
        ("€5, €6 and 7 €, 8 €", [5_00, 6_00, 7_00, 8_00]),
        ("2 transactions on 12.10.2026 at 14:30 for C-1001 in 3 European shops", []),
    ],
)
def test_amounts_as_people_write_them(text, cents):
    assert amounts(text) == cents


@seeded
@given(
    cents=sums,
    marks=st.sampled_from([" ,", "\u00a0,", "\u202f,", ".,", ",.", "'.", ("", ","), ("", ".")]),
    shape=st.sampled_from(["{} €", "{}€", "€{}", "€ {}", "EUR {}", "{} euros", "-{} €", "{}"]),
    sentence=st.sampled_from(["{}", "Solde : {}.", "({}), on 2026-10-12", RENT + " {}"]),
)
def test_every_notation_reads_the_same(cents, marks, shape, sentence):
    gap, point = marks
    figure = f"{cents // 100:,}".replace(",", gap) + f"{point}{cents % 100:02}"
    assert amounts(sentence.format(shape.format(figure))) == [cents]


@seeded
@given(
    st.lists(sums, max_size=5), st.sampled_from(["fr", "en"]), st.sampled_from([" ", ", ", "\n"])
)
def test_neighbouring_amounts_stay_apart(cents, language, between):
    assert amounts(between.join(written(each, language) for each in cents)) == cents


@seeded
@given(st.text("0123456789 ,.€-/eurFR\n²٣") | st.text())
def test_any_text_can_be_read(text):
    assert all(cents >= 0 for cents in amounts(text))


@seeded
@given(sums)
def test_arguments_are_exact(cents):
    assert to_cents(cents / 100) == to_cents(to_euros(cents)) == cents


@pytest.mark.parametrize("value", [True, None, "lots", [5], 0.001, float("nan"), 1e300, "1e-999"])
def test_what_is_not_an_amount(value):
    assert to_cents(value) is None


def test_an_iban_ends_where_its_country_says():
    text = f"{RENT.lower()} pour 650 €, puis BE12 3456 7890 1234 merci"
    assert ibans(text) == [RENT.replace(" ", ""), "BE12345678901234"]
    assert ibans(RENT[:-1]) == ibans(RENT + "7") == ibans("de 12 euros pour mon voisin") == []
