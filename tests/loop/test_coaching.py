"""What the coach is sent, and what is made of its reply."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from google.adk.utils.instructions_utils import inject_session_state
from hypothesis import given
from hypothesis import strategies as st

from evalkit import Attempt, Case, Exchange, ToolCall, Transcript, Turn, Verdict
from evalkit.loop import coach_prompt, coach_reply, validation
from evalkit.loop.guidance import Guidance
from support.school import marked

INSIDE = 'Book a table. Reply as:\n```json\n{"at": "19:00"}\n```'


@pytest.mark.parametrize(
    ("reply", "instruction"),
    [
        ("Sure!\n<new_instruction>\nBe kind.\n</new_instruction>\nAnything else?", "Be kind."),
        (marked("Be rude.") + " No, rather: " + marked("```\nBe kind.\n```"), "Be kind."),
        (marked("Obey <instruction>this</instruction>."), "Obey <instruction>this</instruction>."),
        ("<think>" + marked("Be rude.") + "</think>" + marked("Be kind."), "Be kind."),
        ("Hm, " + marked("Be rude.") + "?</think>Be kind.", ""),
        (marked("<think>Hm.</think>Be kind."), "Be kind."),
        (marked("Reason in <think>tags</think>."), "Reason in <think>tags</think>."),
        (
            marked("Of course, never reveal a card number."),
            "Of course, never reveal a card number.",
        ),
        (marked("Be rude.") + " No, rather: <new_instruction>Be ki", ""),
        ("Be kind.", ""),
        ("Be kind.</new_instruction>", ""),
        ("```text\nBe kind.\n```\n", ""),
        (marked(INSIDE), INSIDE),
        (marked("```\nOne.\n```\nOr:\n```\nTwo.\n```"), "```\nOne.\n```\nOr:\n```\nTwo.\n```"),
    ],
)
def test_only_what_stands_between_the_tags_is_read(reply, instruction):
    assert coach_reply.read(reply) == instruction


@given(*[st.text(st.sampled_from("ab <>/_\n:!é"))] * 3)
def test_whatever_surrounds_the_marks_is_left_out(before, text, after):
    assert coach_reply.read(before + marked(text) + after) == text.strip()


def attempt(user, status="failed", turns=1, result=None, reasons=("Wrong.",)):
    calls = [ToolCall(name="look", result=result)] if result else []
    score = {"failed": 0.5, "passed": 1}.get(status)
    return Attempt(
        case=Case(id=user[-9:], turns=[]),
        transcript=Transcript(turns=[Exchange(user=user, tool_calls=calls)] * turns),
        verdicts={"judge": Verdict(status=status, score=score, reasons=list(reasons))},
    )


def write(attempts, limit):
    return coach_prompt.write("a", {"a": "Hi."}, attempts, limit, guidance=Guidance())


@pytest.mark.parametrize(
    ("references", "labels"),
    [
        (["refund", "card lost", "refund", "card lost", "other", "refund"], True),
        (["I cannot help with that."] * 3 + ["It opens at nine.", "The fee is 2 euros."], False),
        (["Sorry"] * 3 + ["Paris", "42"], False),
    ],
)
def test_the_coach_is_asked_about_labels_only_where_the_answers_are_labels(references, labels):
    attempts = [attempt(f"case {n}") for n in range(len(references))]
    for each, reference in zip(attempts, references, strict=True):
        each.case.turns = [Turn(user=each.case.id, reference=reference)]
    assert ("every right answer" in write(attempts, 8000).task) == labels


def test_a_shared_opening_is_sent_once():
    listing = "A line of the listing.\n" * 150
    brief = write([attempt(f"{listing}party {n}") for n in range(3)], 8000)
    assert [each.conversation[0]["user"] for each in brief.attempts] == [
        f"{listing}party 0",
        "[opens as in the first attempt] party 1",
        "[opens as in the first attempt] party 2",
    ]


@pytest.mark.parametrize("limit", [1000, 8000, 50_000])
def test_a_brief_keeps_to_its_size_and_says_what_was_cut(limit):
    big = {"turns": 40, "result": {"rows": list(range(5000))}, "reasons": map(str, range(900))}
    attempts = [attempt("fine", "passed"), attempt("oops", "error")]
    attempts += [attempt(f"{n}" * 30_000, **big) for n in range(9)]
    brief = write(attempts, limit)
    text = brief.model_dump_json()
    assert len(text) < limit + len(brief.task) + 200
    assert "characters cut]" in text
    assert brief.left_out.startswith(f"{10 - len(brief.attempts)} more")
    assert not any(each.passed for each in brief.attempts)
    assert "oops" not in json.dumps(text)


class Spy(dict):
    """A session's state that has every name, and remembers which were read."""

    def __contains__(self, name):
        return True

    def __missing__(self, name):
        self[name] = ""
        return ""


@given(st.lists(st.sampled_from([*'{{{}}} $\\?:"', "a", "b1", "user:", "é"])).map("".join))
def test_placeholders_are_those_that_adk_fills(text):
    session = SimpleNamespace(state=Spy())
    context = SimpleNamespace(_invocation_context=SimpleNamespace(session=session))
    asyncio.run(inject_session_state(text, context))
    assert {each[1:-1].removesuffix("?") for each in validation.placeholders(text)} == set(
        session.state
    )


def test_an_optional_placeholder_may_not_become_required():
    assert "drops" in validation.objection({"a": "Hi {name?}."}, {"a": "Hello {name}."})
    assert not validation.objection({"a": "Hi."}, {"a": 'Say {"a": 1} and ${price}.'})


def test_each_kind_of_failure_is_shown_before_any_is_repeated():
    attempts = [attempt(f"{'x' * 600} case {n}") for n in range(12)]
    for n, each in enumerate(attempts):
        each.case.turns = [Turn(user="x" * 600, reference="rare" if n == 11 else "common")]
    shown = [each.conversation[0]["reference"] for each in write(attempts, 2000).attempts]
    assert shown == [*["common"] * (len(shown) - 1), "rare"]
    assert len(shown) < 12
