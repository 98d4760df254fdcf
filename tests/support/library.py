"""A scripted agent and user for examples/library."""

import csv
import re
import shutil

from support.command import ROOT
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
"""For each goal: the card, the calls that change something, and the agent's last words."""

ASKING = "What is your card number?"


def copy_to(folder):
    ignored = shutil.ignore_patterns("__pycache__", "library.db", "runs")
    return shutil.copytree(SOURCE, folder / "library", ignore=ignored)


def is_user(request):
    return not request.system


def play(scripts=RIGHT):
    """A brain whose agent asks for the card, looks it up, and follows its script."""
    with (SOURCE / "evals/goals.csv").open(encoding="utf-8") as file:
        goals = {row["prompt"]: row["id"] for row in csv.DictReader(file)}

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
