"""A tiny agent, its cases and a scripted model, for loops whose every step a test decides.

The agent answers a case rightly if its instruction holds the case's word, or the word "everything".
"""

import json
from itertools import chain, repeat

from evalkit.core.case import SPLITS
from evalkit.loop import record as lineage
from evalkit.store.folder import RunFolder

START = "Answer the question."
TAUGHT = f"{START}\nKnow everything."
"""What ships where the coach answers "Know everything.", since pruning puts `START` back."""
WORDS = ("alpha", "beta", "gamma")


def is_coaching(request):
    return request.system.startswith("You improve the system instruction")


def marked(text):
    return f"<new_instruction>{text}</new_instruction>"


class Bare(str):
    """A coach's reply that is sent as it is. Any other text is put between the tags."""


def briefs(server):
    return [json.loads(each.text) for each in server.requests if is_coaching(each)]


def candidates(ran):
    return lineage.candidates(RunFolder(ran.folder).history())


class School:
    def __init__(self, evalkit, server):
        self.evalkit = evalkit
        self.server = server
        self.agent(f"root_agent = Agent(name='pupil', model=MODEL, instruction={START!r})")
        for split in SPLITS:
            words = (*WORDS, "delta", "zeta") if split == "test" else WORDS
            rows = [
                {"id": f"{split}-{w}", "user": f"{split} {w}", "reference": "yes"} for w in words
            ]
            (evalkit.folder / f"{split}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        self.coach(START)

    def agent(self, source):
        # A name of its own, because Python remembers the packages that it has imported.
        self.home = self.evalkit.folder / f"pupil_{self.evalkit.folder.name}"
        self.home.mkdir(exist_ok=True)
        (self.home / "__init__.py").write_text("from . import agent\n")
        header = "from google.adk.agents import Agent, SequentialAgent\n"
        (self.home / "agent.py").write_text(f"{header}MODEL = 'gemini-2.5-flash'\n{source}\n")

    def coach(self, *replies):
        """The coach gives these in turn, and then the last for ever. One may be a function."""
        script = chain(replies, repeat(replies[-1]))

        def brain(request):
            if not is_coaching(request):
                return self.answer(request)
            reply = next(script)
            reply = reply(json.loads(request.text)) if callable(reply) else reply
            return marked(reply) if type(reply) is str and "<new_" not in reply else reply

        self.server.brain = brain

    def answer(self, request):
        known = "everything" in request.system or request.text.split()[-1] in request.system
        return "yes" if known else "no"

    @property
    def attempts(self):
        """The agent's requests, but for the gate's."""
        asked = (each for each in self.server.requests if not is_coaching(each))
        return [each for each in asked if not each.text.startswith("test")]

    @property
    def arguments(self):
        where = [f"world.{split}={split}.jsonl" for split in SPLITS]
        return (
            "world=evalset",
            *where,
            f"agent.path={self.home}",
            "tools.live=all",
            "judge=comparator",
        )

    def run(self, *arguments, **options):
        return self.evalkit(*self.arguments, *arguments, **options)
