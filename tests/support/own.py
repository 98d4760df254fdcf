"""A user's own agents and evalsets, written into the test's folder."""

import json
from textwrap import dedent

from evalkit.store.folder import RunFolder

HEAD = """\
from google.adk.agents import Agent, BaseAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.adk.tools.agent_tool import AgentTool

def llm(name, **more):
    return Agent(name=name, model="gemini-2.5-flash", instruction=f"[{name}]", **more)
"""


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


def source(body="root_agent = llm('root')"):
    return HEAD + dedent(body)


def case(name="a", say="Hi", reference="Hello.", calls=None, **more):
    turn = {"user_content": {"parts": [{"text": say}]}}
    if reference is not None:
        turn["final_response"] = {"parts": [{"text": reference}]}
    if calls is not None:
        turn["intermediate_data"] = {"tool_uses": calls}
    return {"eval_id": name, "conversation": [turn], **more}


def evalset(*cases):
    return {"eval_set_id": "exam", "eval_cases": list(cases)}


def examine(evalkit, files=None, *arguments, path="bot", cases=None, live="all"):
    """Runs the command line on these files, laid over a plain agent and a one-case evalset.

    `live` is `tools.live` unless the arguments give it. `None` leaves it unset.
    """
    if live and not any(str(each).startswith("tools.live=") for each in arguments):
        arguments = (f"tools.live={live}", *arguments)
    exam = {"exam.evalset.json": evalset(*([case()] if cases is None else cases))}
    write(evalkit.folder, exam | {"bot/agent.py": source()} | (files or {}))
    return evalkit(
        "world=evalset", "world.path=exam.evalset.json", f"agent.path={path}", *arguments
    )


def transcripts(ran):
    history = RunFolder(ran.folder).history()
    return [attempt.transcript for attempt in history.attempts(history.main)]


def speaker(request):
    """The name of the agent that made a request."""
    return request.system.partition("[")[2].partition("]")[0]
