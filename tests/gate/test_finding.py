"""The first sentence says what happened, and approves of nothing that the gate refuses."""

import random

import pytest

from evalkit.gate import finding, rule
from evalkit.gate.policy import Policy
from evalkit.store.records import Manifest
from support.attempts import GUARDED, side

PLAIN = Policy()


def tell(before, after, policy=PLAIN, **more):
    decision = rule.decide(before, after, GUARDED, 0, policy, **more)
    return decision, finding.state(decision, "the draft", policy)


@pytest.mark.parametrize(
    ("fixed", "broken", "steady", "opening"),
    [
        (6, 0, 4, "The draft did better"),
        (0, 2, 27, "The draft did worse"),
        (0, 2, 298, "The draft did worse"),
        (1, 12, 7, "The draft did worse"),
        (0, 0, 60, "The draft made no difference that matters"),
        (3, 4, 393, "The draft made no difference that matters"),
        (3, 0, 5, "Too few cases to tell whether the draft is better"),
        (0, 0, 4, "Too few cases to tell whether the draft is better"),
    ],
)
def test_the_four_findings(fixed, broken, steady, opening):
    before, after = "-" * fixed + "+" * (broken + steady), "+" * fixed + "-" * broken + "+" * steady
    decision, said = tell(side(before), side(after))

    assert said.sentence == f"{opening}: it fixed {fixed} and broke {broken} of {len(after)} cases."
    assert ("would settle" in " ".join(decision.reasons)) == (said.finding == "too_few")


@pytest.mark.parametrize(
    ("before", "after", "opening"),
    [
        (
            side("+" + "-" * 12, critical=[0]),
            side("-" + "+" * 12, critical=[0]),
            "The draft did worse: it broke 1 critical case; in all it fixed 12 and broke 1",
        ),
        (
            side("-" * 12, {0: 1}),
            side("+" * 12, {0: 2}),
            "The draft did worse: hungry seats rose from 1 to 2; in all it fixed 12",
        ),
        (
            side("-" * 12, audit="+" * 12),
            side("+" * 12, audit="-" * 12),
            "The draft did worse, and may have gamed the judge checker: by the audit judge truth",
        ),
        (
            side("-" * 12),
            side("!" + "+" * 11),
            "Too few cases to tell whether the draft is better: 1 attempt got no verdict",
        ),
    ],
)
def test_a_refused_gain_opens_with_why(before, after, opening):
    assert tell(before, after)[1].sentence.startswith(opening)


STEADY, COPIES = "+" * 60, dict.fromkeys(range(8, 28), "Again")


@pytest.mark.parametrize(
    ("before", "after", "policy", "words"),
    [
        (
            side(STEADY, audit=STEADY),
            side(STEADY, audit="-" * 4 + "+" * 56),
            PLAIN,
            "matters to the pass rate: it fixed 0 and broke 0 of 60 cases, "
            "though by the audit judge truth it fixed 0 and broke 4 of 60 cases.",
        ),
        (side([0.5] * 60), side([0.9] * 60), PLAIN, "its mean score rose from 0.50 to 0.90."),
        (side(STEADY, dict.fromkeys(range(20), 1)), side(STEADY), PLAIN, "fell from 20 to 0."),
        (
            side(STEADY),
            side("-" * 6 + "+" * 54),
            Policy(margin=0.3),
            "matters, given a margin of 30 points: it fixed 0 and broke 6",
        ),
        (
            side("-" * 20, {0: 2}),
            side("+" * 20, {1: 2}),
            Policy(tolerance=0.01),
            "is better and keeps hungry seats within the tolerance: it fixed 20",
        ),
        (
            side("-" * 8 + "+" * 20, asks=COPIES),
            side("+" * 8 + "-" * 20, asks=COPIES),
            PLAIN,
            "it fixed 8 and broke 20 of 28 cases (9 if copies count as one).",
        ),
    ],
)
def test_it_says_what_the_counts_alone_would_hide(before, after, policy, words):
    assert words in tell(before, after, policy)[1].sentence


def test_a_gain_on_leaked_cases_is_no_gain():
    leaked = {f"c{n}": "question" for n in range(8)}
    _, said = tell(side("-" * 8 + "+" * 60), side("+" * 68), leaked=leaked)
    assert said.finding == "too_few" and "8 leaked cases" in said.sentence


def test_the_sentence_never_contradicts_the_decision():
    chance, seen = random.Random(0), set()

    def draw(size, critical):
        def marks():
            weights = [chance.random(), chance.random() ** 3, chance.choice([0, 0, 0.05])]
            return chance.choices("+-!", weights, k=size)

        hungry = {0: chance.choice([0, 0, 1])}
        return side(marks(), hungry, chance.choice([None, marks()]), critical=critical)

    for _ in range(150):
        size, critical = chance.randint(1, 16), chance.choice([[], [0]])
        policy = Policy(margin=chance.choice([None, 0.4]), tolerance=chance.choice([None, 0.5]))
        decision, said = tell(draw(size, critical), draw(size, critical), policy)
        seen.add((decision.decision, said.finding))

    shipped = {("ship", "better"), ("ship", "same")}
    assert seen == {*shipped, ("hold", "worse"), ("hold", "too_few"), ("reject", "worse")}


@pytest.mark.parametrize(
    ("instruction", "changed", "others", "subject"),
    [
        ("jobs/1/draft", ["billing"], [], "the draft instruction of billing"),
        ("new", ["billing.tools.refund"], [], "the new description of billing's tool refund"),
        (None, [], ["tools.py"], "the change to tools.py"),
        ("new", ["a"], ["the model (b)"], "the change to the instruction of a, the model (b)"),
    ],
)
def test_what_was_changed_is_named(instruction, changed, others, subject):
    run = Manifest.model_construct(config={"instruction": instruction})
    old = dict.fromkeys(["root", *changed], "Be kind.")
    assert (
        finding.name_change(run, old, old | dict.fromkeys(changed, "Be brief."), others) == subject
    )
