import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit.grading import without_thinking
from support.own import case, examine, speaker

FORMS = {
    "tags": lambda thought, reply: f"<think>{thought}</think>\n{reply}",
    "a closing tag": lambda thought, reply: f"{thought}\n</think>\n\n{reply}",
    "other tags": lambda thought, reply: f"\n<Thinking>{thought}</Thinking>{reply}",
    "brackets": lambda thought, reply: f"[THINK]{thought}[/THINK]{reply}",
    "twice": lambda thought, reply: f"<think>{thought}</think><think>{thought}</think>{reply}",
    "afterwards": lambda thought, reply: f"{reply}\n<think>{thought}</think>",
}
WORDS = st.text(st.sampled_from(list('ab {}":\n>')), max_size=30)


@settings(derandomize=True)
@given(thought=WORDS, reply=WORDS.map(str.strip), form=st.sampled_from(list(FORMS)))
def test_only_the_reply_is_left(thought, reply, form):
    assert without_thinking(FORMS[form](thought, reply)) == reply
    assert without_thinking(reply) == reply
    assert without_thinking(f"<think>{thought}") == ""


@pytest.mark.parametrize(
    "reply",
    [
        '{"reason": "It said </think> and <think>."}',
        "<new_instruction>Plan between <thinking> and </thinking>.</new_instruction>",
    ],
)
def test_tags_that_a_reply_quotes_stay(reply):
    assert without_thinking(reply) == reply
    assert without_thinking(f"<think>Hmm.</think>{reply}") == reply


def as_parts(thought, reply):
    return [{"text": thought, "thought": True}, {"text": reply}]


@pytest.mark.parametrize("form", [FORMS["tags"], FORMS["a closing tag"], as_parts])
def test_a_draft_is_not_the_verdict_of_adks_grader(evalkit, server, form):
    draft, final = (json.dumps({"is_the_agent_response_valid": v}) for v in ("valid", "invalid"))
    server.brain = lambda request: "Bye." if speaker(request) == "root" else form(draft, final)
    criteria = {"test_config.json": {"criteria": {"final_response_match_v2": 0.8}}}
    assert examine(evalkit, criteria).statuses == {"a": "failed"}


def test_a_rubrics_grader_is_not_asked_again_because_it_thought(evalkit, server):
    marks = json.dumps({"marks": [{"id": "kind", "reason": "It greets.", "met": True}]})
    reply = FORMS["tags"]('I need {"marks": [...]}.', marks)
    server.brain = lambda request: "Hello." if speaker(request) == "root" else reply
    rubric = {"rubric_id": "kind", "rubric_content": {"text_property": "It is polite."}}
    ran = examine(evalkit, None, "judge=rubric", cases=[case(rubrics=[rubric])])
    assert (ran.code, len(server.requests)) == (0, 1 + 3)
