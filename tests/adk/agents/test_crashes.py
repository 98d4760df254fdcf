"""Whatever the user's code does, it costs one attempt, and the report says where."""

import asyncio

import pytest

from evalkit import evaluate_async
from support.own import case, evalset, examine, source, speaker, transcripts, write
from support.server import Call

IMPORTS = """
import asyncio, functools, sys, threading
from google.adk.plugins import ReflectAndRetryToolPlugin
from google.adk.workflow import Workflow
"""
TOOL = "def act():\n    fail()\n"
ROOT = "root_agent = llm('root', tools=[act])"
SITES = {
    "tool": (TOOL + ROOT, "tool act"),
    "task in a tool": (
        "async def later(): fail()\nasync def act(): await asyncio.create_task(later())\n" + ROOT,
        "tool act",
    ),
    "thread in a tool": ("async def act(): await asyncio.to_thread(fail)\n" + ROOT, "tool act"),
    "parallel agents": (
        TOOL
        + "root_agent = ParallelAgent(name='p', sub_agents=[llm('root', tools=[act]), llm('b')])",
        "tool act",
    ),
    "tool callback": (
        "def act(): return {}\ndef guard(tool, args, tool_context): fail()\n"
        "root_agent = llm('root', tools=[act], before_tool_callback=guard)",
        "before_tool_callback guard",
    ),
    "partial callback": (
        "def log(level, callback_context, llm_response): fail()\n"
        "root_agent = llm('root', after_model_callback=[functools.partial(log, 1)])",
        "after_model_callback log",
    ),
    "instruction": (
        "def brief(context): fail()\n"
        "root_agent = Agent(name='root', model='gemini-2.5-flash', instruction=brief)",
        "instruction brief",
    ),
    "plugin": (
        "class Audit(BasePlugin):\n    async def before_model_callback(self, **given): fail()\n"
        "app = App(name='a', root_agent=llm('root'), plugins=[Audit('audit')])",
        "before_model_callback of the plugin audit",
    ),
    "node": (TOOL + "root_agent = Workflow(name='w', edges=[('START', act)])", "node act"),
}
FAILURES = {"KeyError": "{}['day']", "SystemExit": "sys.exit(0)"}


def agent(body, failure="sys.exit(0)"):
    return {"bot/agent.py": source(f"{IMPORTS}def fail(): {failure}\n{body}\n")}


def line_of(text, files):
    return 1 + files["bot/agent.py"].partition(text)[0].count("\n")


def acting(request):
    asked = speaker(request) == "root" and request.text == "Hi" and not request.tool_result
    return Call("act") if asked else "Hello."


@pytest.mark.parametrize("kind", FAILURES)
@pytest.mark.parametrize(("body", "site"), SITES.values(), ids=SITES)
def test_a_crash_is_a_failure_that_names_its_place(evalkit, server, body, site, kind):
    server.brain, files = acting, agent(body, FAILURES[kind])
    ran = examine(evalkit, files)
    assert (ran.code, ran.statuses) == (1, {"a": "failed"}), ran.out
    [transcript], line = transcripts(ran), line_of("def fail", files)
    assert dict(transcript.crash) == {
        "type": kind,
        "site": site,
        "file": "bot/agent.py",
        "line": line,
    }
    assert transcript.fault.startswith(f"The agent raised {kind}: ")
    assert transcript.fault.endswith(f" ({site}, bot/agent.py, line {line})")


def test_the_place_is_in_the_users_code_and_comes_before_a_long_message(evalkit, server):
    server.brain = acting
    files = agent(TOOL + ROOT, "__import__('yaml').safe_load('{')")
    [transcript] = transcripts(examine(evalkit, files))
    place = f"tool act, bot/agent.py, line {line_of('def fail', files)}"
    assert transcript.fault.startswith(f"The agent raised ParserError ({place}): while parsing")


def test_an_exit_among_parallel_calls_leaves_the_other_cases_alone(evalkit, server):
    both = [{"functionCall": {"name": name, "args": {}}} for name in ("wait", "act")]
    server.brain = lambda request: both if request.text == "Hi" else "Hello."
    body = "async def wait(): await asyncio.sleep(60)\nroot_agent = llm('root', tools=[wait, act])"
    ran = examine(evalkit, agent(TOOL + body), cases=[case(), case("b", say="Other")])
    assert (ran.code, ran.statuses) == (1, {"a": "failed", "b": "passed"}), ran.out


SWALLOWED = {
    "by an AgentTool": "def guard(callback_context): fail()\n"
    "root_agent = llm('root', tools=[AgentTool(llm('act', before_agent_callback=guard))])",
    "by gather": "async def later(): fail()\n"
    "async def act(): await asyncio.gather(later(), return_exceptions=True)\n" + ROOT,
}


@pytest.mark.parametrize("body", SWALLOWED.values(), ids=SWALLOWED)
def test_an_exit_that_is_swallowed_still_ends_the_attempt(evalkit, server, body):
    server.brain = acting
    [transcript] = transcripts(examine(evalkit, agent(body)))
    assert (transcript.crash.type, len(server.requests)) == ("SystemExit", 1)


def test_a_tool_that_lets_a_cancellation_out_does_not_interrupt_the_run(evalkit, server):
    server.brain = acting
    ran = examine(evalkit, agent(TOOL + ROOT, "raise asyncio.CancelledError"))
    assert (ran.code, ran.statuses) == (1, {"a": "failed"}), ran.out


@pytest.mark.parametrize("kind", FAILURES)
def test_a_crash_in_reset_data_is_an_error(evalkit, server, kind):
    ran = examine(evalkit, agent("reset_data = fail\nroot_agent = llm('root')", FAILURES[kind]))
    assert (ran.code, ran.statuses) == (3, {"a": "error"}), ran.out
    [transcript] = transcripts(ran)
    assert (transcript.crash.type, transcript.crash.site) == (kind, "reset_data")
    assert "(bot/agent.py, line " in transcript.error


@pytest.mark.parametrize("body", ["fail()", "async def get_agent_async(): fail()"])
def test_an_exit_while_the_agent_loads_is_bad_input(evalkit, server, body):
    ran = examine(evalkit, agent(body))
    assert ran.code == 2
    assert "SystemExit: 0 (bot/agent.py, line " in ran.out


CHECKS = {
    "plain": ("def check(case, transcript): sys.exit(0)", 3, "SystemExit: 0"),
    "async": ("async def check(case, transcript): sys.exit(0)", 3, "SystemExit: 0"),
    "raising": ("def check(case, transcript): 1 / 0", 3, "ZeroDivisionError: division by zero"),
    "at import": ("sys.exit(0)", 2, "SystemExit: 0"),
}


@pytest.mark.parametrize(("body", "code", "said"), CHECKS.values(), ids=CHECKS)
def test_a_judges_crash_names_its_place(evalkit, server, body, code, said):
    files = {"checks.py": f"import sys\n{body}\n"}
    ran = examine(evalkit, files, "judge=checker", "judge.checker.function=checks.py:check")
    assert ran.code == code, ran.out
    shown = ran.report["cases"][0]["verdicts"]["checker"]["reasons"][0] if code == 3 else ran.out
    assert f"{said} (checks.py, line 2)" in shown


def test_the_callers_loop_survives_an_exit_and_keeps_its_task_factory(evalkit, server):
    server.brain, made = acting, []
    write(evalkit.folder, agent(TOOL + ROOT) | {"e.evalset.json": evalset(case())})

    def factory(loop, coroutine, **options):
        made.append(coroutine)
        return asyncio.Task(coroutine, loop=loop, **options)

    async def main():
        asyncio.get_running_loop().set_task_factory(factory)
        result = await evaluate_async(
            "bot", "tools.live=all", "mlflow.enabled=false", evalset="e.evalset.json"
        )
        return result.counts["failed"], asyncio.get_running_loop().get_task_factory()

    assert asyncio.run(main()) == (1, factory)
    assert made


ODD = """
def deep(levels): return functools.reduce(lambda inner, _: {"x": inner}, range(levels), {})
ring = {"name": "kept"}
ring["me"] = ring
def keep(tool_context, value): tool_context.state.update({"v": value, "other": 1})
"""
ODD_VALUES = {
    "deep result": ("deep(220)", "passed"),
    "deeper result": ("deep(3000)", "failed"),
    "circular result": ("ring", "failed"),
    "deep state": ("keep(tool_context, deep(220))", "passed"),
    "deeper state": ("keep(tool_context, deep(3000))", "failed"),
    "circular state": ("keep(tool_context, ring)", "passed"),
    "state that cannot be copied": ("keep(tool_context, threading.Lock())", "failed"),
    "half a character": ("keep(tool_context, {'\\ud83d': '\\ud83d'})", "passed"),
    "half a character in a crash": ("getattr(sys, '\\ud83d')", "failed"),
}


@pytest.mark.parametrize(("value", "status"), ODD_VALUES.values(), ids=ODD_VALUES)
def test_an_odd_value_leaves_a_run_that_opens(evalkit, server, caplog, value, status):
    # ADK logs the crash, and xdist cannot pass a log that holds half a character.
    caplog.set_level("CRITICAL", "google_adk")
    server.brain = acting
    files = agent(f"{ODD}def act(tool_context): return {value}\n{ROOT}")
    ran = examine(evalkit, files, cases=[case(), case("b", say="Other")])
    assert ran.report["stopped"] is None, ran.out
    assert ran.statuses == {"a": status, "b": "passed"}, ran.out
    assert (ran.folder / "report.html").exists()
    assert evalkit(f"resume={ran.folder}").statuses == ran.statuses


def test_deep_arguments_are_cut_short(evalkit, server):
    deep = {}
    for _ in range(220):
        deep = {"x": deep}
    server.brain = lambda request: "Hello." if request.tool_result else Call("act", deep)
    ran = examine(evalkit, agent(f"def act(x: dict): return 1\n{ROOT}"))
    assert "[nested too deeply]" in str(transcripts(ran)[0].tool_calls[0].args)


ANSWER = "lambda **given: {'error': 'Try again.'}"
RECOVERIES = {
    "plugin": "app = App(name='a', root_agent=llm('root'), plugins=[ReflectAndRetryToolPlugin()])",
    "error callback": f"root_agent = llm('root', on_tool_error_callback={ANSWER})",
    "before callback": f"root_agent = llm('root', before_tool_callback={ANSWER})",
    "without the plugins": f"inner = llm('root', on_tool_error_callback={ANSWER})\n"
    "root_agent = llm('outer', tools=[AgentTool(inner, include_plugins=False)])",
}


@pytest.mark.parametrize("body", RECOVERIES.values(), ids=RECOVERIES)
def test_a_call_of_an_unknown_tool_fails_whoever_answers_it(evalkit, server, body):
    def brain(request):
        delegates = speaker(request) == "outer" and not request.tool_result
        return Call("root", {"request": "Hi"}) if delegates else acting(request)

    server.brain = brain
    [transcript] = transcripts(examine(evalkit, agent(body)))
    assert transcript.response == "Hello."
    assert (transcript.fault, transcript.crash) == (
        "root called act, a tool that it does not have.",
        None,
    )


def test_an_exit_in_a_custom_metric_is_an_error(evalkit, server):
    criteria = {
        "criteria": {"mine": 0.5},
        "custom_metrics": {"mine": {"code_config": {"name": "bot.leaving.score"}}},
    }
    files = {"bot/leaving.py": "def score(*given): raise SystemExit", "test_config.json": criteria}
    ran = examine(evalkit, files)
    assert (ran.code, ran.statuses) == (3, {"a": "error"}), ran.out
    [reason] = ran.report["cases"][0]["verdicts"]["mine"]["reasons"]
    assert reason.endswith("SystemExit (bot/leaving.py, line 1)")


ODD_GRADES = {
    "circular reasons": ("grade.reasons.append(grade.reasons)", "passed"),
    "circular counts": ("grade.counts['n'] = grade.counts", "error"),
    "huge count": ("grade.counts['n'] = 10**5000", "error"),
    "half a character": ("grade.reasons.append('\\ud83d')", "passed"),
    "half a character in a count": ("grade.counts['\\ud83d'] = 1", "passed"),
}


@pytest.mark.parametrize(("change", "status"), ODD_GRADES.values(), ids=ODD_GRADES)
def test_an_odd_grade_leaves_a_run_that_opens(evalkit, server, change, status):
    check = f"def check(case, transcript):\n    grade = Grade(score=1); {change}; return grade"
    files = {"checks.py": f"from evalkit import Grade\n{check}\n"}
    ran = examine(evalkit, files, "judge=checker", "judge.checker.function=checks.py:check")
    assert ran.report, ran.out
    assert ran.statuses == {"a": status}, ran.out
    assert len(transcripts(ran)) == 1
