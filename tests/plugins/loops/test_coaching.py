"""What the coach is sent, and what is made of its reply."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from google.adk.utils.instructions_utils import inject_session_state
from hypothesis import given
from hypothesis import strategies as st

from evalkit import Attempt, Case, Exchange, ToolCall, Transcript, Verdict
from evalkit.runner.study import coach_prompt, validation

INSIDE = 'Book a table. Reply as:\n```json\n{"at": "19:00"}\n```'


@pytest.mark.parametrize(
    ("reply", "instruction"),
    [
        ("Be kind.", "Be kind."),
        ("```text\nBe kind.\n```\n", "Be kind."),
        ("Here is the new instruction:\n\n```\nBe kind.\n```\nI hope it helps.", "Be kind."),
        ("<think>Hm.</think>\nBe kind.", "Be kind."),
        ("<think>Hm, and so", ""),
        ('```json\n{"instruction": "Be kind."}\n```', "Be kind."),
        (INSIDE, INSIDE),
        (f"{INSIDE}\nBe kind.", f"{INSIDE}\nBe kind."),
        (f"```\n{INSIDE}\n```", INSIDE),
        (
            "```\nOne.\n```\nOr:\n```\nTwo.\n```\nChoose.",
            "```\nOne.\n```\nOr:\n```\nTwo.\n```\nChoose.",
        ),
    ],
)
def test_a_reply_may_be_plain_or_fenced(reply, instruction):
    assert coach_prompt.read(reply) == instruction


def attempt(user, status="failed", turns=1, result=None, reasons=("Wrong.",)):
    calls = [ToolCall(name="look", result=result)] if result else []
    score = {"failed": 0.5, "passed": 1}.get(status)
    return Attempt(
        case=Case(id=user[-9:], turns=[]),
        transcript=Transcript(turns=[Exchange(user=user, tool_calls=calls)] * turns),
        verdicts={"judge": Verdict(status=status, score=score, reasons=list(reasons))},
    )


def test_a_shared_opening_is_sent_once():
    listing = "A line of the listing.\n" * 150
    brief = coach_prompt.write("a", "Hi.", [attempt(f"{listing}party {n}") for n in range(3)], 8000)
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
    brief = coach_prompt.write("a", "Hi.", attempts, limit)
    text = brief.model_dump_json()
    assert len(text) < limit + 150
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
