"""`AGENT.description`, from a file to the agent that ships."""

import json
import sys
import textwrap
from pathlib import Path

import pytest
from google.adk.plugins import BasePlugin

from evalkit import evaluate
from evalkit.export.recipe import Recipe
from support.school import School

KINDS = {
    "a sub-agent": ("Agent(name='aide', model=MODEL, {})", "sub_agents=[aide]"),
    "one with no model": ("SequentialAgent(name='aide', {})", "sub_agents=[aide]"),
    "an AgentTool": ("Agent(name='aide', model=MODEL, {})", "tools=[AgentTool(aide)]"),
}
OWN = "description='Helps.',"


class Desk(School):
    def answer(self, request):
        return "yes" if "everything" in json.dumps(request.body) else "no"

    def write(self, aide, fields, more=""):
        self.agent(
            "from pathlib import Path\nfrom google.adk.tools.agent_tool import AgentTool\n"
            f"aide = {aide}\nroot_agent = Agent(name='pupil', model=MODEL, {fields})\n{more}"
        )
        self.forget()

    def forget(self):
        for name in [name for name in sys.modules if name.startswith(self.home.name)]:
            del sys.modules[name]

    def sent(self):
        self.forget()
        assert self.run("split=test", "cases=test-beta", "fail_under=0").code == 0
        return self.server.requests[-1].body

    def gate(self):
        Path("aide.description.txt").write_text("Knows everything.")
        return self.run("task=gate", "instruction=aide.description.txt")


@pytest.fixture
def desk(evalkit, server, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    desk = Desk(evalkit, server)
    yield desk
    desk.forget()


@pytest.mark.oldest_adk
@pytest.mark.parametrize(("aide", "fields"), KINDS.values(), ids=KINDS)
def test_the_installed_description_is_the_one_that_the_gate_examined(desk, aide, fields):
    desk.write(aide.format(OWN), fields)
    gate = desk.gate()
    assert gate.report["gate"]["decision"] == "ship", gate.out
    asked = [each.body for each in desk.server.requests if each.text == "test beta"]
    baseline, winner = sorted(asked, key=lambda body: "everything" in json.dumps(body))
    assert desk.sent() == baseline

    installed = desk.evalkit("task=install", f"run={gate.folder}")
    assert installed.code == 3, installed.out
    printed = installed.out.partition("with Path from pathlib:\n")[2].splitlines()
    desk.write(aide.format(textwrap.dedent(printed[0])), fields)
    assert desk.sent() == winner
    assert desk.evalkit("task=rollback").code == 0
    assert desk.sent() == baseline
    desk.forget()  # the line that loads the text is no change to the agent's code
    assert desk.evalkit("task=install", f"run={gate.folder}").code == 0


def test_it_is_exported_and_an_edit_since_the_gate_stops_the_install(desk):
    aide, fields = KINDS["a sub-agent"]
    desk.write(aide.format(OWN), fields, "SCHEMA = dict(name='x', description='A day.')")
    gate = desk.gate()

    assert desk.evalkit("task=export", f"run={gate.folder}", "export.out=out").code == 0
    out = Path("out").absolute()
    desk.forget()
    exported = Recipe.read(out).app(out, BasePlugin("none"))
    assert evaluate(exported, "mlflow.enabled=false", evalset="test.jsonl").report["pass_rate"] == 1

    for own, schema, changed in (
        ("description='Helps more.'", "A day.", "the description of aide has changed"),
        (OWN, "A week.", "Changed since: agent.py"),
    ):
        desk.write(aide.format(own), fields, f"SCHEMA = dict(name='x', description={schema!r})")
        refused = desk.evalkit("task=install", f"run={gate.folder}")
        assert refused.code == 1 and changed in refused.out, refused.out
