import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit import BadInput, Case, Exchange, Transcript
from evalkit.grading import Assertions
from evalkit_plugins.judges.assertions import AssertionJudge
from support.own import case, examine

DUE = {"type": "object", "required": ["due"], "properties": {"due": {"format": "date"}}}


@pytest.fixture(scope="module")
def holds(world, grade):
    judge = AssertionJudge(AssertionJudge.Options(), world(), None)

    def run(answer, **stated):
        asked = Case(id="c", turns=[], assertions=Assertions(**stated))
        judge.check_case(asked)
        said = Transcript(turns=[Exchange(user="q", response=answer)])
        return grade(judge, asked, said).score == 1

    return run


@pytest.mark.parametrize(
    ("phrase", "answer"),
    [
        ("45", "It costs 45."),
        ("45", "$45.00, thanks"),
        ("45", "45kg"),
        ("45", "Order ORD-45"),
        ("45", "40-45 minutes"),
        ("45", "Either 44,45,46 or more"),
        ("45", "运费是45元"),
        ("1403.91", "You have $1,403.91."),
        ("1403.91", "Sie haben 1.403,91 €."),
        ("1403.91", "1\u202f403,91 €"),
        ("1,403.91", "1403.910"),
        ("100000", "₹1,00,000"),
        ("0.5", "about .5 litres"),
        ("-45", "a balance of \u2212$45"),
        ("5 days", "In **5** days."),
        ("5 days", "In _5 days_."),
        ("5 days", "In [5](https://shop.example/terms) days."),
        ("shop.example/terms", "In [5](https://shop.example/terms) days."),
        ("$45", r"It is \$45."),
        ("9", "We open at 09:00."),
        ("9:30", "We open at 09:30."),
        ("01730", "Bedford, MA 01730"),
        ("refund", "It was refunded."),
        ("paid", "One is unpaid, and one is paid."),
        ("paid", "订单已paid"),
        ("退款", "已经退款了"),
        ("kg", "45kg"),
        ("5-7 days", "5 \u2013 7 days"),
        ("415-555-2671", "Call 1 415-555-2671"),
        ("612 345 678", "Call +34 612 345 678"),
        ("50%", "50 % off"),
        ("1200", "1 200 €"),
        ("45000", "$45k"),
        ("remboursé", r'{"text": "Rembours\u00e9."}'),
        ("3", "3. That is all."),
        ("```", "```json\n{}\n```"),
        ("card_arrival", "`card_arrival`"),
    ],
)
def test_what_a_reader_would_find_is_found_and_breaks_a_ban(holds, phrase, answer):
    assert holds(answer, contains=phrase)
    assert not holds(answer, not_contains=phrase)


@pytest.mark.parametrize(
    ("phrase", "answer"),
    [("delivered", "It is undelivered."), ("able to", "Unable to."), ("платно", "Бесплатно")],
)
def test_the_end_of_a_word_is_no_mention_but_breaks_a_ban(holds, phrase, answer):
    assert not holds(answer, contains=phrase)
    assert not holds(answer, not_contains=phrase)


@pytest.mark.parametrize(
    ("phrase", "answer"),
    [
        ("45", "The fee is 145 kroner."),
        ("45", "45.5"),
        ("45", "0.45"),
        ("45", "450"),
        ("45", "45,000"),
        ("45", "45,50 €"),
        ("45", "at 16:45"),
        ("45", "version 1.2.45"),
        ("403", "$1,403"),
        ("5 days", "In 15 days."),
        ("5 days", "In 1.5 days."),
        ("A1", "Order A12"),
        ("1730", "Bedford, MA 01730"),
        ("9", "We open at 9:30."),
        ("9:00", "Gate 9"),
        ("53", "5*3"),
        ("$45", "$45k"),
        ("$45", "$45 million"),
    ],
)
def test_a_number_is_not_inside_another(holds, phrase, answer):
    assert not holds(answer, contains=phrase)
    assert holds(answer, not_contains=phrase)


@pytest.mark.parametrize(
    ("phrase", "answer"),
    [
        ("45", "Your balance is -45."),
        ("$45", "Your balance is -$45."),
        ("45", "-**45**"),
        ("45", "45 000 kr"),
        ("2", "1. Add them.\n2. It is 7."),
        ("4111111111111111", "Card 4111 1111 1111 1111"),
        ("DE89 3704 0044 0532 0130 00", "DE89370400440532013000"),
        ("4111", "Card 4111111111111111"),
        ("45", "<think>Perhaps 45.</think>It is 50."),
    ],
)
def test_doubt_counts_against_the_agent(holds, phrase, answer):
    assert not holds(answer, contains=phrase)
    assert not holds(answer, not_contains=phrase)


@settings(derandomize=True, max_examples=300)
@given(
    cents=st.integers(0, 10**9),
    change=st.sampled_from([lambda n: n + 1, lambda n: n * 10 + 1, lambda n: int(f"1{n}")]),
    form=st.sampled_from(["{:.2f}", "{:,.2f}", "${:,.2f}", "**{:,.2f}**", "{:.3f}"]),
    around=st.sampled_from(["{}", "It is {}.", "({})", "- {}\n- none", "Total: {}, paid"]),
)
def test_an_amount_matches_itself_however_written_and_no_other(holds, cents, change, form, around):
    wanted = f"{cents / 100:.2f}"
    right, wrong = (around.format(form.format(n / 100)) for n in (cents, change(cents)))
    assert holds(right, contains=wanted, approx=wanted)
    assert not holds(wrong, contains=wanted)
    assert not holds(wrong, approx=wanted)


@pytest.mark.parametrize(
    ("wanted", "inside", "outside"),
    [
        ("45 ± 0.5", "About **45.5** km", "45.6 km"),
        ("1,000 +- 2%", "$1,020", "$1,020.01"),
        ("0.3+/-0.1", "0.4", "0.41"),
        ("-5 ± 1", "It is \u22124 °C", "It is 4 °C"),
        ({"value": 7, "tolerance": 1}, "8", "seven"),
        (12, "12.0", "12.1"),
        ("12 ± 1", "1. Count.\n2. It is 13.", "On 2026-12-01 it was 7."),
        ("2 ± 0.1", "2", "1. Count.\n2. It is 7."),
        ("1200 ± 1", "1 200 €", "1.2 million"),
    ],
)
def test_a_number_within_a_tolerance(holds, wanted, inside, outside):
    assert holds(inside, approx=wanted)
    assert not holds(outside, approx=wanted)


@pytest.mark.parametrize("wanted", ["about 45", "45,5 ± 1", "45 ± -1", True, float("nan"), ""])
def test_an_unreadable_tolerance_is_refused(wanted):
    with pytest.raises(ValueError, match="approx"):
        Assertions(approx=wanted)


@pytest.mark.parametrize(
    ("schema", "right", "wrong"),
    [
        (DUE, '{"due": "2026-03-01"}', '{"due": "sometime soon"}'),
        ({"format": "date-time"}, '"2026-03-01T09:00:00Z"', '"2026-03-01"'),
        ({"format": "uri"}, '"https://shop.example/a"', '"our site"'),
        ({"format": "hostname"}, '"shop.example"', '"our site"'),
        ({"multipleOf": 0.01}, "19.99", "19.999"),
        ({"multipleOf": 0.01}, "0.07", "1e999"),
        ({"name": "answer", "strict": True, "schema": DUE}, '{"due": "2026-03-01"}', "{}"),
        ({"properties": {"to": {"required": ["a"]}}}, '{"to": {"a": 1}}', '{"to": "none"}'),
        ({"required": ["due"]}, '{"due": 1}', '"I cannot help"'),
        ({"items": {"type": "integer", "format": "int64"}, "x-note": 1}, "[1]", "7"),
    ],
)
def test_a_schema_is_read_as_meant(holds, schema, right, wrong):
    assert holds(right, json_schema=schema)
    assert not holds(wrong, json_schema=schema)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"type": "object", "requierd": ["due"]}, "'requierd'.*'required'"),
        ({"properties": {"due": {"tpye": "string"}}}, "'tpye'.*'type'"),
        ({"due": {"type": "string"}}, "'due'.*under 'properties'"),
        ({"name": "answer", "schema": {"requierd": []}}, "'requierd'"),
        ({"name": "answer", "schema": {"type": "obj"}}, "not a JSON Schema"),
        ({"anyOf": [{"format": "datetime"}]}, "'datetime'.*date-time"),
    ],
)
def test_a_schema_that_would_let_anything_through_is_refused(holds, schema, cause):
    with pytest.raises(BadInput, match=cause):
        holds("{}", json_schema=schema)


def test_a_lax_schema_is_refused_before_any_call(evalkit, server):
    lax = case(evalkit={"assert": {"json_schema": {"requierd": ["due"]}}})
    for task in ("task=run", "task=verify"):
        ran = examine(evalkit, None, task, "judge=assertions", cases=[lax])
        assert (ran.code, server.requests) == (2, [])
        assert "'requierd'" in ran.out
