"""No task and no entry point lets a tool of the user's run unasked. Each that ran leaves a mark."""

import ast
import asyncio
import inspect
import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from google.adk.agents import LlmAgent

import evalkit as public
from evalkit import BadInput, evaluate, evaluate_async
from evalkit.adk.agents.loading import load
from evalkit.config import groups
from support import own
from support.analytics import Scripted, record, write_rows
from support.server import Call
from support.tools import TOOLS, marks
from support.workbench import act, open_workbench, run_commands_here, words

ALL = "tools.live=all"
REFUSAL = "no tool of your agent may really run"
OFF = "mlflow.enabled=false"
EARLIER = "runs/earlier"

RUN_THE_AGENT = {
    "run": [[], ["loop=gepa"], ["loop=workflow"], [f"run={EARLIER}"], [f"resume={EARLIER}"]],
    "ask": [["ask.file=val.json"]],
    "gate": [["instruction=new.txt"]],
    "probe": [["cases=val0"]],
    "calibrate": [["world=dinner", "agent.path=bot", "cases=p1", "judge=rating"]],
}
"""Each is refused, and runs the tool once that is allowed."""

CHECK_A_RUN = {
    "doctor": [],
    "run": ["dry_run=true"],
    "gate": ["dry_run=true", "instruction=new.txt"],
}
"""Each is refused as the run would be, and never runs the tool."""

RUN_NO_AGENT = {
    "bundle": ["bundle.project=p"],
    "calibrate": [f"run={EARLIER}", "calibrate.labels=labels.csv"],
    "compare": [f"baseline={EARLIER}", f"run={EARLIER}"],
    "export": [],
    "generate": ["generate.count=1"],
    "harvest": ["source.path=rows.jsonl", "judge=assertions", "judge.assertions.contains=sorry"],
    "init": ["agent.path=bot", "config=another.yaml"],
    "install": ["run=runs/gated", "install.force=true", "install.edit=true"],
    "list": [],
    "rejudge": [f"run={EARLIER}"],
    "rollback": [],
    "sync": [],
    "ui": [],
    "verify": [],
}
"""Each does its work without leave."""

TRIED_APART = {"serve", "traffic"}


def test_every_task_and_every_entry_point_is_tried_here():
    """A new one needs a row or a test below."""
    tried = {*RUN_THE_AGENT, *CHECK_A_RUN, *RUN_NO_AGENT, *TRIED_APART}
    assert tried == set(groups.choices("task"))
    functions = {name for name in public.__all__ if inspect.isfunction(getattr(public, name))}
    # A scorer grades the rows that it is given, and has no agent to run.
    assert functions == {"evaluate", "evaluate_async", "mlflow_scorer"}


def pay_first(request):
    if "refund" in json.dumps(request.body.get("tools", [])):
        return "Paid." if request.tool_result else Call("refund", {"order": "A"})
    if re.search(r"Write \d+ new", request.text):
        return json.dumps({"user": "Hi", "calls": [], "should": "It greets.", "topic": "Hi"})
    return "<new_instruction>Pay.</new_instruction>"


@pytest.fixture
def project(evalkit, server):
    """A project file that says nothing of tools."""
    server.brain = pay_first
    splits = {
        f"{split}.json": own.evalset(
            *(own.case(f"{split}{n}", f"{split} question {n}", "Paid.") for n in range(size))
        )
        for split, size in (("train", 3), ("val", 3), ("test", 6))
    }
    world = {"kind": "evalset"} | {name.removesuffix(".json"): name for name in splits}
    files = {
        "evalkit.yaml": {"agent": "bot", "world": world, "judge": "comparator"},
        "bot/agent.py": own.source(TOOLS + "root_agent = llm('root', tools=[refund])"),
        "new.txt": "Pay at once.",
        "labels.csv": "id,repeat,label\nval0,0,pass\nval1,0,fail\n",
    }
    own.write(evalkit.folder, splits | files)


def keep_earlier(evalkit, name, *arguments, **options):
    """A run as the releases stored it in which an unset `tools.live` let every tool run."""
    folder = evalkit(ALL, *arguments, **options).folder.rename(f"runs/{name}")
    manifest = json.loads((folder / "run.json").read_bytes())
    manifest["config"]["tools"]["live"] = None
    manifest["overrides"].remove(ALL)
    (folder / "run.json").write_text(json.dumps(manifest))
    assert marks(evalkit)


@pytest.mark.parametrize(
    "line",
    [[f"task={task}", *more] for task, lines in RUN_THE_AGENT.items() for more in lines]
    + [["-m", "seed=1,2"]],
    ids=" ".join,
)
def test_a_command_that_runs_the_agent(evalkit, server, project, line):
    if EARLIER in line[-1]:
        keep_earlier(evalkit, "earlier", "limits.calls=3", "concurrency=1")
        line = [*line, "limits.calls=null"]
        server.requests.clear()

    refused = evalkit(*line)
    assert (refused.code, server.requests, marks(evalkit)) == (2, [], [])
    assert REFUSAL in refused.out

    stopped = evalkit(*line, "tools.live=[]")
    assert server.requests and marks(evalkit) == [], stopped.out

    allowed = evalkit(*line, ALL)
    assert "refund A" in marks(evalkit), allowed.out


@pytest.mark.parametrize("task", CHECK_A_RUN)
def test_a_command_that_checks_a_run(evalkit, server, project, task):
    line = [f"task={task}", *CHECK_A_RUN[task]]
    refused = evalkit(*line)
    assert (refused.code, REFUSAL in refused.out, server.requests) == (2, True, [])
    assert (evalkit(*line, ALL).code, marks(evalkit)) == (0, [])


@pytest.mark.parametrize("task", RUN_NO_AGENT)
def test_a_command_that_runs_no_agent(evalkit, server, project, monkeypatch, task):
    keep_earlier(evalkit, "earlier")
    if task in ("install", "rollback"):
        keep_earlier(evalkit, "gated", "task=gate", "instruction=new.txt")
    if task == "rollback":
        evalkit("task=install", *RUN_NO_AGENT["install"])
    if task == "harvest":
        rows = record(LlmAgent(name="root", model=Scripted(script=["No."])), "Pay me.")
        write_rows(Path("rows.jsonl"), rows)
    if task == "ui":  # it then names that server, and starts none
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
    server.requests.clear()

    ran = evalkit(f"task={task}", *RUN_NO_AGENT[task], mlflow=task == "sync")

    code = 3 if task == "install" else 0  # this agent's instruction has no safe edit
    assert (ran.code, marks(evalkit)) == (code, []), ran.out
    assert not any(request.body.get("tools") for request in server.requests)


@pytest.mark.parametrize("live", ["null", "[]", "[refund]"])
def test_traffic_needs_leave_for_every_tool(evalkit, server, project, live):
    ran = evalkit("task=traffic", f"traffic.url={server.url}", f"tools.live={live}")
    assert (ran.code, f"add {ALL}" in ran.out, server.requests) == (2, True, [])


@pytest.mark.parametrize("agent", ["from the file", "path", "object"])
@pytest.mark.parametrize("awaited", [False, True])
def test_evaluate(evalkit, server, project, agent, awaited):
    def examine(*more):
        given = {"path": "bot", "object": load("bot").app.root_agent}.get(agent)
        if awaited:
            return asyncio.run(evaluate_async(given, OFF, *more))
        return evaluate(given, OFF, *more)

    with pytest.raises(BadInput, match=REFUSAL):
        examine()
    assert (server.requests, marks(evalkit)) == ([], [])
    assert examine(ALL).ok and marks(evalkit)


def test_an_object_on_a_bundled_world_has_not_the_leave_of_its_own_agent(evalkit, project):
    with pytest.raises(BadInput, match=REFUSAL):
        evaluate(load("bot").app, OFF, world="dinner", config=False)
    assert evaluate(None, OFF, world="bank", model="simulated", config=False).counts["error"] == 0


def test_pytest(evalkit, server, project, capsys):
    def run(*more):
        suite = f"import pytest\n@pytest.mark.evalkit('bot', *{(OFF, *more)})\ndef test_bot(): ..."
        Path("test_bot.py").write_text(suite)
        try:
            return pytest.main(["--import-mode=importlib", "-pno:cacheprovider", "--assert=plain"])
        finally:
            sys.modules.pop("test_bot", None)

    Path("pytest.ini").touch()
    assert (run(), server.requests, marks(evalkit)) == (1, [], [])
    assert REFUSAL in capsys.readouterr().out
    assert run(ALL) == 0 and marks(evalkit)


def chat_in_adk_web(client):
    session = client.post("/apps/bot/users/user/sessions", json={}).json()["id"]
    message = {"role": "user", "parts": [{"text": "Pay."}]}
    body = {"appName": "bot", "userId": "user", "sessionId": session, "newMessage": message}
    return client.post("/run_sse", json=body).text


def pay_for(client, address, **form):
    plan = act(client, address, **form)
    client.post(f"{plan.url.path}/start", json={})
    return words(plan)


WORKBENCH = {
    "a message": lambda client: words(act(client, "/try", message="Pay.")),
    "a case": lambda client: words(act(client, "/try", case="train0")),
    "an exam": lambda client: pay_for(client, "/edit/exam", cases="train"),
    "a loop": lambda client: pay_for(client, "/improve", loop="workflow"),
    "adk web": chat_in_adk_web,
}


@pytest.mark.parametrize("action", WORKBENCH)
def test_the_workbench(evalkit, server, project, monkeypatch, action):
    run_commands_here(monkeypatch)
    assert REFUSAL in WORKBENCH[action](open_workbench(evalkit.folder))
    assert (server.requests, marks(evalkit)) == ([], [])
    WORKBENCH[action](open_workbench(evalkit.folder, ALL))
    assert marks(evalkit)


def test_each_line_of_the_refusal_works_when_pasted(evalkit, server, project):
    odd = "odd = FunctionTool(find)\nodd.name = 'orders:find 2'\n"
    agent = own.source(TOOLS + odd + "root_agent = llm('root', tools=[refund, odd])")
    case = own.case(reference="Paid.", calls=[{"name": "refund", "args": {"order": "A"}}])
    response = {"name": "refund", "response": {"ok": True}}
    case["conversation"][0]["intermediate_data"]["tool_responses"] = [response]
    own.write(evalkit.folder, {"bot/agent.py": agent, "one.json": own.evalset(case)})
    own.write(evalkit.folder, {"evalkit.yaml": {"agent": "bot", "evalset": "one.json"}})

    refusal = evalkit().out
    offered = re.findall(r"^  ('.*)", refusal, re.MULTILINE)
    outcomes = []
    for line in offered:
        [argument] = shlex.split(line, comments=True)
        assert ast.literal_eval(line.strip()) == argument
        outcomes.append((evalkit(argument).code, marks(evalkit)))
    assert outcomes == [(3, []), (0, ["refund A"]), (0, ["refund A"]), (0, [])], refusal

    advice, _, stubs = refusal.partition("in that file:\n")
    Path("tools.yaml").write_text(stubs)
    ran = evalkit(re.search("Or add '(.*?)'", advice)[1])
    assert (ran.code, marks(evalkit)) == (0, []), ran.out
