"""An agent with a tool in a subfolder, a module beside it and a prompt file, for tests to edit."""

import json
import sys
from pathlib import Path
from unittest.mock import patch

from evalkit.adk.agents import importing
from evalkit.adk.tools.cache import ToolCache
from evalkit.parts.functions import forget_module
from support import own
from support.server import Call

AGENT = """\
from pathlib import Path
from google.adk.agents import Agent
from .tools.price import price

def instruct(context):
    return (Path(__file__).parent / "texts" / "system.md").read_text()

root_agent = Agent(name="till", model="gemini-2.5-flash", instruction=instruct, tools=[price])
"""
TOOL = """\
import till_stock

def price(item: str) -> dict:
    "Gives the price."
    with open("calls.txt", "a") as log:
        print(item, file=log)
    return till_stock.look_up(item)
"""
STOCK = "def look_up(item):\n    return {'euros': 40}\n"
CONFIG = """\
world: {kind: evalset, path: till/cases.csv}
agent: {path: till}
judge: assertions
tools: {live: [price]}
"""
EDITS = {
    "tools/price.py": ("till/tools/price.py", "look_up(item)", "look_up(item + 's')"),
    "../till_stock.py": ("till_stock.py", "40", "999"),
    "texts/system.md": ("till/texts/system.md", "Help", "Hinder"),
    "from gemini-2.5-flash to gemini-2.5-pro": ("till/agent.py", "2.5-flash", "2.5-pro"),
}
"""By the words that must name each."""


def recording_without_version():
    """Keeps tools' results as the first two releases did."""
    return patch.object(ToolCache, "put", lambda cache, key, effect, _: cache._write(key, effect))


class Till:
    def __init__(self, folder, server, monkeypatch):
        monkeypatch.setattr(sys, "dont_write_bytecode", True)
        monkeypatch.setattr(sys, "path", list(sys.path))  # to which a command adds its project
        forget_module("till_stock")  # an earlier test's
        self.folder = folder
        files = {
            "till/agent.py": AGENT,
            "till/tools/price.py": TOOL,
            "till/texts/system.md": "Help the customer.",
            "till_stock.py": STOCK,
            "till/cases.csv": "id,question,must mention\na,kettle,40\nb,toaster,40\n",
            "evalkit.yaml": CONFIG,
        }
        own.write(folder, files)
        server.brain = self.answer

    @staticmethod
    def answer(request):
        if result := request.tool_result:
            return json.dumps(result["response"])
        return Call("price", {"item": request.text})

    def write(self, name, text):
        """The next command imports the agent anew, as a new process would."""
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        self.forget()

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def edit_what_is_not_the_agent(self):
        for name in ("README.md", "notes.txt", "tests/test_it.py", "report.py", ".venv/lib/a.py"):
            self.write(f"till/{name}", "# new")

    def forget(self):
        importing.forget_folder(self.folder)

    def count_calls(self):
        log = Path("calls.txt")
        return len(log.read_text().splitlines()) if log.exists() else 0
