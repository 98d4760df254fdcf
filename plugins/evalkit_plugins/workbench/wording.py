"""A command's refusal in the page's words, which name its fields and not config keys."""

import re

_PAGE_WORDS = {
    r"loop\.budget=(\d+) buys no proposal": r"\1 answers are too few to try even one rewrite",
    r"a kept proposal": "a rewrite that is kept",
    r", and loop\.prune_budget is (\d+)": r", and trimming the winner \1",
    r"Set loop\.budget=(\d+) or higher": r"Set “The most answers to try” to \1 or more",
    r"metric call": "answer",
    r"[Ss]et loop\.agents to": "set “What may be rewritten” to",
    r"\bloop\.advice": "the advice",
    r"\bloop\.(agents|tools)": "“What may be rewritten”",
    r"The cap of ([\w $.+-]+) \(limits\.cost\) is spent.*": r"It reached its spending limit of \1. "
    "Resume allows it as much again.",
    r"Add cases, or choose them with world\.train.*?world\.test\.": "Add more under Cases.",
    r"(?m)^.*install\.force=true$": "",
}


def reword(message: str) -> str:
    for pattern, words in _PAGE_WORDS.items():
        message = re.sub(pattern, words, message)
    return message.strip()
