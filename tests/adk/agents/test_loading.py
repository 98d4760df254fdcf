import email
import os
import sys

import pytest

from support.own import case, examine, source, speaker, write
from support.server import Call

NAMED = source("root_agent = llm('found')")
YAML = "name: found\nmodel: gemini-2.5-flash\ninstruction: '[found]'\n"

FORMS = {
    "no __init__": ({"bot/agent.py": NAMED}, "bot"),
    "package": ({"bot/agent.py": NAMED, "bot/__init__.py": "from . import agent"}, "bot/"),
    "in __init__": ({"pkg/__init__.py": NAMED}, "pkg"),
    "agent.py": ({"bot/agent.py": "from .parts import *", "bot/parts.py": NAMED}, "bot/agent.py"),
    "absolute import": ({"bot/agent.py": "from bot.parts import *", "bot/parts.py": NAMED}, "bot"),
    "lone file": ({"lone.py": NAMED}, "lone.py"),
    "app first": (
        {"bot/agent.py": source() + "\napp = App(name='x', root_agent=llm('found'))"},
        "bot",
    ),
    "a web app": ({"bot/agent.py": NAMED + "\napp = object()"}, "bot"),
    "yaml": ({"conf/root_agent.yaml": YAML}, "conf"),
    "yaml file": ({"conf/root_agent.yaml": YAML}, "conf/root_agent.yaml"),
    "module": ({"team/a.py": source("mine = llm('found')")}, "team.a:mine"),
    "file and name": ({"bot/agent.py": source("mine = llm('found')")}, "bot/agent.py:mine"),
    "hyphens": ({"my-bot/agent.py": "from .x import *", "my-bot/x.py": NAMED}, "my-bot"),
    "any name": ({"2 é v1.0/agent.py": "from .x import *", "2 é v1.0/x.py": NAMED}, "2 é v1.0"),
    "a library's name": ({"email/agent.py": NAMED}, "email"),
    "a reserved name": ({"user/agent.py": NAMED}, "user"),
}


@pytest.mark.parametrize(("files", "path"), FORMS.values(), ids=FORMS)
def test_every_form_loads(evalkit, server, files, path):
    ran = examine(evalkit, files, path=path)
    assert ran.code == 0, ran.out
    assert list(map(speaker, server.requests)) == ["found"]
    assert sys.modules["email"] is email


def test_yaml_names_tools_and_sub_agents_in_its_folder(evalkit, server):
    files = {
        "conf/root_agent.yaml": YAML + "sub_agents:\n  - config_path: aide.yaml\n",
        "conf/aide.yaml": "name: aide\ninstruction: '[aide]'\ntools:\n  - name: conf.tools.greet\n",
        "conf/tools.py": "def greet() -> str:\n    return 'Hello.'",
    }
    replies = iter([Call("transfer_to_agent", {"agent_name": "aide"}), Call("greet")])
    server.brain = lambda r: next(replies, None) or r.tool_result["response"]["result"]
    assert examine(evalkit, files, path="conf").code == 0


def test_get_agent_async_is_awaited_and_its_stack_closed(evalkit, server):
    body = """
        import contextlib, pathlib
        async def get_agent_async():
            stack = contextlib.AsyncExitStack()
            stack.callback(pathlib.Path("closed").touch)
            return llm("found"), stack
    """
    assert examine(evalkit, {"bot/agent.py": source(body)}).code == 0
    assert (evalkit.folder / "closed").exists()


def test_agents_with_one_folder_name_are_kept_apart(evalkit, server):
    for name in ("one", "two"):
        body = "from bot.names import A\nfrom words import B\nroot_agent = llm(A + B)"
        files = {"agent.py": source(body), "names.py": f"A = {name!r}", "words.py": f"B = {name!r}"}
        write(evalkit.folder / name / "bot", files)
    for name in ("one", "two", "one"):
        assert examine(evalkit, path=f"{name}/bot").code == 0
    assert list(map(speaker, server.requests)) == ["oneone", "twotwo", "oneone"]


def test_the_nearest_dotenv_is_loaded_before_the_import(evalkit, server):
    del os.environ["ADK_DISABLE_LOAD_DOTENV"], os.environ["GOOGLE_API_KEY"]
    files = {
        ".env": "WHO=far",
        "bot/.env": f"WHO=near\nGOOGLE_API_KEY={server.key}",
        "bot/agent.py": source("import os\nroot_agent = llm(os.environ['WHO'])"),
    }
    ran = examine(evalkit, files)
    assert list(map(speaker, server.requests)) == ["near"]
    assert "bot/.env" in ran.out


@pytest.mark.parametrize("module", ["bot.metrics", "metrics"])
def test_custom_metrics_are_found_in_the_agents_folder(evalkit, server, module):
    metric = (
        "from google.adk.evaluation.evaluator import EvaluationResult\n"
        "def fine(metric, actual, expected, scenario): return EvaluationResult(overall_score=1.0)"
    )
    custom = {"fine": {"code_config": {"name": f"{module}.fine"}}}
    files = {
        "deep/bot/agent.py": source(),
        "deep/bot/metrics.py": metric,
        "test_config.json": {"criteria": {"fine": 1.0}, "custom_metrics": custom},
    }
    ran = examine(evalkit, files, path="deep/bot")
    assert ran.code == 0, ran.out


MISTAKES = {
    "nowhere": ({}, "nowhere", "There is no agent at nowhere"),
    "the parent": ({}, ".", "Did you mean"),
    "an evalset": ({}, "exam.evalset.json", "is not an agent"),
    "misnamed": ({"bot/agent.py": source("mine = llm('a')")}, "bot", "Rename mine to root_agent"),
    "no agent": ({"bot/agent.py": "root_agent = 3"}, "bot", "is of type int"),
    "raises": ({"bot/agent.py": "\nimport absent_lib"}, "bot", "agent.py, line 2"),
    "syntax": ({"bot/agent.py": "def ("}, "bot", "SyntaxError"),
    "exits": ({"bot/agent.py": "raise SystemExit('no key')"}, "bot", "no key"),
    "attribute": ({}, "bot/agent.py:root_agnt", "Did you mean 'root_agent'?"),
    "module": ({}, "absent.agent:root_agent", "No module named 'absent'"),
    "yaml": ({"conf/root_agent.yaml": "name: [a"}, "conf", "Cannot load the agent at conf"),
}


@pytest.mark.parametrize(("files", "path", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named(evalkit, server, files, path, message):
    ran = examine(evalkit, files, path=path)
    assert (ran.code, server.requests) == (2, [])
    assert message in ran.out
    assert len(ran.out.splitlines()) == 1


def test_reset_data_runs_before_each_attempt_alone(evalkit, server):
    body = """
        import asyncio
        seen = []
        def reset_data(): seen.clear()
        async def count() -> int:
            seen.append(1)
            await asyncio.sleep(0.01)
            return len(seen)
        root_agent = llm("root", tools=[count])
    """
    server.brain = lambda r: (
        str(r.tool_result["response"]["result"]) if r.tool_result else Call("count")
    )
    ran = examine(evalkit, {"bot/agent.py": source(body)}, "repeats=4", cases=[case(reference="1")])
    assert (ran.code, ran.report["counts"]["passed"]) == (0, 4)
    assert "one at a time" in ran.out


def test_no_reset_comes_between_an_attempt_and_its_judges(evalkit, server):
    body = """
        def reset_data():
            with open("log", "a") as log: log.write("reset ")
        root_agent = llm("root")
    """
    check = (
        "import asyncio\n"
        "async def check(case, transcript):\n"
        "    await asyncio.sleep(0.05)\n"
        "    with open('log', 'a') as log: log.write('judge ')\n"
        "    return True\n"
    )
    files = {"bot/agent.py": source(body), "check.py": check}
    ran = examine(
        evalkit, files, "repeats=3", "judge=checker", "judge.checker.function=check.py:check"
    )
    assert (ran.code, (evalkit.folder / "log").read_text()) == (0, "reset judge " * 3), ran.out
