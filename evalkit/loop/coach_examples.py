"""A worked example for each kind of brief, shown to the coach before the real one.

Told the form of a reply in words alone, a small model answers a JSON brief in JSON. Each sentence
of a reply is about the library, so that no other agent has a use for it: a copy never ships.
"""

from evalkit.loop.coach_reply import mark
from evalkit.parts.prompts import CoachBrief


def _brief(
    instruction: str, turn: dict[str, object], reason: str, task: str, **more: object
) -> str:
    attempt = {"conversation": [turn], "score": 0, "passed": False, "reasons": [reason]}
    brief = {"agent": "library", "instruction": instruction, "attempts": [attempt], "task": task}
    return CoachBrief.model_validate(brief | more).model_dump_json(exclude_defaults=True)


CHOICE = (
    _brief(
        "Sort the library's mail. Write the name of one tray and no other word: lost_item, "
        "renew_loan, reserve_item.",
        {"user": "Tell me when it is back in", "answer": "renew_loan", "reference": "reserve_item"},
        "Wrong tray.",
        "Write a better instruction.",
        answers={
            "lost_item": [
                "I left the novel on a train",
                "My dog ate page 40, sorry",
                "I can't find the atlas anywhere at home",
            ],
            "renew_loan": [
                "Can I keep it two more weeks?",
                "It is due tomorrow and I am away",
                "I'm only halfway through the second volume",
            ],
            "reserve_item": [
                "Tell me when it is back in",
                "Put me on the waiting list, please",
                "Could you hold a copy for me?",
            ],
        },
    ),
    mark("""\
Sort the library's mail. Write the name of one tray and no other word: lost_item, renew_loan, \
reserve_item.

- lost_item: an item is gone or damaged ("left the novel", "dog ate page", "can't find")
- renew_loan: wants more time with an item ("two more weeks", "due tomorrow", "only halfway")
- reserve_item: waits for an item ("when it is back in", "waiting list", "hold a copy")

Write the name of one tray and no other word."""),
)
RULES = (
    _brief(
        "Help the library's readers. Give each book's shelf mark.",
        {
            "user": "Renew my atlas, please",
            "tool_calls": [{"name": "renew", "args": {"item": "atlas"}, "result": "refused"}],
            "answer": "Renewed!",
            "reference": "Another reader has reserved it, so it is due on 3 May.",
        },
        "Did not call find_loan first.",
        "Write a better instruction.",
    ),
    mark("""\
Help the library's readers. Give each book's shelf mark.

- Call find_loan before you renew anything.
- An item that another reader has reserved cannot be renewed: say so, and give the due date.
- Say that a loan is renewed only if the result of renew shows it."""),
)
HAND_OFF = (
    _brief(
        "Handles loans.",
        {"user": "Can I keep it two more weeks?", "went_to": "shelves", "belongs_to": "library"},
        "Wrong agent.",
        "Write a better description of the agent library.",
        rivals={"shelves": "Handles books."},
        answers={
            "lost": ["I left the novel on a train", "My dog ate page 40, what do I owe?"],
            "renew": ["Can I keep it two more weeks?", "Due tomorrow and I'm only halfway"],
        },
    ),
    mark("""\
Handles loans. Takes readers whose book is lost or damaged ("left it", "dog ate"), or who want to \
renew a book for more time ("keep it", "due tomorrow")."""),
)
DESCRIPTION = (
    _brief(
        "Renews.",
        {
            "user": "Renew my atlas, please",
            "tool_calls": [{"name": "renew", "args": {"item": "atlas"}, "result": "no such loan"}],
            "answer": "You have no atlas.",
        },
        "item must be the loan number from find_loan.",
        "Write a better description of the tool renew.",
    ),
    mark("Extends a loan. `item` is the loan number, not a title: get it from find_loan first."),
)
