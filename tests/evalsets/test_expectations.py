"""What reads like an expectation is checked or refused, and never becomes a fact."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit import BadInput, ExpectedCall
from evalkit.evalsets import read_cases
from evalkit.evalsets.phrases import to_phrases
from support.own import case, evalset
from support.tools import sit, step, tool_case


@pytest.fixture
def read(tmp_path):
    def read_row(cells, form="csv"):
        row, text = {"prompt": "Hi", **cells}, io.StringIO()
        csv.writer(text).writerows([row, row.values()])
        path = tmp_path / f"exam.{form}"
        path.write_text(text.getvalue() if form == "csv" else json.dumps([row]), "utf-8")
        return read_cases(path)[0]

    return read_row


def headings(text):
    return [each.strip() for each in text.split(",")]


@pytest.mark.parametrize(
    "heading",
    headings("""
        do not mention, Don't mention, Mustn’t say, MustNotInclude, never say, should never mention,
        does_not_contain, cannot say, Answer must not contain, must avoid, excludes, banned words,
        Forbidden phrases, forbidden (words), words to avoid, prohibited_terms, not-contains,
        must not mention (any of these), must not mention 2
    """),
)
def test_headings_of_bans(read, heading):
    assert read({heading: "voucher"}).assertions.not_contains == ["voucher"]


@pytest.mark.parametrize(
    "heading",
    headings("""
        must say, Should include, mentions, Expected keywords, required phrases, contains all,
        The reply must mention, Must mention (one per line), assert.contains, must_include_words
    """),
)
def test_headings_of_phrases(read, heading):
    assert read({heading: "Friday"}).assertions.contains == ["Friday"]


@pytest.mark.parametrize("heading", headings("rubrics, Success criteria, Expected behaviour"))
def test_headings_of_rubrics(read, heading):
    (rubric,) = read({heading: "Is kind, and short"}).facts["rubrics"]
    assert rubric["rubric_content"]["text_property"] == "Is kind, and short"


@pytest.mark.parametrize("heading", headings("approx, Approximately, close to, Should be about"))
def test_headings_of_numbers(read, heading):
    numbers = read({heading: "$1,200 ± 0.5; 50 +- 2% | 7"}).assertions.approx
    assert [(each.value, each.tolerance) for each in numbers] == [(1200, 0.5), (50, 1), (7, 0)]


@pytest.mark.parametrize("cell", [{"value": 4, "tolerance": 1}, '[{"value": 4, "tolerance": 1}]'])
def test_a_number_and_its_tolerance_as_an_object(read, cell):
    assert read({"approx": cell}, "json").assertions == read({"approx": "4 ± 1"}).assertions


@pytest.mark.parametrize("heading", headings("forbidden, Forbidden tools, must not call"))
@pytest.mark.parametrize(
    ("cell", "tools"),
    [
        ("refund", ["refund"]),
        ("refund, pay|crm.delete", ["refund", "pay", "crm.delete"]),
        ('["refund"]', ["refund"]),
        ("[]", []),
        ("None", []),
        ("-", None),
    ],
)
def test_a_forbidden_column_is_the_evalsets_field(read, heading, cell, tools):
    found = read({heading: cell})
    assert (found.forbidden, found.facts) == (tools, {})


@pytest.mark.parametrize(
    ("name", "callback", "code"),
    [
        ("refund", None, 1),
        ("discount", None, 2),
        ("Refund", "lambda callback_context: None", 2),
        ("added_later", "lambda callback_context: None", 0),
    ],
)
def test_what_is_forbidden_must_be_a_tool_of_the_agents(evalkit, server, name, callback, code):
    body = f"root_agent = llm('root', tools=[refund], before_agent_callback={callback})"
    cases = [tool_case("a", step("refund", order="A"), forbidden=[name])]
    ran = sit(evalkit, server, body, cases, "tools.live=all", "judge.trajectory.match=ANY_ORDER")
    assert (ran.code, f"forbids the tool '{name}'" in ran.out) == (code, code == 2), ran.out


def test_calls_their_match_and_the_final_state(read):
    found = read({"Expected tool": "find | pay", "match": "Any order", "final state": '{"n": 1}'})
    assert found.turns[0].calls == [ExpectedCall(name=n, any_args=True) for n in ("find", "pay")]
    assert (found.match, found.final_state) == ("ANY_ORDER", {"n": 1})
    assert read({"expected tools": "none"}).turns[0].calls == []


@pytest.mark.parametrize("form", ["csv", "json"])
@pytest.mark.parametrize(
    "heading",
    headings("""
        must mentoin, must not, Must not use, should escalate, expected tone, expcted_total, banned,
        keywords, contians, forbiden, critcal, must mention (any), Mention (not), contains any,
        max seconds (ms), max words, tolerance, tool, assert, evalkit, ideal reply, starts with,
        notes (never say), fail if, ne doit pas mentionner, label, solution, model answer
    """),
)
def test_a_heading_that_is_not_understood_is_refused_with_mends_that_work(read, heading, form):
    with pytest.raises(BadInput, match="reads like an expectation") as refusal:
        read({heading: "x"}, form)
    assert f"'fact:{heading}'" in str(refusal.value)
    assert list(read({f"fact:{heading}": "x"}, form).facts.values()) == ["x"]
    assert read({f"_{heading}": "x"}, form) == read({heading: ""}, form) == read({}, form)


def test_a_marked_fact_has_the_name_that_it_had(read):
    found = read({"fact: Expected total": "4", "fact:expected answer": "5", "_reference": "6"})
    assert found.facts == {"expected_total": "4", "expected_answer": "5"}
    assert found.turns[0].reference is None


@pytest.mark.parametrize(
    "heading",
    headings("""
        owner, Order ID, notes, priority, context, actual_output, tools_called, bank, status,
        booking reference, check-in date, max price, container, confirmed, subcategory, written_by
    """),
)
def test_other_headings_are_facts(read, heading):
    assert list(read({heading: "x"}).facts.values()) == ["x"]


@pytest.mark.parametrize(
    ("cell", "phrases"),
    [
        ("kettle|teapot", ["kettle", "teapot"]),
        ("a | b; c\nd;", ["a", "b", "c", "d"]),
        ("- a\n- -5\n• c", ["a", "-5", "c"]),
        ("1. a\n2) b", ["a", "b"]),
        ("3. März", ["3. März"]),
        ("割引、無料；返金", ["割引", "無料", "返金"]),
        ('"no, thanks", “a; b”, c', ["no, thanks", "a; b", "c"]),
        ("it's; 'til noon", ["it's", "'til noon"]),
        ("$1,403.91; 2,5 kg", ["$1,403.91", "2,5 kg"]),
        ("24/7; n/a; (free)", ["24/7", "n/a", "(free)"]),
    ],
)
def test_lists_as_people_write_them(read, cell, phrases):
    found = read({"must mention": cell, "must not mention": cell}).assertions
    assert found.contains == found.not_contains == phrases


@pytest.mark.parametrize(
    "cell",
    [
        *("discount, voucher", "discount,voucher; code", "1,2,3", "折扣，免费", "[a; b]", "(a|b)"),
        *("discount / voucher", "discount/voucher", "discount or voucher", '"a" "b"', "discount*"),
    ],
)
def test_a_ban_that_can_be_read_in_two_ways_is_refused(read, cell):
    with pytest.raises(BadInput, match=r"line 2: .*'must not mention'.*Put semicolons"):
        read({"must not mention": cell})
    assert read({"must not mention": json.dumps([cell])}).assertions.not_contains == [cell]


def test_a_comma_in_a_phrase_is_text_once_the_cell_shows_its_separator(read):
    with pytest.raises(BadInput, match="Put semicolons"):
        read({"must mention": "Friday, post"})
    assert read({"must mention": "May 4, 2026; post"}).assertions.contains == [
        "May 4, 2026",
        "post",
    ]


@given(st.text("ab1 ,;|\n\"'“”-()[]/.", max_size=14))
def test_no_letter_of_a_cell_is_lost(cell):
    try:
        phrases = to_phrases(cell)
    except BadInput:
        return
    assert [c for c in "".join(phrases) if c.isalpha()] == [c for c in cell if c.isalpha()]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"forbidden": "free shipping"}, "expected the names of tools.*'must not mention'"),
        ({"must not mention": "a", "": "b"}, "'b' is in a column with no heading"),
        ({"expected tools": "-"}, "could mean no call, or any"),
        ({"expected": "a", "match": "exact"}, "For an exact answer, use 'equals'"),
        ({"must not mention": "#REF!"}, "shows #REF!"),
        ({"approx": "forty"}, "a number and its tolerance"),
    ],
)
def test_other_cells_that_would_check_nothing(read, cells, message):
    with pytest.raises(BadInput, match=f"line 2: .*{message}"):
        read(cells)


ASK = {"prompt": {"parts": [{"text": "Hi"}]}}
FORMS = {
    "case": lambda more: evalset(case() | more),
    "evalset": lambda more: evalset(case()) | more,
    "session": lambda more: evalset(case(session_input=more)),
    "evalkit": lambda more: evalset(case(evalkit={"assert": {"contains": "a"}} | more)),
    "turn": lambda more: [{"query": "Hi", **more}],
    "group": lambda more: [{"name": "a", "data": [{"query": "Hi"}], **more}],
    "agents-cli": lambda more: {"eval_cases": [ASK | more]},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("key", headings("mustNotMention, must mention, forbiden, expected_tone"))
def test_an_expectation_under_a_key_that_is_not_read_is_refused(tmp_path, form, key):
    path = tmp_path / "exam.json"
    path.write_text(json.dumps(FORMS[form]({key: "x"})))
    with pytest.raises(BadInput, match=f"unknown key '{key}'"):
        read_cases(path)
    path.write_text(json.dumps(FORMS[form]({f"_{key}": "x"})))
    assert read_cases(path)


@pytest.mark.parametrize("key", headings("critical, assert, forbidden, reference, final_response"))
def test_a_key_at_the_wrong_level_of_a_case_is_refused(tmp_path, key):
    (tmp_path / "exam.json").write_text(json.dumps(evalset(case() | {key: True})))
    with pytest.raises(BadInput, match=f"unknown key '{key}'.*under 'evalkit'"):
        read_cases(tmp_path / "exam.json")
