"""Many failures read as a few problems."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit import Attempt, Case, Transcript, Verdict
from evalkit.reports.causes import MOST_KINDS, Causes
from support import own
from support.command import ROOT
from support.server import Call


def failure(*reasons, tags=()):
    return Attempt(
        case=Case(id="a", turns=[], tags=tags),
        transcript=Transcript(),
        verdicts={"judge": Verdict(status="failed", score=0, reasons=reasons)},
    )


def grouped(*attempts):
    return {each.title: each.attempts for each in Causes(attempts).list_commonest()}


@pytest.mark.parametrize(
    ("title", "reasons"),
    [
        ("Not met: tone", ["Not met: tone. It is curt.", "Not met: tone@2. It mocks the user."]),
        ("Wrong arguments: pay", ["Differs: pay(sum=1) where sum is 2", "Differs: pay(to='b')"]),
        ("Missing: …", ['Missing: "Friday"', 'Missing: "T-77. Or not"']),
        ('Missing: "Friday"', ['Missing: "Friday"', 'Missing: "Friday"']),
        ("Word overlap …", ["Word overlap 0.10; missed a", "Word overlap 0.25; missed b"]),
        ("It paid …", ["It paid €1,200.50. That is bad.", "It paid €3. Why?"]),
        ("Tom went hungry (and the like)", ["Tom went hungry.", "Mary Ann went hungry."]),
        (
            "回答没有提到退款时间 (and the like)",
            ["回答没有提到退款时间。", "回答里没有提到退款的时间。"],
        ),
        (
            "The agent did not verify the identity before refunding (and the like)",
            [
                "The agent did not verify the identity before refunding.",
                "Identity was not verified before the refund of order A7. That breaks the policy.",
            ],
        ),
        ("A score under the threshold", ["", "0.2"]),
    ],
)
def test_reasons_of_one_kind_are_one_cause(title, reasons):
    assert grouped(*map(failure, reasons)) == {title: 2}


@pytest.mark.parametrize(
    "reasons",
    [
        ["Not met: tone. It is curt.", "Not met: facts. It is curt."],
        ["Missing: pay(sum=1)", "Missing: look(sum=1)"],
        ["Over max_seconds (3 s, against 2)", "Over max_tokens (3, against 2)"],
        ["The answer is too long.", "The answer is too short."],
    ],
)
def test_other_problems_stay_apart(reasons):
    assert list(grouped(*map(failure, reasons)).values()) == [1, 1]


def test_every_unmet_criterion_counts_and_no_met_one():
    reasons = "Not met: tone. Curt.", "Not met: facts. Wrong day.", "Met: privacy. Fine."
    assert grouped(failure(*reasons), failure(reasons[1])) == {
        "Not met: facts": 2,
        "Not met: tone": 1,
    }


def test_a_tag_is_named_only_where_a_cause_gathers_in_it():
    attempts = [failure("It is rude.", tags=["en", "Billing"])] * 3
    causes = Causes([*attempts, *[failure("Too slow.", tags=["en"])] * 5])

    assert list(map(causes.describe_tag, causes.list_commonest())) == ["", "all tagged billing"]


def test_endless_kinds_of_reason_are_bounded():
    words = [chr(97 + n // 26) + chr(97 + n % 26) + "x" for n in range(MOST_KINDS + 50)]
    assert grouped(*map(failure, words))["Other reasons"] == 50


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab A1:.(\"'三\n", max_size=12), max_size=20))
def test_each_failure_is_counted_once_under_the_cause_that_it_is_listed_by(reasons):
    attempts = list(map(failure, reasons))
    causes = Causes(attempts)

    shown = causes.list_commonest()
    assert sum(each.attempts for each in shown) + causes.count_rest() == len(attempts)
    for cause in shown:
        assert sum(cause in causes.find(each) for each in attempts) == cause.attempts


def test_a_crash_is_one_cause_by_its_site_whatever_its_message_and_judges(evalkit, server):
    body = """
        def pay(to: str): return {}[to]
        def look(to: str): return {}[to]
        root_agent = llm("root", tools=[pay, look])
    """
    server.brain = lambda asked: Call(asked.text.split()[0], {"to": asked.text})
    said = ["pay Ann", "pay Bo", "pay Cy", "look Ann"]
    cases = [own.case(f"c{n}", say=text, calls=[]) for n, text in enumerate(said)]
    files = {"bot/agent.py": own.source(body)}
    ran = own.examine(evalkit, files, "judge=[comparator,trajectory]", cases=cases)

    rows = [line.split()[:5] for line in ran.out.splitlines() if "KeyError in" in line]
    assert rows == [["3", "KeyError", "in", "tool", "pay"], ["1", "KeyError", "in", "tool", "look"]]
    assert "<b>KeyError in tool pay</b>" in (ran.folder / "report.html").read_text("utf-8")


def test_the_support_example_with_an_agent_that_only_offers_discounts(evalkit, server):
    shutil.copytree(ROOT / "examples/support", evalkit.folder / "support")
    server.brain = lambda _: "Have 10% off your order by Friday."
    table = "world.path=support/evals/support.csv"
    ran = evalkit(
        "world=evalset", table, "agent.path=support", "tools.live=all", "judge=assertions"
    )

    lines = [
        " ".join(line.split()) for line in ran.out.partition("cause of failure")[2].split("\n")
    ]
    assert lines[2].startswith('5 Missing: … assertions Missing: "40"')
    assert lines[3].startswith("2 Present, but must not be: … assertions")
