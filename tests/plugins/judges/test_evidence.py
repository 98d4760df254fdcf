"""What graders are shown of the agent: its instruction, its tools, its sources and attachments."""

import base64
import json
import re

import pytest
from google.adk.models import LlmRequest, LlmResponse
from google.genai import types

from evalkit import BadInput
from evalkit.adk.models.calls import with_content
from evalkit.core.transcript import ModelCall
from evalkit.store.folder import RunFolder
from support.adk_cli import adk_eval
from support.own import case, examine, source, speaker, transcripts, write
from support.server import Call, Raw

PICTURE = base64.b64encode(b"a picture of a receipt").decode()
SOURCES = {
    "webSearchQueries": ["ferry times"],
    "groundingChunks": [{"web": {"uri": "https://example.com/ferry", "title": "HARBOUR"}}],
}
TEAM = source('''
    from google.adk.tools import google_search

    def find(order: str, api_key: str | None = None) -> dict:
        """Looks an order up."""
        return {"order": order}

    def refund(order: str) -> dict:
        """Pays money back."""

    # ADK 2.10 passes on the sources only of a tool of this name.
    search_agent = llm("google_search_agent", tools=[google_search])
    searcher = AgentTool(search_agent, propagate_grounding_metadata=True)
    root_agent = Agent(
        name="root",
        model="gemini-2.5-flash",
        instruction="[root] Returns are free for {days} days.",
        tools=[find, refund, searcher],
        sub_agents=[llm("ferries", tools=[google_search], disallow_transfer_to_parent=True,
                        disallow_transfer_to_peers=True)],
    )
''')
ONCE = {"threshold": 0.5, "judge_model_options": {"judge_model": "gemini-x", "num_samples": 1}}
RUBRICS = {"rubrics": [{"rubric_id": "true", "rubric_content": {"text_property": "It is true."}}]}
CRITERIA = {
    "hallucinations_v1": ONCE | {"evaluate_intermediate_nl_responses": True},
    "rubric_based_final_response_quality_v1": ONCE | RUBRICS,
    "rubric_based_tool_use_quality_v1": ONCE | RUBRICS,
    "rubric_based_multi_turn_trajectory_quality_v1": ONCE | RUBRICS,
}
FILES = {
    "bot/__init__.py": "from . import agent",
    "bot/agent.py": TEAM,
    "test_config.json": {"criteria": CRITERIA},
}


def asking(name, *messages):
    session = {"app_name": "bot", "user_id": "u", "state": {"days": "NINETY"}}
    turns = [case(say=message)["conversation"][0] for message in messages]
    turns[0]["user_content"]["parts"].append(
        {"inline_data": {"mime_type": "image/png", "data": PICTURE}}
    )
    for turn in turns:
        turn["user_content"]["role"] = "user"
    return case(name, conversation=turns, session_input=session)


CASES = [asking("orders", "Find both", "Ferry?"), asking("search", "Search")]


def brain(request):
    if not request.system:
        if "supporting_excerpt" in request.text:
            return (
                "sentence: So.\nlabel: supported\nrationale: Yes.\n"
                "supporting_excerpt: So.\ncontradicting_excerpt: null"
            )
        if "<sentence>" in request.text:
            return "<sentence>So.</sentence>"
        return "ID: true\nProperty: It is true.\nRationale: Yes.\nVerdict: yes\n"
    if speaker(request) != "root":
        said = {"role": "model", "parts": [{"text": "At nine."}]}
        reply = {"content": said, "finishReason": "STOP", "groundingMetadata": SOURCES}
        return Raw(json.dumps({"candidates": [reply]}))
    if request.tool_result:
        return "Done."
    if request.text == "Find both":
        calls = [{"functionCall": {"name": "find", "args": {"order": each}}} for each in "AB"]
        return [{"text": "Looking."}, *calls]
    if request.text == "Ferry?":
        return Call("transfer_to_agent", {"agent_name": "ferries"})
    return Call("google_search_agent", {"request": "ferry"})


def take_prompts(server):
    """What the grader was asked since the last time, without the ids that ADK draws at random."""
    asked = [request.text for request in server.requests if not request.system]
    server.requests.clear()
    return sorted(re.sub(r'"(adk-[\w-]+|call-\d+)"', '"ID"', text) for text in asked)


@pytest.mark.slow
def test_the_graders_prompts_are_those_of_adk_eval(evalkit, server):
    server.brain = brain
    assert examine(evalkit, FILES, "judge=criteria", cases=CASES).statuses == {
        "orders": "passed",
        "search": "passed",
    }
    ours = take_prompts(server)

    codes, shown = adk_eval(["bot", "exam.evalset.json", "--config_file_path=test_config.json"])

    assert codes == [0], shown
    assert ours == take_prompts(server)


def test_what_is_stored_once_reaches_the_grader_in_every_task(evalkit, server):
    server.brain = brain
    ran = examine(evalkit, FILES, "judge=criteria", "repeats=2", cases=CASES)
    first = take_prompts(server)
    finals = [prompt for prompt in first if "<grounding_metadata>" in prompt]
    assert all("free for NINETY days" in each and "Pays money back." in each for each in finals)
    assert sum("HARBOUR" in each for each in finals) == 4
    assert not any("[google_search_agent]" in each for each in first)

    results = ran.folder / "results.jsonl"
    stored = results.read_text("utf-8")
    for text in ("free for NINETY days", "Pays money back.", "HARBOUR", PICTURE):
        assert stored.count(text) == 1, text
    calls = [transcript.model_calls[0] for transcript in transcripts(ran)]
    assert len({id(call.instruction) for call in calls}) == 1
    assert len({id(call.tools[0]["function_declarations"]) for call in calls}) == 1

    assert evalkit("task=rejudge", f"run={ran.folder}").code == 0
    assert take_prompts(server) == first

    write(evalkit.folder, {"labels.csv": "id,repeat,label\norders,0,pass\nsearch,0,fail\n"})
    labels = ("calibrate.labels=labels.csv", "calibrate.again=0")
    evalkit("task=calibrate", f"run={ran.folder}", *labels)
    assert set(take_prompts(server)) == set(first)

    # A judge's error leaves the answers standing, so the resume grades them from the folder.
    results.write_text(stored.replace('"status":"passed"', '"status":"error"'), "utf-8")
    assert evalkit(f"resume={ran.folder}").code == 0
    assert not any(request.system for request in server.requests)
    assert take_prompts(server) == first
    assert results.read_text("utf-8").count(PICTURE) == 1


def test_a_transcript_without_requests_is_judged_and_says_what_the_grader_lacked(evalkit, server):
    server.brain = brain
    ran = examine(evalkit, FILES, "judge=criteria", cases=CASES[:1])
    assert "stored without" not in json.dumps(ran.report)
    results = ran.folder / "results.jsonl"
    requests = r'"(instruction|tools|grounding)":(\{"shared":"\w+"\}|\[\]),'
    results.write_text(re.sub(requests, "", results.read_text("utf-8")), "utf-8")
    server.requests.clear()

    [attempt] = evalkit("task=rejudge", f"run={ran.folder}").report["cases"]

    assert attempt["status"] == "passed"
    assert all("stored without" in attempt["verdicts"][name]["reasons"][-1] for name in CRITERIA)
    prompts = "".join(take_prompts(server))
    assert "- find: None" in prompts
    assert "NINETY" not in prompts


def test_a_lost_shared_value_is_named_and_the_advice_works(evalkit, server):
    ran = examine(evalkit)
    results = ran.folder / "results.jsonl"
    lines = results.read_text("utf-8").splitlines(keepends=True)
    [lost] = [line for line in lines if '"shared_value"' in line]
    key = json.loads(lost)["key"]
    results.write_text("".join(line for line in lines if line != lost), "utf-8")
    with pytest.raises(BadInput, match=f"shared value {key}. Delete the lines that name it"):
        RunFolder(ran.folder).history()

    results.write_text("".join(line for line in lines if key not in line), "utf-8")

    assert "[root]" in transcripts(evalkit(f"resume={ran.folder}"))[0].model_calls[0].instruction


def recorded(**config):
    request = LlmRequest(config=types.GenerateContentConfig(**config))
    return with_content(ModelCall(model="m"), request, [LlmResponse()])


def test_a_built_in_tools_key_is_not_kept():
    own = {"name": "f", "parameters_json_schema": {"properties": {"api_key": {}}}}
    search = {"endpoint": "e", "auth_config": {"api_key_config": {"api_key_string": "hush"}}}
    tools = [{"function_declarations": [own]}, {"retrieval": {"external_api": search}}]
    assert recorded(tools=tools).tools == [
        {"function_declarations": [own]},
        {"retrieval": {"external_api": {"endpoint": "e"}}},
    ]


@pytest.mark.parametrize(
    "instruction",
    ["a\nb", ["a", types.Part(text="b")], types.Content(parts=[{"text": "a"}, {"text": "b"}])],
)
def test_an_instruction_is_kept_as_text_in_whatever_form_it_was_sent(instruction):
    assert recorded(system_instruction=instruction).instruction == "a\nb"
