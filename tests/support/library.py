"""A scripted agent and user for examples/library."""

import csv
import json
import re
import shutil

from support.command import ROOT
from support.school import is_coaching, marked
from support.server import Call

SOURCE = ROOT / "examples/library"

RIGHT = {
    "renew": (101, [("renew_loan", "Emma")], "Done."),
    "renew-one": (102, [("renew_loan", "walden")], "Done."),
    "renew-all": (102, [("renew_loan", "Walden"), ("renew_loan", "Dracula")], "Done."),
    "hold": (101, [("place_hold", "Middlemarch")], "Done."),
    "hold-by-author": (102, [("place_hold", "Frankenstein")], "Done."),
    "cancel": (103, [("cancel_hold", "Ulysses")], "Done."),
    "swap": (103, [("place_hold", "Dracula"), ("cancel_hold", "Persuasion")], "Done."),
    "fine": (104, [], "Sorry, you owe $4.50."),
    "renewed-twice": (105, [("renew_loan", "Kim")], "Ivanhoe stays due on March 19th."),
    "timeout": (102, [("renew_loan", "Dracula")], "Done."),
}
"""For the first goals: the card, the calls that change something, and the last words."""

ASKING = "What is your card number?"


def read_goals():
    with (SOURCE / "evals/goals.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def script_all():
    """Like `RIGHT`, for every goal."""
    scripts = {}
    for row in read_goals():
        card = int(re.search(r"card number is (\d+)", row["goal"])[1])
        calls = json.loads(row["expected_tool_use"] or "[]")
        words = "Done." if calls else RIGHT["fine" if card == 104 else "renewed-twice"][2]
        scripts[row["id"]] = card, [(each["name"], each["args"]["title"]) for each in calls], words
    return scripts | RIGHT


def copy_to(folder, *, whole=False):
    """With only the goals of `RIGHT`, which is quicker, unless the `whole` is asked for."""
    ignored = shutil.ignore_patterns("__pycache__", "library.db", "runs")
    copied = shutil.copytree(SOURCE, folder / "library", ignore=ignored)
    if not whole:
        lines = (goals := copied / "evals/goals.csv").read_text("utf-8").splitlines(keepends=True)
        goals.write_text("".join(lines[: len(RIGHT) + 1]), "utf-8")
    return copied


def is_user(request):
    return not request.system


def play(scripts=RIGHT):
    """A brain whose agent asks for the card, looks it up, and follows its script."""
    goals = {row["prompt"]: row["id"] for row in read_goals()}

    def think(request):
        if is_user(request):
            card = re.search(r"card number is (\d+)", request.text)[1]
            return "</finished>" if f"user: It is {card}." in request.text else f"It is {card}."
        if len(request.contents) == 1:
            return ASKING
        card, changing, words = scripts[goals[request.contents[0]["parts"][0]["text"]]]
        calls = [Call("get_account", {"card": card})]
        calls += [Call(name, {"card": card, "title": title}) for name, title in changing]
        results = [each["parts"][0].get("functionResponse") for each in request.contents]
        made = sum("Timed out" not in str(each) for each in results if each)
        return calls[made] if made < len(calls) else words

    return think


MEND = "- Never say that something is done before its tool has answered."


def play_until_taught():
    """The agent only claims to make changes, until the coach adds `MEND` to its instruction."""
    scripts = script_all()
    right = play(scripts)
    idle = play({goal: (card, [], words) for goal, (card, _, words) in scripts.items()})

    def think(request):
        if is_coaching(request):
            return marked(f"{json.loads(request.text)['instruction']}\n{MEND}")
        return (right if MEND in request.system else idle)(request)

    return think
