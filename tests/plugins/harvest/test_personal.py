import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from phonenumbers import PhoneNumberFormat, PhoneNumberType, example_number_for_type, format_number
from stdnum import luhn

from evalkit._util.pii.phones import REGIONS
from evalkit._util.pii.pseudonyms import SECRET, compact, passes_mod_97
from evalkit._util.pii.replace import masked, replaced
from evalkit_worlds.bank.money import ibans

PERSONAL = {
    "email": ["zoe@orange.fr", "Zoé.Martin+bank@mail.société.co.uk"],
    "iban": [
        "FR76 3000 6000 0112 3456 7890 189",
        "FR76\u00a09999\u00a08888\u00a07777\u00a06666\u00a05555\u00a0044",
        "fr1420041010050500013m02606",
        "GB82 WEST 1234 5698 7654 32",
        "NO9386011117947",
        "FR76 3000 6000 0112 3456",
    ],
    "card": ["4111111111111111", "5555-5555-5555-4444", "3782 822463 10005", "4970 1234 5678 9012"],
    "phone": [
        "06 12 34 56 78",
        "06.12.34.56.78",
        "0612345678",
        "+33 6 12 34 56 78",
        "+33 (0)6 12 34 56 78",
        "0033 6 12 34 56 78",
        "+14155552671",
        "(415) 555-2671",
        "415-555-2671",
        "020 7946 0958",
        "+44 7700 900123",
        "079 123 45 67",
    ],
}
EVERY = [(kind, value) for kind, values in PERSONAL.items() for value in values]
SENTENCES = ["{}", "Use {}.", "({}), 30 € at 19:30", "le 01/10/2026 {} merci", '{{"to": "{}"}}']


def digits(size):
    return st.text("0123456789", min_size=size, max_size=size)


@pytest.mark.parametrize(("kind", "value"), EVERY)
@pytest.mark.oldest_adk
def test_it_is_replaced_and_nothing_around_it(kind, value):
    stand_in = replaced(value)
    assert compact(stand_in) != compact(value)
    if kind != "email":
        assert re.sub(r"\w", "x", stand_in) == re.sub(r"\w", "x", value)
    for sentence in SENTENCES:
        assert replaced(sentence.format(value)) == sentence.format(stand_in)
        assert masked(sentence.format(stand_in)) == sentence.format(f"<{kind}>")


@pytest.mark.parametrize(
    "text",
    [
        "1 250 000,00 € or +1 250 000 000 € or $1234567890.12",
        "+12345678.90",
        "2026-10-01 08:00:00.123456, 01.02.2026 10.30, 05-06-2026 1230",
        "08.30-09.45, 07:00 09:30 10:15",
        "at 1790841600 or 1790841600500 or 1790841600500004",
        "C-1001, ORD-0612345678, order 0612345678, invoice #4111111111111111",
        "be123456-4111-4111-8111-061234567890 be12f4a9d0c37e58",
        "192.168.100.200, v1.20.3, 48.856614, 0.0612345678",
        "de 12 euros pour mon voisin, @zoe, 3@4",
    ],
)
def test_what_is_left_alone(text):
    assert replaced(text) == text


@pytest.mark.parametrize(
    ("kind", "sentence", "value"),
    [
        ("card", "card {},12/27", "4111111111111111"),
        ("card", "{}:12:27:123", "5555555555554444"),
        ("card", "visa{}exp1227", "4111111111111111"),
        ("card", "pay with {}.0", "4111111111111111"),
        ("card", "use {} please", "4111 - 1111 - 1111 - 1111"),
        ("card", "use {} please", "4111\u20131111\u20131111\u20131111"),
        ("card", "use {} please", "3782 8224 6310 005"),
        ("card", "my Visa is {}", "4222222222222"),
        ("card", "charge my account {}", "4111111111111111"),
        ("card", "for this order: {}", "4111 1111 1111 1111"),
        ("phone", "Tel. {}x12", "415-555-2671"),
        ("phone", "{}ext. 4", "+14155552671"),
        ("phone", "Ann,{},12 Main St", "415-555-2671"),
        ("phone", "my number is {}", "6175552671"),
        ("phone", "you can reach me at {} 24 hours a day", "6175552671"),
        ("phone", "text {}", "16175552671"),
        ("phone", "ring her on {}", "98765 43210"),
        ("phone", "our number: {}", "612 34 56 78"),
        ("phone", "About my order: {} is my cell", "6175552671"),
        ("phone", "phone {}", "555-2671"),
        ("phone", "or (11) {}", "91234-5678"),
        ("phone", "or {}", "+49 (0) 30 / 901820"),
        ("phone", "Where is my order? {}", "415-555-2671"),
        ("phone", "mi teléfono es {}", "612345678"),
        ("phone", "mi móvil es el {}", "612345678"),
        ("phone", "Llámame al {}", "612345678"),
        ("phone", "o meu telemóvel é {}", "912345678"),
        ("phone", "Meine Telefonnummer lautet {}", "9018204"),
        ("phone", "il mio cellulare è {}", "3123456789"),
        ("phone", "mijn telefoonnummer is {}", "612345678"),
        ("phone", "Where is my package? {}", "0612345678"),
        ("card", "mi tarjeta es {}", "4222222222222"),
        ("email", "write to '{}'", "john.o'brien@example.org"),
        ("email", "b'{}'", "zoe@orange.fr"),
    ],
)
def test_it_is_found_among_other_words(kind, sentence, value):
    real, hidden = sentence.format(value), sentence.format(f"<{kind}>")
    assert compact(value) not in compact(replaced(real))
    assert masked(real) == masked(replaced(real)) == hidden


@pytest.mark.parametrize(
    "text",
    [
        "Orders 0412345678 and 0412345679 are late",
        "invoices " + "0412345678, " * 20 + "or 0412345671",
        "My package 0412345678",
        "pedido 0412345678, factura número 0412345679",
        "Meine Bestellnummer ist 0412345678, Rechnungsnummer 0412345679",
        "il mio ordine 0412345678, mijn pakket 0412345679, a fatura 0412345670",
        "the phone is 12999.99, headphones 1234567",
        "my account number is 0123456789",
        "0412345678 is my order number",
        "order no. 041 234 5678, booking ref. 415-555-2671",
        "tracking number 4000 1234 5678 9012",
        "ORD-2026-0612345678 at /orders/0412345678",
        "the meter number is 6175552671",
        "my number is 1000000001",
        "call 20261001",
        "in 2021 2022 2023 2024",
        "a loss of (1 250 000) or (1250000.00)",
        "clone git@github.com:org/repo.git for logo@2x.png",
    ],
)
def test_other_numbers_stay(text):
    assert replaced(text) == text


@pytest.mark.parametrize("region", REGIONS)
@pytest.mark.parametrize("kind", [PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE])
def test_each_region_as_people_write_it(region, kind):
    number = example_number_for_type(region, kind)
    for form in (PhoneNumberFormat.NATIONAL, PhoneNumberFormat.INTERNATIONAL):
        written = format_number(number, form)
        assert compact(written)[-7:] not in compact(replaced(f"My number is {written}."))
        order = f"My order number is {compact(written)}."
        assert replaced(order) == order


def test_keys_and_nearby_words_tell_what_bare_digits_are():
    real = {
        "note": "or 4155552671",
        "phoneNumber": 4155552671,
        "said": "My phone number is 9876543210",
        "user_id": "0698765432",
    }
    plain = {"order_id": "0611223344", "cents": 4155552600, "at": 1790841600.5, "on": True}
    new = replaced(real | plain)
    assert all(new[key] != value for key, value in real.items())
    assert new["note"] == f"or {new['phoneNumber']}" and isinstance(new["phoneNumber"], int)
    assert {key: new[key] for key in plain} == plain
    assert list(replaced({"zoe@orange.fr": 1})) == [replaced("ZOE@orange.fr")]


def test_stand_ins_never_change_but_for_a_secret(monkeypatch):
    assert replaced("zoe@orange.fr, 0612345678") == "person.86d686@example.com, 0642533863"
    before = replaced("zoe@orange.fr")
    monkeypatch.setenv(SECRET, "ours alone")
    assert replaced("zoe@orange.fr") != before


@given(st.sampled_from([("FR", 27), ("DE", 22), ("BE", 16), ("MT", 31)]), digits(29), st.booleans())
def test_an_iban_stays_one_to_the_bank(country, figures, valid):
    code, length = country
    options = (f"{code}{check:02}{figures[: length - 4]}" for check in range(2, 99))
    real = next(each for each in options if passes_mod_97(each) == valid)
    spaced = " ".join(re.findall(".{1,4}", real))
    said, argument = replaced([f"Send 20 euros to {spaced} 30 times", real])
    assert ibans(said) == [argument] != [real]
    assert said.endswith(" 30 times")
    assert (argument[:2], len(argument), passes_mod_97(argument)) == (code, length, valid)


@given(digits(15))
def test_a_card_keeps_its_checksum(figures):
    real = f"4{figures}"
    spaced, bare = replaced([" ".join(re.findall("....", real)), real])
    assert compact(spaced) == bare != real
    assert luhn.is_valid(bare) == luhn.is_valid(real)


@given(digits(8))
def test_a_phone_number_is_one_number_in_all_its_forms(tail):
    pairs = " ".join(re.findall("..", tail))
    forms = replaced([f"06 {pairs}", f"+33 6 {pairs}", f"06{tail}", f"+336{tail}"])
    [new] = {compact(each)[-8:] for each in forms}
    assert new != tail


@given(st.datetimes(), st.integers(0, 10**12), st.uuids())
def test_times_amounts_and_ids_are_never_mangled(moment, cents, uuid):
    english = f"{cents / 100:,.2f}"
    french = english.replace(",", " ").replace(".", ",")
    times = [moment.isoformat(), f"{moment:%d/%m/%Y %H:%M}", f"{moment:%d.%m.%Y %H.%M}"]
    data = [*times, f"${english}", f"+{french} €", f"{cents / 100:.2f}", cents, str(uuid), uuid.hex]
    assert replaced(data) == data


@given(st.text(st.sampled_from("0123456789 +-.()@FRfré٣²ß\u00a0\0\n"), max_size=60) | st.text())
def test_any_text_keeps_its_length_but_for_addresses(text):
    assert len(replaced(text)) == len(text) or "@example.com" in replaced(text)
