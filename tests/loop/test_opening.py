"""Where the agent picks among fixed answers, the coach's paraphrase of the opening is undone."""

import json

import pytest

from evalkit.loop.coach_reply import restore_opening
from support.school import START, candidates

OPENING = "Sort the mail. Reply with one word and nothing else: lost, renew."
REWORDED = "Sort the mail. Reply with one word: lost, renew."
LINES = "\n\n- lost: it is gone\n- renew: more time"


@pytest.mark.parametrize(
    ("references", "options", "opening"),
    [
        ("xxxzzz", [], START),
        ("xxxzzz", ["loop.advice=Say less"], "Answer the questions!"),
        ("123456", [], "Answer the questions!"),
    ],
)
def test_the_opening_stays_unless_it_may_be_the_fault(school, loop, references, options, opening):
    rows = [{"user": f"train {n}", "reference": each} for n, each in enumerate(references)]
    (school.evalkit.folder / "train.jsonl").write_text("\n".join(map(json.dumps, rows)))
    school.coach("Answer the questions!\n\nKnow everything.")
    child = candidates(school.run(loop, *options))[1]
    assert child.instructions == {"pupil": f"{opening}\n\nKnow everything."}


@pytest.mark.parametrize("parent", [OPENING, f"{OPENING}\n", f"{OPENING}\n\n- lost: missing"])
@pytest.mark.parametrize("first", [REWORDED, "Sort the mail. Reply with one word of these:"])
def test_a_paraphrase_is_undone(parent, first):
    assert restore_opening(first + LINES, parent, ["lost", "renew"]) == OPENING + LINES


@pytest.mark.parametrize(
    ("parent", "text"),
    [
        pytest.param(OPENING, f"{REWORDED[:-1]}, reserve.{LINES}", id="adds an answer"),
        pytest.param(OPENING, f"{REWORDED} {'Mind the date. ' * 5}{LINES}", id="says more"),
        pytest.param(OPENING, f"You work in a library.{LINES}", id="is another line"),
        pytest.param(OPENING, f"{REWORDED}{LINES}\n\n{OPENING}", id="was moved"),
        pytest.param(OPENING, REWORDED, id="is the whole text"),
        pytest.param(OPENING.replace(" and ", "\nand "), REWORDED + LINES, id="has two lines"),
    ],
)
def test_any_other_change_is_left(parent, text):
    assert restore_opening(text, parent, ["lost", "renew", "reserve"]) == text
