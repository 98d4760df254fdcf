"""One agent: in process, behind `adk api_server`, through `to_a2a`, and as an Agent Engine."""

import json
import os
import re
import shlex
import shutil
import sys
import threading
import time
from pathlib import Path

import google.auth
import httpx
import pytest

from evalkit import evaluate
from support.adk_cli import Server, make_server
from support.command import ROOT
from support.ports import free_port
from support.remote import RESOURCE, Token, case, exam

pytestmark = pytest.mark.slow

LOOKUP, REFUND = 'lookup {"order": 1}', 'refund {"order": 1}'
THROUGH_CLERK = f"clerk {json.dumps({'request': REFUND})}"

ANYWHERE = [
    (case("right", LOOKUP, calls=[("lookup", {"order": 1})], contains='"order": 1,'), "passed"),
    (case("wrong call", REFUND, calls=[("lookup", {"order": 1})]), "failed"),
    (case("wrong text", "Hi", contains="Goodbye"), "failed"),
    (case("two turns", "Hi", "Again", contains="desk has heard 3"), "passed"),
    (case("hand-off", 'transfer_to_agent {"agent_name": "expert"}', contains="expert"), "passed"),
    (case("yes", 'cancel {"order": 2}', confirm="approve", contains="cancelled"), "passed"),
    (case("no", 'cancel {"order": 3}', confirm="reject", contains="cancelled"), "failed"),
    (case("crash", "explode", **{"assert": {"not_contains": "Sorry"}}), "failed"),
    (case("blocked", "block", **{"assert": {"not_contains": "Sorry"}}), "failed"),
    (case("model down", "overload", contains="Hello"), "error"),
]
WITH_STATE = [
    (case("gold", LOOKUP, state={"tier": "gold"}, contains="gold"), "passed"),
    (case("kept", LOOKUP, final_state={"last": 1}), "passed"),
    (case("not kept", "Hi", final_state={"last": 1}), "failed"),
]
WITH_TOOL_LIST = [
    (case("forbidden", REFUND, forbidden=["refund"]), "failed"),
    (case("not called", LOOKUP, forbidden=["refund"]), "passed"),
    (case("few tokens", "Hi", **{"assert": {"max_tokens": 10}}), "passed"),
    (case("many tokens", LOOKUP, **{"assert": {"max_tokens": 10}}), "failed"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    shutil.copytree(ROOT / "tests/support/served/desk", folder / "agents/desk")
    return folder


@pytest.fixture(scope="module")
def servers(folder):
    port, script = free_port(), ROOT / "tests/support/served/other_protocols.py"
    apart = {"DESK_FOLDER": str(folder), "HOME": str(folder)}
    others = Server([sys.executable, str(script), str(port)], port, folder / "others.log", **apart)
    store = "--session_service_uri=memory://"  # SQLite refuses requests on a busy machine
    adk = make_server("api_server", folder / "agents", folder / "adk.log", store, **apart)
    with adk, others:
        adk.wait()
        others.wait()
        yield adk, others


@pytest.fixture
def places(servers, folder, monkeypatch):
    adk, others = servers
    monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", others.url)
    monkeypatch.setattr(google.auth, "default", lambda *a, **k: (Token(), "p"))
    return {
        "in process": f"agent.path={folder}/agents/desk",
        "api_server": f"agent.url={adk.url}",
        "a2a": f"agent.url={others.url}",
        "card": f"agent.url={others.url}/.well-known/agent-card.json",
        "engine": f"agent.url={RESOURCE}",
    }


def read_transcripts(ran):
    lines = map(json.loads, (ran.folder / "results.jsonl").read_text("utf-8").splitlines())
    attempts = [line["attempt"] for line in lines if line["type"] == "result"]
    return {each["case"]["id"]: each["transcript"] for each in attempts}


@pytest.mark.parametrize(
    ("place", "rows"),
    [
        ("in process", [*ANYWHERE, *WITH_STATE, *WITH_TOOL_LIST]),
        ("api_server", [*ANYWHERE, *WITH_STATE, *WITH_TOOL_LIST]),
        ("engine", [*ANYWHERE, *WITH_STATE]),
        ("a2a", ANYWHERE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_verdicts_are_the_same_wherever_the_agent_runs(evalkit, places, place, rows):
    ran = evalkit(places[place], *exam(*(each for each, _ in rows)), "limits.retries=0")

    assert ran.report and ran.statuses == {each["eval_id"]: s for each, s in rows}, ran.out
    found = read_transcripts(ran)
    [turn] = found["right"]["turns"]
    [call] = turn["tool_calls"]
    assert json.dumps([call["args"], call["result"]["order"]]) == '[{"order": 1}, 1]'
    assert [(c["input_tokens"], c["output_tokens"]) for c in turn["model_calls"]] == [(7, 3)] * 2
    assert "messages" not in turn and found["right"]["state"] == {"last": 1}
    assert found["hand-off"]["turns"][0]["model_calls"][-1]["agent"] == "expert"
    crash = found["crash"]
    assert (crash["crash"]["type"], crash["crash"]["site"]) == ("KeyError", "tool explode")
    assert "response" not in crash["turns"][0] and "SAFETY" in found["blocked"]["fault"]


@pytest.mark.parametrize(
    ("place", "refused"),
    [("card", each) for each, _ in [*WITH_STATE, *WITH_TOOL_LIST]]
    + [("engine", each) for each, _ in WITH_TOOL_LIST]
    + [("api_server", case("unlisted", "Hi", forbidden=["wire_money"]))],
    ids=lambda value: value if isinstance(value, str) else value["eval_id"],
)
def test_a_case_that_the_protocol_cannot_serve_is_refused(evalkit, places, place, refused):
    ran = evalkit(places[place], *exam(refused))

    assert ran.code == 2 and repr(refused["eval_id"]) in ran.out and not Path("runs").exists()


def test_what_an_agent_tool_hides_does_not_pass(evalkit, places):
    cases = exam(
        case("hidden", THROUGH_CLERK, forbidden=["refund"]),
        case("tokens", THROUGH_CLERK, **{"assert": {"max_tokens": 25}}),
        case("answer", THROUGH_CLERK, contains="refunded"),
    )

    here, there = (evalkit(places[each], *cases) for each in ("in process", "api_server"))

    assert here.statuses == {"hidden": "failed", "tokens": "failed", "answer": "passed"}
    assert there.statuses == {"hidden": "error", "tokens": "error", "answer": "passed"}
    assert there.code == 3 and "inside clerk" in " ".join(there.out.split())
    assert evalkit("task=rejudge", f"run={there.folder}").statuses == there.statuses


@pytest.mark.parametrize("place", ["api_server", "a2a"])
def test_a_simulated_user_converses(evalkit, places, server, place):
    replies = ["Again", "</finished>"]
    server.brain = lambda request: replies.pop(0)
    scenario = {"starting_prompt": "Hi", "conversation_plan": "Greet twice."}
    talk = {"eval_id": "talk", "conversation_scenario": scenario}
    talk["evalkit"] = {"assert": {"contains": "heard 3"}}

    ran = evalkit(places[place], *exam(talk), "user=gemini")

    assert ran.statuses == {"talk": "passed"}, ran.out


def test_each_attempt_has_a_user_and_removes_its_session(evalkit, places, servers, folder):
    ran = evalkit(places["api_server"], *exam(case("a", "Hi", contains="heard 1")), "repeats=3")

    users = set(re.findall(r"/users/(evalkit-\w+)/sessions", (folder / "adk.log").read_text()))
    assert ran.code == 0 and len(users) >= 3
    with httpx.Client(base_url=servers[0].url) as client:
        assert not any(client.get(f"/apps/desk/users/{each}/sessions").json() for each in users)


def test_earlier_events_are_part_of_the_session(evalkit, places):
    later = case("later", "Again", state={"a": 1}, contains="heard 3")
    later["session_input"]["events"] = [
        {"author": author, "content": {"role": role, "parts": [{"text": "Hi"}]}}
        for author, role in [("user", "user"), ("desk", "model")]
    ]

    assert evalkit(places["api_server"], *exam(later)).code == 0
    assert evalkit(places["engine"], *exam(later)).code == 2


def test_evaluate_and_mlflow_take_a_remote_agent(evalkit, places):
    arguments = [places["api_server"], *exam(ANYWHERE[0][0])]

    assert evaluate(None, *arguments, "mlflow.enabled=false").ok
    ran = evalkit(*arguments, mlflow=True)
    logged = ran.mlflow().get_run(ran.report["mlflow"]["run_id"]).data.metrics
    assert logged["pass_rate"] == 1 and not any("cost" in name for name in logged)


def test_the_manuals_commands_run(evalkit, servers):
    adk, others = servers
    page = (ROOT / "docs/agents.md").read_text("utf-8").partition("\n## An agent that runs")[2]
    page = page.replace("http://127.0.0.1:8000", adk.url).replace(
        "http://127.0.0.1:8001", others.url
    )
    os.environ["AGENT_TOKEN"] = "Bearer a-token-of-ours"
    rows = "".join(f"Greeting {n},heard\n" for n in range(25))
    Path("cases.csv").write_text(f"prompt,contains\n{rows}")
    lines = re.findall(r"^python -m evalkit (.*)", page.replace("\\\n", " "), re.MULTILINE)

    assert len(lines) >= 4
    folders = []
    for line in lines:
        ran = evalkit(*shlex.split(line.replace("runs/EARLIER", "".join(folders[-2:-1]))))
        folders.append((ran.report or {}).get("run_dir", ""))
        assert ran.code == int("task=gate" in line), ran.out


def test_a_killed_server_fails_no_case_and_resume_finishes(evalkit, places, servers, folder):
    adk, shipped = servers[0], folder / "shipped"
    cases = [case(f"order{n}", f'ship {{"order": {n}}}', contains="shipped") for n in range(6)]
    (folder / "hold").touch()

    def kill_at_two_held():
        deadline = time.monotonic() + 240
        while not (shipped.exists() and len(shipped.read_text().split()) == 4):
            if time.monotonic() > deadline:
                break
            time.sleep(0.05)
        adk.kill()

    (killer := threading.Thread(target=kill_at_two_held)).start()
    ran = evalkit(places["api_server"], *exam(*cases), "concurrency=2", "limits.retries=1")
    killer.join()

    assert ran.code == 3 and list(ran.statuses.values()) == ["passed"] * 2 + ["error"] * 4
    assert sorted(shipped.read_text().split()) == list("0123")

    (folder / "hold").unlink()
    adk.start().wait()
    resumed = evalkit(f"resume={ran.folder}")

    assert resumed.code == 0 and set(resumed.statuses.values()) == {"passed"}
    named = re.search(r"in new sessions: (.*?)\.", " ".join(resumed.out.split()))[1]
    assert sorted(named.split(", ")) == ["order2", "order3"]
    assert sorted(shipped.read_text().split()) == list("01223345")
