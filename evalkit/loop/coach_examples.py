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
        "Sort the library's mail. Reply with one word: lost, renew, reserve.",
        {"user": "Tell me when the atlas is back in", "answer": "renew", "reference": "reserve"},
        "Wrong word.",
        "Write a better instruction.",
        answers={
            "lost": ["I left the novel on a train", "My dog ate page 40, what do I owe?"],
            "renew": ["Can I keep it two more weeks?", "Due tomorrow and I'm only halfway"],
            "reserve": ["Tell me when the atlas is back in", "Put me on the waiting list"],
        },
    ),
    mark("""\
Sort the library's mail. Reply with one word: lost, renew, reserve.

- lost: an item is gone or damaged ("left it", "dog ate", "what do I owe")
- renew: wants more time with an item they have ("keep it", "due tomorrow", "only halfway")
- reserve: waits for an item they do not have yet ("when it is back in", "waiting list")

Reply with one word and nothing else, and never explain how you sorted the mail."""),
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
Help the library's readers.

- Call find_loan before you renew anything.
- An item that another reader has reserved cannot be renewed: say so, and give the due date.
- Say that a loan is renewed only if the result of renew shows it.

Give each book's shelf mark."""),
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
