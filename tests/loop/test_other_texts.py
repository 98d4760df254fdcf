"""Tools' descriptions and `static_instruction`, from the loop to the agent that ships."""

import json
import sys
import textwrap
from pathlib import Path

import pytest
from google.adk.plugins import BasePlugin

from evalkit import evaluate
from evalkit.export.recipe import Recipe
from support.school import School, candidates, is_coaching
from support.server import Call
from support.tools import MCP_SERVER, MCP_TOOLSET, TOOLS, marks

NEW = "Knows everything, as in {order}."
ONLY_TOOLS = ("loop=workflow", "loop.agents=[]")
ONE_CASE = ("split=test", "cases=test-beta")


class Shop(School):
    """Its model answers rightly once "everything" stands anywhere in the request."""

    def answer(self, request):
        return "yes" if "everything" in json.dumps(request.body) else "no"

    def write(self, fields, before=""):
        root = f"root_agent = Agent(name='pupil', model=MODEL, {fields})"
        self.agent(f"from pathlib import Path\n{TOOLS}\n{before}\n{root}")
        self.forget()

    def forget(self):
        for name in [name for name in sys.modules if name.startswith(self.home.name)]:
            del sys.modules[name]

    def sent(self):
        """The request that the agent makes, as a new process would load it."""
        self.forget()
        assert self.run(*ONE_CASE, "fail_under=0").code == 0
        return self.server.requests[-1].body

    def gated(self):
        """The same case's request on each side of the gate: the baseline's, then the winner's."""
        found = [each.body for each in self.server.requests if "test beta" in str(each.contents)]
        return sorted(found, key=lambda body: "everything" in json.dumps(body))


@pytest.fixture
def shop(evalkit, server, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    shop = Shop(evalkit, server)
    shop.coach(NEW)
    yield shop
    shop.forget()


def code_of(installed):
    printed = installed.out.partition("with Path from pathlib:\n")[2].splitlines()
    return textwrap.dedent("\n".join(line for line in printed if line.startswith("    ")))


SERVED = MCP_TOOLSET.replace(
    "bank = McpToolset(", "{}\nbank = globals().get('Described', McpToolset)("
)
AIDE = (
    "from google.adk.tools.agent_tool import AgentTool\naide = Agent(name='aide', model=MODEL, {})"
)
KINDS = {
    "a function": ("refund", "tools=[find, refund]", "{}", ""),
    "a long-running one": ("refund", "tools=[LongRunningFunctionTool(refund)]", "{}", ""),
    "an agent": ("aide", "tools=[AgentTool(aide)]", AIDE, "description='Helps.'"),
    "an MCP server's": pytest.param("bank_pay", "tools=[bank]", SERVED, "", marks=pytest.mark.slow),
}


@pytest.mark.oldest_adk
@pytest.mark.parametrize(("tool", "fields", "before", "own"), KINDS.values(), ids=KINDS)
def test_what_is_installed_is_what_the_gate_examined(shop, tool, fields, before, own):
    Path("server.py").write_text(MCP_SERVER)
    shop.write(fields, before.replace("{}", own))
    ran = shop.run(*ONLY_TOOLS, f"loop.tools={tool}")
    assert (ran.code, ran.report["gate"]["decision"]) == (0, "ship"), ran.out
    assert (ran.folder / "winner" / f"pupil.tools.{tool}.txt").read_text().endswith(f"{NEW}\n")
    baseline, winner = shop.gated()
    assert shop.sent() == baseline

    installed = shop.evalkit("task=install", f"run={ran.folder}")
    assert installed.code == 3, installed.out
    shop.write(fields, before.replace("{}", code_of(installed)))
    assert shop.sent() == winner
    assert shop.evalkit("task=install", f"run={ran.folder}").code == 0
    assert shop.evalkit("task=rollback").code == 0
    assert shop.sent() == baseline


def test_a_winner_is_gated_exported_and_replayed_and_an_edit_since_is_noticed(shop):
    shop.write("instruction='Answer.', tools=[find, refund]")
    Path("winner").mkdir()
    Path("winner/pupil.tools.refund.txt").write_text(NEW)
    gate = shop.run("task=gate", "instruction=winner")
    assert gate.code == 0 and "Pays an order back" in gate.out

    recorded = shop.run(*ONE_CASE, "instruction=winner", "cache=true")
    assert shop.run(*ONE_CASE, "instruction=winner", "cache=replay").statuses == recorded.statuses
    assert shop.run(*ONE_CASE, "cache=replay").statuses == {"test-beta": "error"}

    assert shop.evalkit("task=export", f"run={gate.folder}", "export.out=out").code == 0
    assert [each.name for each in Path("out/instructions").iterdir()] == ["pupil.tools.refund.txt"]
    out = Path("out").absolute()
    shop.forget()
    exported = Recipe.read(out).app(out, BasePlugin("none"))
    keys = ("mlflow.enabled=false", "tools.live=all")
    assert evaluate(exported, *keys, evalset="test.jsonl").report["pass_rate"] == 1

    shop.write("instruction='Answer.', tools=[find, refund]", "refund.__doc__ = 'Ask first.'")
    refused = shop.evalkit("task=install", f"run={gate.folder}")
    assert refused.code == 1 and "pupil's tool refund has changed" in refused.out


def test_stubs_guards_and_confirmation_hold_for_a_rewritten_tool(shop):
    guard = "def guard(tool, args, **_): return {'guarded': 1} if args['order'] == 'beta' else None"
    tool = "FunctionTool(refund, require_confirmation=lambda order, **_: order == 'gamma')"
    shop.write(f"tools=[{tool}], before_tool_callback=guard", guard)
    Path("stubs.yaml").write_text("refund: {returns: {stubbed: 1}}")
    answer = shop.answer
    shop.answer = lambda asked: (
        answer(asked) if asked.tool_result else Call("refund", {"order": asked.text.split()[-1]})
    )
    rules = ("tools.stubs=stubs.yaml", "tools.live=[]", "tools.confirm=reject")
    ran = shop.run(*ONLY_TOOLS, "loop.tools=refund", *rules)
    assert (ran.report["loop"]["stopped"], marks(shop.evalkit)) == ("passed", [])
    rewritten = [each for each in shop.attempts if each.tool_result and NEW in str(each.body)]
    assert {
        each.text: list(each.tool_result["response"]) for each in rewritten if "train" in each.text
    } == {
        "train alpha": ["stubbed"],
        "train beta": ["guarded"],
        "train gamma": ["error"],
    }


def test_a_shared_tool_is_one_text_beside_the_instruction(shop, loop):
    aide = "aide = Agent(name='aide', model=MODEL, tools=[refund])"
    shop.write("instruction='Pass it on.', tools=[refund], sub_agents=[aide]", aide)
    answer, transfer = shop.answer, Call("transfer_to_agent", {"agent_name": "aide"})
    shop.answer = lambda asked: transfer if "Pass it on" in asked.system else answer(asked)
    shop.coach("Pass it on at once.", NEW)
    ran = shop.run(loop, "loop.tools=refund")
    assert [each.instructions for each in candidates(ran)[:2]] == [
        {"pupil": "Pass it on.", "pupil.tools.refund": "Pays an order back."},
        {"pupil": "Pass it on at once.", "pupil.tools.refund": NEW},
    ]
    assert ran.report["gate"]["decision"] == "ship"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("loop=workflow loop.tools=refnd", "Did you mean 'refund'?"),
        ("loop=workflow loop.agents=pupil.static_instruction", "has no static_instruction"),
        ("instruction=pupil.tools.refnd.txt", "Did you mean 'pupil.tools.refund'?"),
    ],
)
def test_a_text_that_is_not_there_is_refused(shop, arguments, said):
    shop.write("tools=[refund]")
    Path("pupil.tools.refnd.txt").write_text(NEW)
    ran = shop.run(*arguments.split())
    assert (ran.code, shop.server.requests) == (2, [])
    assert said in ran.out


STATIC = "static_instruction=types.Content(parts=[types.Part(text=t) for t in ('Sell.', 'Smile.')])"
TYPES = "from google.genai import types"


@pytest.mark.oldest_adk
def test_a_static_instruction_that_stands_alone_is_rewritten_and_installed(shop):
    shop.write(STATIC, TYPES)
    ran = shop.run("loop=workflow")
    assert candidates(ran)[0].instructions == {"pupil.static_instruction": "Sell.\n\nSmile."}
    assert "Smile." in next(filter(is_coaching, shop.server.requests)).text
    baseline, winner = shop.gated()
    assert shop.sent() == baseline

    shop.write(code_of(shop.evalkit("task=install", f"run={ran.folder}")))
    assert shop.sent() == winner
    shop.evalkit("task=rollback")
    assert shop.sent() == baseline


def test_beside_an_instruction_it_is_rewritten_only_by_name(shop):
    shop.write(f"{STATIC}, instruction='Answer.'", TYPES)
    plain = shop.run("loop=workflow", "loop.max_rounds=1")
    assert list(plain.report["loop"]["instructions"]) == ["pupil"]
    assert "add pupil.static_instruction to loop.agents" in plain.out
    named = shop.run("loop=workflow", "loop.agents=pupil.static_instruction")
    assert named.report["loop"]["instructions"] == {
        "pupil.static_instruction": f"Sell.\n\nSmile.\n{NEW}"
    }
