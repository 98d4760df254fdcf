import pytest

from evalkit import Case, Turn
from evalkit.stats.copies import find_copies
from evalkit.stats.summary import summarise, wilson
from support.attempts import side


def case(name, *said, **fields):
    turns = [Turn(user=each) if isinstance(each, str) else each for each in said]
    return Case(id=name, turns=turns, **fields)


def attached(text, data):
    return Turn(user=text, parts=[{"text": text}, {"inline_data": {"data": data}}])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Where is my order?", "  where IS my\norder"),
        ("Where's my e-mail?", "Where\u2019s my email\u200b!!"),
        ("Order #12, please.", "order 12 please"),
        ("order-12", "order 12"),
        ("caf\u00e9", "cafe\u0301"),
        ("注文はどこですか？", "注文はどこですか"),
        (attached("Read this.", "AA=="), attached("read this", "AA==")),
        (Turn(user="Hi", reference="Hello"), Turn(user="Hi", reference="Good day")),
    ],
)
def test_copies(one, other):
    assert find_copies([case("a", one), case("b", other)]) == {"b": "a"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Refund 1.50", "Refund 150"),
        ("Refund .5", "Refund 5"),
        ("Add -5", "Add 5"),
        ("Take off 5%", "Take off 5"),
        ("Send $5", "Send €5"),
        ("6 / 3", "6 * 3"),
        ("Seats 1 2", "Seats 12"),
        ("दिन", "दान"),
        (attached("Read this.", "AA=="), attached("Read this.", "AQ==")),
    ],
)
def test_other_questions(one, other):
    assert find_copies([case("a", one), case("b", other)]) == {}


@pytest.mark.parametrize(
    "fields",
    [
        {"state": {"tier": "gold"}},
        {"events": [{"author": "user"}]},
        {"tools": {"refund": [{"raises": "declined"}]}},
        {"artifacts": {"bill.pdf": {"path": "bill.pdf", "sha256": "0a"}}},
        {"confirm": "reject"},
        {"scenario": {"starting_prompt": "Hi"}},
    ],
)
def test_the_same_words_in_another_setting_are_another_case(fields):
    cases = [case("a", "Hi"), case("b", "Hi", **fields), case("c", "hi!", **fields)]
    assert find_copies(cases) == {"c": "b"}


def test_an_exams_figures_count_copies_once():
    summary = summarise(side("+++--", asks=dict.fromkeys(range(4), "Hi")))
    assert (summary.graded_cases, summary.folded, summary.counts["passed"]) == (2, 3, 3)
    assert summary.pass_rate == summary.score == summary.pass_hat_k[1] == 0.375
    assert summary.interval == summary.judges["checker"].interval == wilson(0.75, 2)
