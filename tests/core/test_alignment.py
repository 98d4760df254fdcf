from itertools import combinations, permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit import ExpectedCall, ToolCall
from evalkit.core.alignment import CallRule, align

MODES = ("EXACT", "IN_ORDER", "ANY_ORDER")


def line_up(expected, actual, match="IN_ORDER", **rule):
    return align(expected, actual, CallRule(match=match, **rule))


def want(name, **args):
    return ExpectedCall(name=name, args=args)


def did(name, **args):
    return ToolCall(name=name, args=args)


def passes(*args, **options):
    return not any(row.fails for row in line_up(*args, **options))


def lines(*args, **options):
    return [str(row) for row in line_up(*args, **options)]


@pytest.mark.parametrize(
    ("actual", "expected", "verdicts"),
    [
        (
            [did("my_balance"), did("my_transactions", limit=2)],
            [want("my_transactions", limit=2)],
            [False, True, True],
        ),
        ([did("A"), did("B"), did("C")], [want("C"), want("A")], [False, False, True]),
        (
            [did("transfer_funds", to_iban="FR76", amount=650)],
            [want("transfer_funds", amount=650)],
            [True, True, True],
        ),
        ([did("f", a=1), did("f", a=2)], [want("f"), want("f", a=1)], [False, False, True]),
        ([did("f")], [want("f"), want("f")], [False, False, False]),
        ([did("f")], [], [False, True, True]),
        ([did("f")], None, [True, True, True]),
    ],
)
def test_the_three_modes(actual, expected, verdicts):
    assert [passes(expected, actual, mode) for mode in MODES] == verdicts


@pytest.mark.parametrize(
    ("expected", "actual", "equal"),
    [
        ({"a": 650}, {"a": 650.0}, True),
        ({"a": True}, {"a": 1}, False),
        ({"a": 0}, {"a": False}, False),
        ({"a": None}, {}, False),
        ({"a": None}, {"a": None}, True),
        ({"a": "2"}, {"a": 2}, False),
        ({"a": [{"b": 1}]}, {"a": [{"b": 1.0}]}, True),
        ({"a": [{"b": 1}]}, {"a": [{"b": True}]}, False),
        ({"a": {"b": 1}}, {"a": {"b": 1, "c": 2}}, False),
    ],
)
def test_values_are_compared_as_json(expected, actual, equal):
    assert passes([want("f", **expected)], [did("f", **actual)]) == equal


def test_argument_rules_hold_for_the_run_or_for_one_tool():
    calls = [want("f", a=1), want("g", a=1)], [did("f", a=1, b=2), did("g", a=9)]
    assert not passes(*calls)
    assert passes(*calls, args="ignore")
    assert passes(*calls, tool_args={"g": "ignore"})
    assert not passes(*calls, args="exact", tool_args={"g": "ignore"})


def test_rows_follow_the_calls_and_name_what_differs():
    expected = [want("a"), want("b", x=1), want("c", limit=2, city="Évry")]
    actual = [did("a"), did("z"), did("c", limit=5), did("pay", amount=9)]
    assert lines(expected, actual, forbidden={"pay"}) == [
        "Matched: a()",
        "Surplus: z()",
        "Missing: b(x=1)",
        'Differs: c(limit=5) where limit is 5, expected 2; city is absent, expected "Évry"',
        "Forbidden: pay(amount=9)",
    ]


def test_an_expected_call_in_the_wrong_place_is_not_a_forbidden_one():
    rows = line_up([want("pay"), want("a")], [did("a"), did("pay")], forbidden={"pay"})
    assert [row.kind for row in rows] == ["matched", "out of order"]
    assert not any(row.forbidden for row in rows)


def test_nested_calls_match_on_request_but_are_always_forbidden():
    inner = [ToolCall(name="f", nested=True)]
    assert lines([want("f")], inner) == ["Missing: f()"]
    assert lines([want("f")], inner, nested=True) == ["Matched: f()"]
    assert lines([], inner, "EXACT") == []
    assert lines([], inner, forbidden={"f"}) == ["Forbidden: f()"]


def brute_force(expected, actual, mode, rule, forbidden):
    def fit(wanted, made):
        wants, has = ({(k, repr(v)) for k, v in call.args.items()} for call in (wanted, made))
        agree = {"subset": wants <= has, "exact": wants == has, "ignore": True}
        return wanted.name == made.name and agree[rule]

    if mode == "EXACT" and len(expected) != len(actual):
        return False
    choose = permutations if mode == "ANY_ORDER" else combinations
    return any(
        all(fit(wanted, actual[j]) for wanted, j in zip(expected, picked, strict=True))
        and all(j in picked for j, call in enumerate(actual) if call.name in forbidden)
        for picked in choose(range(len(actual)), len(expected))
    )


def calls(kind, most):
    args = st.dictionaries(st.sampled_from("ab"), st.sampled_from([1, True, None]))
    return st.lists(st.builds(kind, name=st.sampled_from("fffg"), args=args), max_size=most)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(calls(ExpectedCall, 4), calls(ToolCall, 6), st.sampled_from(["", "f", "g"]))
def test_the_matcher_agrees_with_brute_force(expected, actual, forbidden):
    for mode in MODES:
        for rule in ("subset", "exact", "ignore"):
            rows = line_up(expected, actual, mode, args=rule, forbidden=set(forbidden))
            passed = not any(row.fails for row in rows)
            assert passed == brute_force(expected, actual, mode, rule, set(forbidden))
            assert [id(row.actual) for row in rows if row.actual] == list(map(id, actual))
            shown = [id(row.expected) for row in rows if row.expected]
            assert sorted(shown) == sorted(map(id, expected))


@settings(derandomize=True, deadline=None)
@given(st.data(), calls(ToolCall, 8))
def test_loosened_and_shuffled_calls_always_match_in_any_order(data, actual):
    expected = [
        want(call.name, **{k: v for k, v in call.args.items() if data.draw(st.booleans())})
        for call in data.draw(st.permutations(actual))
    ]
    assert passes(expected, actual, "ANY_ORDER")
