"""What each key and task does with an agent at an address."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.remote import GREET, RESOURCE, Scripted, case, event, stream, words


@pytest.mark.parametrize(
    "argument",
    [
        *("tools.stubs=stubs.yaml", "tools.backend=shop.py:Shop", "tools.recorded=true"),
        *("cache=true", "cache=replay", "instruction=new.txt", "model=gemini", "loop=gepa"),
        *("limits.cost=1", "limits.tokens=9", "limits.calls=9", "report.adk_web=true"),
        *(
            "tools.live=null",
            "tools.live=[look]",
            "agent.path=bot",
            "baseline_url=URL",
        ),
        *(f"task={name}" for name in ("install", "export", "bundle", "serve", "init", "gate")),
    ],
)
def test_what_cannot_apply_is_refused_before_any_request(examine, bot, argument):
    ran = examine(argument.replace("URL", bot.url))

    key = "agent.url" if argument.startswith("task=") else argument.partition("=")[0]
    assert ran.code == 2 and key in ran.out and not bot.requests, ran.out


def test_a_project_file_gives_way_in_its_agent_but_not_in_its_stubs(examine, evalkit, bot):
    Path("stubs.yaml").write_text("look: {returns: {}}")
    Path("evalkit.yaml").write_text("agent: {path: bot}\ntools: {stubs: stubs.yaml}\n")
    assert "tools.stubs=null" in words(examine())
    assert examine("tools.stubs=null").code == 0

    Path("evalkit.yaml").write_text(f"agent: {bot.url}\nevalset: cases.evalset.json\n")
    assert evalkit("tools.live=all").code == 0
    sent = len(bot.messages)
    assert evalkit("world=dinner").code == 0 and len(bot.messages) == sent


@pytest.mark.parametrize(
    ("refused", "more"),
    [
        (case("a", "Hi", calls=[]), []),
        (case("a", "Hi", forbidden=["refund"]), []),
        (GREET, ["judge=trajectory", "judge.trajectory.forbidden=[refund]"]),
        (GREET, ["judge=checker", "judge.checker.function=operator:is_not"]),
        (GREET, ["judge=assertions", "judge.assertions.max_cost=1"]),
        (case("a", "Hi", calls=[]), ["judge=criteria"]),
        (case("a", "Hi", contains="Hello", tools={"look": {"returns": {}}}), []),
        (case("a", "Hi", contains="Hello", state={"tier": "gold"}), []),
    ],
)
def test_what_a_plain_a2a_agent_cannot_show_or_take_is_refused(examine, bot, refused, more):
    bot.serve_card()

    ran = examine(*more, cases=[refused])

    assert ran.code == 2 and "Leave the case out" in words(ran) and not bot.messages, ran.out


def test_state_that_all_users_share_is_not_set(examine, bot):
    ran = examine(cases=[case("a", "Hi", contains="Hello", state={"app:open": False})])

    assert ran.code == 2 and "every user" in words(ran)


def test_state_that_all_users_share_passes_no_case(examine, bot):
    bot.session["state"] = {"app:open": False}

    ran = examine(cases=[case("a", "Close the shop", final_state={"app:open": False})])

    assert ran.code == 2 and "any other user" in words(ran) and not bot.messages


def test_expected_changes_are_refused(examine, bot):
    ran = examine(cases=[case("a", "Hi", contains="Hello", changes={})])

    assert ran.code == 2 and "Leave the case out" in words(ran) and not bot.messages


def test_a_later_judge_is_not_misled_by_what_was_not_shown(examine, evalkit, bot, server):
    bot.serve_card()
    said = {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Hello"}]}
    bot.answer = lambda body: stream({"jsonrpc": "2.0", "id": 1, "result": {"message": said}})
    run = f"run={examine().folder}"

    banned = evalkit("task=rejudge", run, "judge=trajectory", "judge.trajectory.forbidden=[refund]")
    Path("rubric.txt").write_text("It calls no tool.")
    evalkit("task=rejudge", run, "judge=rubric", "judge.rubric.file=rubric.txt")

    assert banned.statuses == {"greet": "error"} and len(bot.messages) == 1
    assert "unseen" in server.requests[0].text and "`unseen`" in server.requests[0].system


def test_the_grader_is_not_the_agents_model(examine, bot):
    asked = case("greet", "Hi")
    asked["conversation"][0]["final_response"] = {"parts": [{"text": "Good day to you."}]}

    ran = examine(cases=[asked])

    assert ran.code == 2 and "grader=" in ran.out and not bot.messages


def test_doctor_verify_and_a_dry_run_send_no_message(examine, bot):
    doctor, plan = examine("task=doctor"), examine("dry_run=true").report["plan"]

    assert doctor.code == 0 and bot.url in doctor.report["checks"]["agent"]["detail"]
    assert (plan["attempts"], plan["cost"], plan["model_calls"]) == (1, None, None)
    assert examine("task=verify").code == 0
    assert "Did you mean 'bot'" in examine("task=doctor", "agent.app=bto").out
    bot.pages["/list-apps"] = (403, "No.")
    assert "refused the credentials" in words(examine("task=doctor"))
    assert {method for method, *_ in bot.requests} == {"GET"}


def test_ask_and_only_failed_reach_the_same_agent(examine, evalkit, bot):
    ran = examine(cases=[GREET, case("part", "Bye", contains="Farewell")])
    again = evalkit("only=failed", f"run={ran.folder}")
    Path("questions.csv").write_text("prompt\nWho are you?\n")
    asked = examine("task=ask", "ask.file=questions.csv")

    assert again.statuses == {"part": "failed"} and "Agent: Hello." in asked.out


def test_cases_are_drafted_from_what_the_server_tells(examine, bot, server):
    tools = [{"functionDeclarations": [{"name": "find_parcel"}]}]
    bot.pages["/apps/bot/app-info"] = {"agents": {"bot": {"instruction": "Track.", "tools": tools}}}

    examine("task=generate", "generate.count=1", "generate.out=drafts.csv")

    asked = json.dumps(server.requests[0].body)
    assert "Track." in asked and "find_parcel" in asked and not bot.messages


def test_the_gate_and_a_comparison_set_one_deployment_against_another(examine, evalkit, bot):
    cases = [case(f"c{n}", f"Hi {n}", contains="Hello") for n in range(40)]
    with Scripted() as production:
        production.answer = lambda body: stream(event("Go away."))
        gate = examine("task=gate", f"baseline_url={production.url}", cases=cases)
        assert len(production.messages) == len(bot.messages) > 0
        before = examine(f"agent.url={production.url}", cases=cases[:8])
    after = examine(cases=cases[:8])
    compared = evalkit("task=compare", f"baseline={before.folder}", f"run={after.folder}")

    assert gate.report["gate"]["decision"] == "ship" and production.url in gate.out, gate.out
    assert compared.code == 0 and "agent.url" in compared.out
    for ran in (gate, compared):
        assert f"The new deployment ({bot.url}) did better" in ran.out, ran.out
    assert evalkit("task=install", f"run={gate.folder}").code == 2


@pytest.mark.parametrize(
    ("module", "extra"), [("a2a.client", "a2a"), ("agentplatform", "agent-engine")]
)
def test_a_missing_client_names_its_extra(examine, bot, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", bot.url)
    bot.serve_card()

    ran = examine(*[f"agent.url={RESOURCE}"] * (extra != "a2a"))

    assert ran.code == 2 and f"adk-evalkit[{extra}]" in ran.out


@pytest.mark.slow
def test_an_exam_in_process_imports_none_of_this(tmp_path):
    script = (
        "import sys, evalkit; evalkit.evaluate(None, 'world=dinner', 'mlflow.enabled=false');"
        "assert not {'evalkit.remote', 'a2a', 'agentplatform'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
