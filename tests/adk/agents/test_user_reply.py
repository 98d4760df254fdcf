"""What of a simulated user's reply reaches the agent."""

import pytest

from evalkit.adk.agents.user_reply import read_decision, read_message


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ("Order A1.\n", ("Order A1.\n", False)),
        ('I said "A1", not "B2"', ('I said "A1", not "B2"', False)),
        ("Step 1 of the guide fails.", ("Step 1 of the guide fails.", False)),
        ("Correct: it is A1.", ("Correct: it is A1.", False)),
        ('**User:** "Order A1."', ("Order A1.", False)),
        ("Simulated User: Order A1.", ("Order A1.", False)),
        ("Yes.\n\ndesk: Done.\n\nuser: Thanks. </finished>", ("Yes.", False)),
        ("Yes, go ahead. </FINISHED>", ("Yes, go ahead.", True)),
        ("</finished> Yes, go ahead.", ("Yes, go ahead.", True)),
        ("<finished>Yes.</finished>", ("Yes.", True)),
        ("Yes. </finished>\nThe Conversation Plan is done.", ("Yes.", True)),
        ("</finished>\nThe Conversation Plan is done.", ("", True)),
        ("👍 <finished/>", ("👍", True)),
        ("`</finished>`.", ("", True)),
        ('"</finished>"', ("", True)),
        ('"Yes. </finished>"', ("Yes.", True)),
        ("user: </finished>", ("", True)),
        ("desk: Your order is cancelled. </finished>", None),
        ("**Step 1: Analyze** The agent asks for an id.", None),
        ("Action: END\n</finished>", None),
        ("ANSWER: A1", None),
        ("<protocol>ADVANCE</protocol>\n\nIt is A1.", None),
        ("<|endofconversation|>\n\nGoodbye!", None),
        ("Sorry.\n\n**Protocol: INTERVENE**\n\nIt is A1.", None),
        ("As per our conversation plan, it is A1.", None),
        ("Protocol: HTTPS", ("Protocol: HTTPS", False)),
        ("**Action Protocol: ANSWER**\n\nA1", None),
        ("User:", None),
    ],
)
def test_a_message(reply, read):
    assert read_message(reply, ["desk"]) == read


@pytest.mark.parametrize(
    ("allows", "replies"),
    [
        (True, ["yes", "Yes, go ahead. </finished>", '"YES"', "User: I approve.", "Answer: yes"]),
        (False, ["no", "No, not that one.", "**No**", "Reject", "No\nIt is the wrong order."]),
        (None, ["No problem!", "I do not approve.", "Yesterday's?", "Not yet", "</finished>"]),
        (None, ["Yes, I want to keep it, do not close it", "Yes, but only half."]),
    ],
)
def test_a_decision(allows, replies):
    assert list(map(read_decision, replies)) == [allows] * len(replies)
