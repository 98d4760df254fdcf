"""`task=doctor` calls every model that the run would use."""

import re

from support.own import examine, source
from support.server import Status

TREE = source("""
    billing = Agent(name="billing", model="gemini-sub")
    helper = Agent(name="helper", model="gemini-tool")
    root_agent = Agent(
        name="root",
        model="gemini-root",
        sub_agents=[billing, Agent(name="heir")],
        tools=[AgentTool(helper)],
        generate_content_config={"thinking_config": {"thinking_budget": 7}},
    )
""")
CRITERIA = {
    "criteria": {
        "hallucinations_v1": {
            "threshold": 1,
            "judge_model_options": {"judge_model": "gemini-judge"},
        }
    },
    "user_simulator_config": {"model": "gemini-user"},
}
SCENARIO = {
    "eval_id": "a",
    "conversation_scenario": {"starting_prompt": "Hi", "conversation_plan": "Ask for tea."},
}


def called(server):
    return sorted(re.search("models/gemini-(.+):", each.path)[1] for each in server.requests)


def test_each_model_is_called_once_and_a_missing_one_hides_no_other(evalkit, server):
    server.brain = lambda request: Status(404) if "gemini-sub" in request.path else "Yes."
    files = {"bot/agent.py": TREE, "test_config.json": CRITERIA}

    ran = examine(evalkit, files, "task=doctor", cases=[SCENARIO])

    assert called(server) == ["judge", "root", "sub", "tool", "user"], ran.out
    assert ran.code == 2
    [failed] = [check["detail"] for check in ran.report["checks"].values() if not check["ok"]]
    assert "gemini-sub was not found" in failed
    assert "Serves: agent billing." in failed
    assert "Serves: agent root, agent heir." in ran.report["checks"]["model"]["detail"]
    assert "Serves: simulated user." in ran.out
    assert list(server.requests[0].body["generationConfig"]["thinkingConfig"].values()) == [7]


def test_a_loops_coach_and_the_audits_grader_are_called(evalkit, server):
    roles = (
        "coach=gemini",
        "coach.name=gemini-coach",
        "grader=gemini",
        "grader.name=gemini-grader",
    )

    ran = evalkit("task=doctor", "default_model=gemini-host", "loop=gepa", "audit=rubric", *roles)

    assert (ran.code, called(server)) == (0, ["coach", "grader", "host"]), ran.out
